// Copies tensors where their strides do not allow a reshape in place.

#ifndef HETERO_PASSES_TILING_COPYVIEWS_H
#define HETERO_PASSES_TILING_COPYVIEWS_H

#include "dialects/hetero/HeteroOps.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace hetero::passes {

/// Call it once `copy` has its readers.
mlir::LogicalResult scheduleCopy(ir::MapOp copy);

/// Afterwards each view is strides into its base, and a kernel writes each
/// result in place (StridedView.h).
mlir::LogicalResult copyWhereViewsFail(mlir::func::FuncOp function);

} // namespace hetero::passes

#endif // HETERO_PASSES_TILING_COPYVIEWS_H
