// The part of `hetero-split-k` that splits the keys of attention.

#ifndef HETERO_PASSES_PLANNING_SPLITKEYS_H
#define HETERO_PASSES_PLANNING_SPLITKEYS_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "passes/Int.h"

namespace hetero::passes {

mlir::LogicalResult splitKeys(mlir::func::FuncOp function);

/// The greatest score of a row that has none yet. It is finite, since the
/// difference of two infinities would be NaN.
mlir::Value lowestOf(Builder &builder, mlir::Type type);

/// What a row's weighted sum is multiplied by, given the sum of its weights.
/// That is infinite for a masked row, which then gives NaN as a softmax does,
/// unless `givesZeros` holds.
mlir::Value normalizerOf(Builder &builder, mlir::Value total,
                         mlir::Value givesZeros);

} // namespace hetero::passes

#endif // HETERO_PASSES_PLANNING_SPLITKEYS_H
