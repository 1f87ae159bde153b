// Where the sizes of tensors come from.

#ifndef HETERO_PASSES_FRONTEND_SIZES_H
#define HETERO_PASSES_FRONTEND_SIZES_H

#include "dialects/hetero/HeteroOps.h"

namespace hetero::passes {

/// A tensor, and one of its axes.
using TensorAxis = std::pair<mlir::Value, int64_t>;

inline mlir::RankedTensorType tensorTypeOf(mlir::Value tensor) {
  return mlir::cast<mlir::RankedTensorType>(tensor.getType());
}

/// The axes of A and B that stand for `role`.
llvm::SmallVector<TensorAxis> findAxes(ir::GemmOp gemm, ir::Role role);

/// The operand in `sizes` for one axis of a map's result, if it has one.
mlir::Value findSizeOperand(ir::MapOp map, int64_t axis);

/// Looks through gemms and maps, so that the size is a constant, a map's size
/// operand or a `tensor.dim` of an argument, and keeps no tensor alive.
mlir::OpFoldResult buildSize(mlir::OpBuilder &builder, TensorAxis of);
llvm::SmallVector<mlir::OpFoldResult> buildSizes(mlir::OpBuilder &builder,
                                                 mlir::Value tensor);

/// Makes one size of an argument, gemm or map static.
void setStaticSize(TensorAxis of, int64_t size);

} // namespace hetero::passes

#endif // HETERO_PASSES_FRONTEND_SIZES_H
