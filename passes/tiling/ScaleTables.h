// Loads the scales of several K steps at once, and well ahead of their use.

#ifndef HETERO_PASSES_TILING_SCALETABLES_H
#define HETERO_PASSES_TILING_SCALETABLES_H

#include "passes/tiling/KernelBuilder.h"

namespace hetero::passes {

/// That is the narrowest accumulator of tensor cores.
inline constexpr int64_t kTableColumns = 8;

/// The elements of K from one column of a table to the next, where a step has
/// parts of `depth`.
int64_t tableSpacing(const ir::Schedule &schedule, int64_t depth);

/// For each product, the tables whose product is its scale, from `k` on.
using TableLoader =
    llvm::function_ref<llvm::SmallVector<llvm::SmallVector<mlir::Value>>(
        Int k)>;
/// One K step. It gets the accumulators, and for each of its parts a column of
/// scales for each of those.
using ScaledStep = llvm::function_ref<llvm::SmallVector<mlir::Value>(
    Int k, mlir::ValueRange accumulators, mlir::ValueRange scales)>;

/// Builds the loop over K, and gives the accumulators.
llvm::SmallVector<mlir::Value>
loopWithScaleTables(KernelBuilder &kernel, const ir::Schedule &schedule,
                    Int begin, Int end, int64_t depth,
                    mlir::ValueRange accumulators, TableLoader load,
                    ScaledStep step);

/// The elementwise product of `factors`, as a tile of `type`. It is zero
/// if there is a `condition`, and that is false.
mlir::Value multiplyTiles(KernelBuilder &kernel, mlir::ValueRange factors,
                          mlir::VectorType type, mlir::Value condition = {});

} // namespace hetero::passes

#endif // HETERO_PASSES_TILING_SCALETABLES_H
