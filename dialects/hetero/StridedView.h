// Reshapes and slices, seen as strides into the memory of another tensor.
//
// The *view ops* are upstream's `collapse_shape`, `expand_shape`,
// `extract_slice` and `cast` on tensors. None is a kernel. A kernel reads its
// strides at run time anyway, so the launch just passes other ones:
//
//   %rows = tensor.collapse_shape %x [[0, 1], [2]]     reads %x in place
//   %y = hetero.gemm %rows, %w                         writes the result
//   %result = tensor.expand_shape %y [[0, 1], [2]]     in place
//
// A collapse *joins* axes, which needs each to continue where the next ends.
// The compiler lays out constants and temporaries so that they do. For an
// argument or result the launch says whether they do, and a slice may leave
// gaps. Where they do not, `hetero-tile` inserts a copy.
//
// `hetero-tile` also writes `insert_slice`s that fill a `tensor.empty`. The
// last one's result owns the memory, and the kernel of each part writes its
// slice.

#ifndef HETERO_DIALECTS_HETERO_STRIDEDVIEW_H
#define HETERO_DIALECTS_HETERO_STRIDEDVIEW_H

#include "dialects/hetero/SizeFormula.h"

namespace hetero::ir {

/// On an argument or result: its strides allow no axes to be joined.
inline constexpr llvm::StringLiteral kStridedAttrName = "hetero.strided";

bool isViewOp(mlir::Operation *op);
/// A view op that keeps every element.
bool isReshapeOp(mlir::Operation *op);
/// The tensor behind any number of view ops, or of reshapes.
mlir::Value stripViews(mlir::Value tensor);
mlir::Value stripReshapes(mlir::Value tensor);
/// The axis of a reshape's source that has the size of its result's `axis`.
std::optional<int64_t> findKeptAxis(mlir::Operation *reshape, int64_t axis);
/// The uses of `tensor` and of its views, other than by view ops.
llvm::SmallVector<mlir::OpOperand *> usesThroughViews(mlir::Value tensor);
/// Whether a kernel writes `computed` into the tensor that it is a part of.
bool isInserted(mlir::Value computed);
/// The tensors, apart from views, that kernels and insertions write to `base`.
llvm::SmallVector<mlir::Value> findWrittenTensors(mlir::Value base);

/// Gives sizes that the signature makes equal the same name. `near` is any
/// value of the function.
SizeFormula withStatedSizes(SizeFormula formula, mlir::Value near);

struct StridedView {
  struct Axis {
    SizeFormula size;
    /// One step along this axis is `step` steps along the base's axis `along`,
    /// which is -1 if the base has rank 0.
    int64_t along = -1;
    SizeFormula step;
  };

  /// Owns the memory: an argument, a constant, a result or a temporary.
  mlir::Value base;
  llvm::SmallVector<Axis> axes;
  llvm::SmallVector<SizeFormula> offsets; ///< For each axis of the base.
  /// Bit i is set if this view joins the base's axes i and i + 1.
  unsigned joinedAxes = 0;
  /// A view op needs a copy of `base`, and this describes a view of that copy.
  bool isOfCopy = false;
};

/// Where the elements of any tensor lie. If `base` is the tensor itself, the
/// other fields are empty.
StridedView locate(mlir::Value tensor);

/// The axes of `base` that any view of it joins, as in `joinedAxes`.
unsigned findJoinedAxes(mlir::Value base);

/// Whether the view op `op` needs its source to be copied first.
bool needsCopy(mlir::Operation *op);

} // namespace hetero::ir

#endif // HETERO_DIALECTS_HETERO_STRIDEDVIEW_H
