// The part of `hetero-split-k` that shares long rows among blocks.

#ifndef HETERO_PASSES_PLANNING_SPLITROWS_H
#define HETERO_PASSES_PLANNING_SPLITROWS_H

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace hetero::passes {

/// Makes two kernels of each row kernel whose schedule has a `split_k`.
mlir::LogicalResult splitRows(mlir::func::FuncOp function);

} // namespace hetero::passes

#endif // HETERO_PASSES_PLANNING_SPLITROWS_H
