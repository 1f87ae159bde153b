// Builds the region of a map or an epilogue, and collects what it reads.

#ifndef HETERO_PASSES_FRONTEND_SCALARCODE_H
#define HETERO_PASSES_FRONTEND_SCALARCODE_H

#include "dialects/hetero/HeteroOps.h"

namespace hetero::passes {

using Axes = llvm::SmallVector<int64_t>;

/// 0, 1, ..., rank - 1
inline Axes identityAxes(int64_t rank) {
  return llvm::to_vector(llvm::seq(rank));
}

/// Whether reading `input` along `axes` gives, for each element of `result`,
/// the one at the same position.
bool isSamePosition(mlir::Value input, llvm::ArrayRef<int64_t> axes,
                    mlir::Value result);

/// An op's inputs are only known once its code has been written, so the code
/// comes first here, and one of the `finish` methods then makes the op.
class ScalarCode {
public:
  explicit ScalarCode(mlir::Location loc);

  /// Inserts at the end of the code.
  mlir::OpBuilder &builder() { return codeBuilder; }

  /// The current element of a tensor, or the value of a scalar from outside.
  mlir::Value read(mlir::Value input, llvm::ArrayRef<int64_t> axes = {});

  /// As `read`, for a tensor that holds `element`s in their storage type.
  mlir::Value readAs(mlir::Type element, mlir::Value input,
                     llvm::ArrayRef<int64_t> axes);

  /// The element of `tensor` at `indices`, or zero if they are out of range.
  mlir::Value gather(mlir::Value tensor, mlir::ValueRange indices);

  /// As `gather`, with an unspecified value out of range. That lets it read
  /// through a map that only moves elements, such as a transpose or a padding.
  mlir::Value gatherInside(mlir::Value tensor, mlir::ValueRange indices);

  /// The current index along an axis of the result; 0 for kBroadcastAxis.
  mlir::Value position(int64_t axis);

  /// An epilogue's first argument. It must be asked for before any `read`.
  mlir::Value addAccumulator(mlir::Type type);

  /// Copies another op's code, whose result's axes follow `axes`, and returns
  /// what it yields.
  mlir::Value append(mlir::Block &code, mlir::ValueRange arguments,
                     llvm::ArrayRef<int64_t> axes);

  /// A map of these sizes that yields `value`, in its storage type.
  ir::MapOp finishMap(mlir::OpBuilder &builder, mlir::Value value,
                      llvm::ArrayRef<mlir::OpFoldResult> sizes);

  /// Makes the code, which yields `value`, the epilogue of `gemm`.
  void finishEpilogue(ir::GemmOp gemm, mlir::Value value);

  /// Booleans are kept in tensors as i8, and indices as i64.
  static mlir::Type getStorageType(mlir::Type element);

private:
  mlir::Value append(mlir::Block &code, mlir::ValueRange arguments,
                     llvm::function_ref<mlir::Value(int64_t)> positionOf);
  void finish(mlir::Value value);

  mlir::Location loc;
  mlir::Region region;
  mlir::OpBuilder codeBuilder;
  llvm::SmallVector<mlir::Value> inputs;
  llvm::SmallVector<Axes> inputAxes;
  /// For each value that is read, its places in `inputs`.
  llvm::DenseMap<mlir::Value, llvm::SmallVector<size_t, 1>> places;
  unsigned firstInput = 0; ///< Among the block's arguments.
};

} // namespace hetero::passes

#endif // HETERO_PASSES_FRONTEND_SCALARCODE_H
