// Builds reshapes and slices of imported tensors, as view ops (StridedView.h).

#ifndef HETERO_PASSES_FRONTEND_RESHAPES_H
#define HETERO_PASSES_FRONTEND_RESHAPES_H

#include "passes/frontend/SizeClasses.h"

namespace hetero::passes {

using Formulas = llvm::SmallVector<ir::SizeFormula>;

Formulas toFormulas(llvm::ArrayRef<mlir::OpFoldResult> numbers);
llvm::SmallVector<mlir::OpFoldResult>
buildAll(mlir::OpBuilder &builder, mlir::Location loc,
         llvm::ArrayRef<ir::SizeFormula> formulas);

/// Neighbouring axes before and after a reshape that hold the same elements.
struct AxisGroup {
  llvm::SmallVector<int64_t, 2> from, to;
};

/// The smallest groups that can be seen to match, with the help of `classes` if
/// there are any. Neither shape may have rank 0.
llvm::SmallVector<AxisGroup> matchAxes(llvm::ArrayRef<ir::SizeFormula> from,
                                       llvm::ArrayRef<ir::SizeFormula> to,
                                       SizeClasses *classes);

/// The elements of `tensor`, in row-major order, as a tensor of `sizes`. All
/// sizes must be known formulas. A reshape of a reshape becomes one, or none.
mlir::Value buildReshape(mlir::OpBuilder &builder, mlir::Location loc,
                         mlir::Value tensor,
                         llvm::ArrayRef<ir::SizeFormula> sizes,
                         SizeClasses *classes = nullptr);
mlir::Value buildReshape(mlir::OpBuilder &builder, mlir::Location loc,
                         mlir::Value tensor,
                         llvm::ArrayRef<mlir::OpFoldResult> sizes);

/// Along one axis: `size` elements, `step` apart, from `offset` on.
struct SliceRange {
  ir::SizeFormula offset, size, step;
};

/// A slice of the same rank. The caller sees to it that it is within bounds.
mlir::Value buildSlice(mlir::OpBuilder &builder, mlir::Location loc,
                       mlir::Value tensor, llvm::ArrayRef<SliceRange> ranges,
                       SizeClasses *classes = nullptr);

/// Upstream's reshapes want a size to be static on both sides or on neither.
/// Once types have been made more static, this passes that on, or adds casts.
mlir::LogicalResult refreshViews(mlir::Block &body);

} // namespace hetero::passes

#endif // HETERO_PASSES_FRONTEND_RESHAPES_H
