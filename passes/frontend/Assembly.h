// Imports the ops that put a tensor together from parts.

#ifndef HETERO_PASSES_FRONTEND_ASSEMBLY_H
#define HETERO_PASSES_FRONTEND_ASSEMBLY_H

#include "passes/frontend/SourceCode.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace hetero::passes {

mlir::FailureOr<mlir::Value> importAssembly(const ImportContext &context,
                                            mlir::tensor::PadOp op);
mlir::FailureOr<mlir::Value> importAssembly(const ImportContext &context,
                                            mlir::tensor::ConcatOp op);
mlir::FailureOr<mlir::Value> importAssembly(const ImportContext &context,
                                            mlir::tensor::InsertSliceOp op);
mlir::FailureOr<mlir::Value> importAssembly(const ImportContext &context,
                                            mlir::tensor::GenerateOp op);

/// `destination`, with `part` in the place that the offsets and strides give.
/// All are imported values, and the two tensors have one rank.
mlir::Value buildInsertion(const ImportContext &context, mlir::Location loc,
                           mlir::Value part, mlir::Value destination,
                           llvm::ArrayRef<mlir::OpFoldResult> offsets,
                           llvm::ArrayRef<mlir::OpFoldResult> strides);

} // namespace hetero::passes

#endif // HETERO_PASSES_FRONTEND_ASSEMBLY_H
