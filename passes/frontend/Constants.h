// Imports constant tensors.

#ifndef HETERO_PASSES_FRONTEND_CONSTANTS_H
#define HETERO_PASSES_FRONTEND_CONSTANTS_H

#include "mlir/IR/Builders.h"

namespace hetero::passes {

/// A map that yields `scalar` everywhere.
mlir::Value createFill(mlir::OpBuilder &builder, mlir::Location loc,
                       mlir::Value scalar,
                       llvm::ArrayRef<mlir::OpFoldResult> sizes);

mlir::Value createZeros(mlir::OpBuilder &builder, mlir::Location loc,
                        mlir::Type element,
                        llvm::ArrayRef<mlir::OpFoldResult> sizes);

/// Whether `tensor` comes from a map that yields a constant zero.
bool isZeros(mlir::Value tensor);

/// Starts the name of a resource whose elements the driver keeps out of the IR.
inline constexpr llvm::StringLiteral kPooledPrefix = "pooled_";

/// A fill for a splat, and otherwise an `arith.constant` that is dense or
/// pooled.
mlir::FailureOr<mlir::Value> importConstant(mlir::OpBuilder &builder,
                                            mlir::Location loc,
                                            mlir::Attribute value);

} // namespace hetero::passes

#endif // HETERO_PASSES_FRONTEND_CONSTANTS_H
