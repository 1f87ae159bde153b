// Where a function's tensors lie in memory, and where their sizes come from.

#ifndef HETERO_DIALECTS_HETERO_VIEWS_H
#define HETERO_DIALECTS_HETERO_VIEWS_H

#include "dialects/hetero/HeteroAttrs.h"
#include "dialects/hetero/SizeFormula.h"

namespace hetero::ir {

/// Bytes of one element of a scalar or shaped type.
int64_t elementBytes(mlir::Type type);

/// The dynamic axes of all the tensors among `types`.
size_t countDynamicSizes(mlir::TypeRange types);

/// The use by which the function returns `tensor`, or null.
mlir::OpOperand *findReturn(mlir::Value tensor);

/// Whether `tensor` lives in the workspace with its rows padded: a kernel
/// computes it, the function returns neither it nor a reshape of it, and no
/// reshape runs through the ends of its rows.
bool isTemporary(mlir::Value tensor);

/// The layout of `tensor`: its `hetero.view`, or else the default one. That of
/// a reshape or slice follows from its base's (StridedView.h).
ViewAttr viewOf(mlir::Value tensor);

/// Follows a size back through GEMMs, maps and reshapes, to an axis that is
/// static or has the size of no other tensor's axis.
std::pair<mlir::Value, int64_t> findFirstAxis(mlir::Value tensor, int64_t axis);

/// On a GEMM: the number of the function's argument that says into how many
/// slices K is split. On that argument: the most that it may be.
inline constexpr llvm::StringLiteral kSlicesAttrName = "hetero.slices";

/// Appends such an argument for `gemm` to the function around it.
void addSlicesArgument(mlir::Operation *gemm, int64_t most);
/// The most that `argument` may be, if it is such an argument.
std::optional<int64_t> findMostSlices(mlir::BlockArgument argument);

/// A size, in terms of the function's arguments.
SizeFormula formulaOf(mlir::Value tensor, int64_t axis);
SizeFormula formulaOf(mlir::OpFoldResult number);
llvm::SmallVector<SizeFormula> formulasOf(mlir::Value tensor);

/// A size is a constant, that of a function's argument along one axis, an
/// argument that is a number of slices, or else a formula of the arguments.
struct SizeSource {
  int64_t constant = 0;
  mlir::BlockArgument argument;
  int64_t axis = 0;
  SizeFormula formula;
};

/// Follows a size back through the ops that pass it on.
std::optional<SizeSource> traceSize(mlir::Value tensor, int64_t axis);
/// The same for an integer scalar.
std::optional<SizeSource> traceSize(mlir::Value size);

/// The size that a schedule should be chosen for. For slices, that is the most.
int64_t expectedSize(mlir::Value tensor, int64_t axis);

/// The size of each dynamic axis of `tensor`, computed from the arguments.
mlir::FailureOr<llvm::SmallVector<mlir::Value>>
createDynamicSizes(mlir::OpBuilder &builder, mlir::Value tensor);

} // namespace hetero::ir

#endif // HETERO_DIALECTS_HETERO_VIEWS_H
