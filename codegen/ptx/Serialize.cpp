#include "codegen/ptx/Serialize.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/TargetSelect.h"

#include <mutex>

using namespace mlir;

namespace hetero::codegen {
namespace {

/// The chips that LLVM knows, and the PTX version to write for each. A driver
/// refuses a version newer than itself, so it is the oldest that has the chip
/// and the instructions that Hetero uses on it.
struct Chip {
  int64_t capability;
  int ptxVersion;
};
constexpr Chip kChips[] = {{75, 65},  {80, 70},  {86, 71},  {87, 74},
                           {89, 81},  {90, 80},  {100, 86}, {103, 88},
                           {110, 90}, {120, 87}, {121, 88}};

/// The passes before have done the large transformations, and `ptxas` unrolls
/// and schedules. What remains is to share and hoist address arithmetic. The
/// back end adds its own passes, which fold constant offsets into accesses.
constexpr StringLiteral kPasses =
    "function(sroa,early-cse,instcombine<no-verify-fixpoint>,simplifycfg,"
    "infer-address-spaces,reassociate,loop-mssa(loop-rotate,licm),"
    "early-cse<memssa>,instcombine<no-verify-fixpoint>,simplifycfg,adce)";

/// Straight-line strength reduction compares addresses in pairs, which takes
/// half the time of a kernel with hundreds of guarded stores. It pays in a K
/// loop where threads work out addresses, and a loop of `wgmma` has none.
constexpr StringLiteral kNeedlessWithWgmma[] = {"slsr"};

bool usesWgmma(Operation *module) {
  return module
      ->walk([](NVVM::WgmmaFenceAlignedOp) { return WalkResult::interrupt(); })
      .wasInterrupted();
}

/// The first version in which `wgmma` multiplies signed by unsigned bytes.
constexpr int kMixedSignsVersion = 84;

bool multipliesMixedSigns(Operation *module) {
  auto check = [](LLVM::InlineAsmOp op) {
    StringRef text = op.getAsmString();
    return text.contains(".s8.u8") || text.contains(".u8.s8")
               ? WalkResult::interrupt()
               : WalkResult::advance();
  };
  return module->walk(check).wasInterrupted();
}

void initializeBackEnd() {
  LLVMInitializeNVPTXTargetInfo();
  LLVMInitializeNVPTXTarget();
  LLVMInitializeNVPTXTargetMC();
  LLVMInitializeNVPTXAsmPrinter();
  // Shared addresses fit 32 bits, which saves registers. LLVM offers this only
  // as a global option; the library's copy of LLVM is its own.
  if (llvm::cl::Option *option =
          llvm::cl::getRegisteredOptions().lookup("nvptx-short-ptr"))
    static_cast<llvm::cl::opt<bool> *>(option)->setValue(true);
}

} // namespace

FailureOr<std::string> serializeToPtx(Operation *module,
                                      const ir::Target &target, Output output) {
  static std::once_flag initialized;
  std::call_once(initialized, initializeBackEnd);

  // A driver compiles PTX for an older chip to its own.
  Chip chip = kChips[0];
  for (const Chip &known : kChips)
    if (known.capability <= target.chip)
      chip = known;
  if (target.hopper && multipliesMixedSigns(module))
    chip.ptxVersion = kMixedSignsVersion;
  Machine machine{.triple = target.opencl ? "nvptx64-nvidia-nvcl"
                                          : "nvptx64-nvidia-cuda",
                  .processor = "sm_" + std::to_string(chip.capability) +
                               (target.hopper ? "a" : ""),
                  .features = "+ptx" + std::to_string(chip.ptxVersion),
                  .passes = kPasses.str(),

                  .fileType = llvm::CodeGenFileType::AssemblyFile};
  if (usesWgmma(module))
    machine.skippedPasses = kNeedlessWithWgmma;
  return compile(module, machine, output);
}

} // namespace hetero::codegen
