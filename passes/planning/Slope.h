// How a gather's indices change from one element of a map to the next.

#ifndef HETERO_PASSES_PLANNING_SLOPE_H
#define HETERO_PASSES_PLANNING_SLOPE_H

#include "mlir/IR/ValueRange.h"

namespace hetero::passes {

/// `x % 56 * 2` has a step of 2, and keeps it for a run of at most 56.
struct Slope {
  static constexpr int64_t kEndless = INT64_MAX;

  std::optional<int64_t> step; ///< Nothing if it is not known.
  int64_t run = kEndless;
};

/// Gives the slope of a value that is not to be followed back, or nothing.
using SlopeOfLeaf = llvm::function_ref<std::optional<Slope>(mlir::Value)>;

Slope slopeOf(mlir::Value index, SlopeOfLeaf ofLeaf);

/// In elements of a tensor that is contiguous along `unit`. A step along any
/// other axis counts as endless.
Slope slopeInMemory(mlir::ValueRange indices, int64_t unit, SlopeOfLeaf ofLeaf);

/// Whether a CPU can gather a run with that step by loading whole vectors.
inline bool suitsVectors(Slope slope) {
  return slope.step && *slope.step >= 0 && *slope.step <= 2;
}

} // namespace hetero::passes

#endif // HETERO_PASSES_PLANNING_SLOPE_H
