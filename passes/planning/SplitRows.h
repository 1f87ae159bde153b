// The part of `hetero-split-k` that shares long rows among blocks.

#ifndef HETERO_PASSES_PLANNING_SPLITROWS_H
#define HETERO_PASSES_PLANNING_SPLITROWS_H

#include "dialects/hetero/Target.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace hetero::passes {

/// Makes two kernels of each row kernel whose schedule has a `split_k`.
mlir::LogicalResult splitRows(mlir::func::FuncOp function);

/// Gives row kernels and schedules to the reductions and maps that combine the
/// slices of a split.
void scheduleRemainingRows(mlir::func::FuncOp function,
                           const ir::Target &target);

} // namespace hetero::passes

#endif // HETERO_PASSES_PLANNING_SPLITROWS_H
