// Loads the scales of several K steps at once, and well ahead of their use.

#ifndef HETERO_PASSES_TILING_SCALETABLES_H
#define HETERO_PASSES_TILING_SCALETABLES_H

#include "passes/tiling/KernelBuilder.h"

namespace hetero::passes {

/// That is the narrowest accumulator of tensor cores.
inline constexpr int64_t kTableColumns = 8;

/// The elements of K from one column of a table to the next.
int64_t tableSpacing(const ir::Schedule &schedule);

/// For each product, the tables whose product is its scale, from `k` on.
using TableLoader =
    llvm::function_ref<llvm::SmallVector<llvm::SmallVector<mlir::Value>>(
        Int k)>;
/// One K step. It gets the accumulators, and a column of scales for each.
using ScaledStep = llvm::function_ref<llvm::SmallVector<mlir::Value>(
    Int k, mlir::ValueRange accumulators, mlir::ValueRange scales)>;

/// Builds the loop over K, and gives the accumulators.
llvm::SmallVector<mlir::Value>
loopWithScaleTables(KernelBuilder &kernel, const ir::Schedule &schedule,
                    Int begin, Int end, mlir::ValueRange accumulators,
                    TableLoader load, ScaledStep step);

/// The elementwise product of `factors`, as a tile of `type`.
mlir::Value multiplyTiles(KernelBuilder &kernel, mlir::ValueRange factors,
                          mlir::VectorType type);

} // namespace hetero::passes

#endif // HETERO_PASSES_TILING_SCALETABLES_H
