// Splits a map or an epilogue that has too many inputs for one kernel.

#ifndef HETERO_PASSES_FRONTEND_SPLITCODE_H
#define HETERO_PASSES_FRONTEND_SPLITCODE_H

#include "dialects/hetero/Limits.h"
#include "passes/frontend/Sizes.h"

namespace hetero::passes {

/// Fusion and splitting keep a map within these limits. Its code is unrolled
/// over a thread's elements, and each input costs registers and parameters.
inline constexpr int64_t kMaxFusedOps = 256;
inline constexpr int64_t kMaxFusedSize = ir::kMaxCodeSize / 2;
inline constexpr int64_t kMaxFusedInputs = 16;

/// What the inputs of one map may cost, in any unit.
struct InputBudget {
  llvm::function_ref<int64_t(mlir::Value)> costOf;
  int64_t limit = 0;
};

/// Replaces the map `op`, or the epilogue of the GEMM `op`, by maps that stay
/// within `budget` and compute the same values. Returns them in order. The last
/// has the attributes of a map that it replaces, and the others no schedule.
llvm::SmallVector<ir::MapOp>
splitCode(mlir::Operation *op, const InputBudget &budget, SizeTracer &sizes);

} // namespace hetero::passes

#endif // HETERO_PASSES_FRONTEND_SPLITCODE_H
