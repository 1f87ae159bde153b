// Where a function's tensors lie in memory, and where their sizes come from.

#ifndef HETERO_DIALECTS_HETERO_VIEWS_H
#define HETERO_DIALECTS_HETERO_VIEWS_H

#include "dialects/hetero/HeteroAttrs.h"
#include "mlir/IR/Builders.h"

namespace hetero::ir {

/// Bytes of one element of a scalar or shaped type.
int64_t elementBytes(mlir::Type type);

/// The dynamic axes of all the tensors among `types`.
size_t countDynamicSizes(mlir::TypeRange types);

/// Whether an op computes `tensor` and the function does not return it. Such a
/// tensor lives in the workspace, with its rows padded.
bool isTemporary(mlir::Value tensor);

/// The layout of `tensor`: its `hetero.view`, or else the default one.
ViewAttr viewOf(mlir::Value tensor);

/// Follows a size back through GEMMs and maps, to an axis that is static or
/// takes its size from no other tensor.
std::pair<mlir::Value, int64_t> findFirstAxis(mlir::Value tensor, int64_t axis);

/// On a GEMM: the number of the function's argument that says into how many
/// slices K is split. On that argument: the most that it may be.
inline constexpr llvm::StringLiteral kSlicesAttrName = "hetero.slices";

/// Appends such an argument for `gemm` to the function around it.
void addSlicesArgument(mlir::Operation *gemm, int64_t most);
/// The most that `argument` may be, if it is such an argument.
std::optional<int64_t> findMostSlices(mlir::BlockArgument argument);

/// A size is a constant, that of a function's argument along one axis, or an
/// argument that is a number of slices.
struct SizeSource {
  int64_t constant = 0;
  mlir::BlockArgument argument;
  int64_t axis = 0;
};

/// Follows a size back through the ops that pass it on.
std::optional<SizeSource> traceSize(mlir::Value tensor, int64_t axis);
/// The same for a constant or the result of a `tensor.dim`.
std::optional<SizeSource> traceSize(mlir::Value size);

/// The size that a schedule should be chosen for. For slices, that is the most.
int64_t expectedSize(mlir::Value tensor, int64_t axis);

/// One `tensor.dim` of an argument, or a number of slices, for each dynamic
/// axis of `tensor`.
mlir::FailureOr<llvm::SmallVector<mlir::Value>>
createDynamicSizes(mlir::OpBuilder &builder, mlir::Value tensor);

} // namespace hetero::ir

#endif // HETERO_DIALECTS_HETERO_VIEWS_H
