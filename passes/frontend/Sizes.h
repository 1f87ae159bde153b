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

/// The rank of a tensor, or 0 for anything else.
int64_t rankOf(mlir::Value value);

/// The axes of A and B that stand for `role`.
llvm::SmallVector<TensorAxis> findAxes(ir::GemmOp gemm, ir::Role role);

/// For an axis of a GEMM's or map's result: the axes of the op's operands that
/// must have the same size, in the order of the operands.
llvm::SmallVector<TensorAxis> findSourceAxes(TensorAxis of);

/// The operand in `sizes` for one axis of a map's result, if it has one.
mlir::Value findSizeOperand(ir::MapOp map, int64_t axis);

/// Makes one size of an argument or of an op's result static. The views around
/// it then need `refreshViews`.
void setStaticSize(TensorAxis of, int64_t size);

/// Builds the sizes of tensors. It looks through GEMMs and maps, so that a size
/// is a constant, a map's size operand or arithmetic on the arguments, and
/// keeps no tensor alive. It remembers where each search ended, so that a chain
/// of ops is walked only once.
class SizeTracer {
public:
  mlir::OpFoldResult buildSize(mlir::OpBuilder &builder, TensorAxis of);
  llvm::SmallVector<mlir::OpFoldResult> buildSizes(mlir::OpBuilder &builder,
                                                   mlir::Value tensor);

  /// Must be called before the op that defines `tensor` is erased.
  void forget(mlir::Value tensor);

private:
  TensorAxis findOrigin(TensorAxis of);

  llvm::DenseMap<TensorAxis, TensorAxis> origins;
};

} // namespace hetero::passes

#endif // HETERO_PASSES_FRONTEND_SIZES_H
