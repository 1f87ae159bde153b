#include "passes/vectorize/InstructionLowering.h"

namespace hetero::passes {

const InstructionLowering &
InstructionLowering::of(ir::Instruction instruction) {
  // In the order of `ir::Instruction`. Those of CPUs share a vectoriser.
  static constexpr std::array kLowerings = {fmaLowering,   mmaSyncLowering,
                                            wgmmaLowering, simdLowering,
                                            simdLowering,  coopMatrixLowering};
  return kLowerings[static_cast<size_t>(instruction)]();
}

} // namespace hetero::passes
