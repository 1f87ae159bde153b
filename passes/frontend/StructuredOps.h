// Imports the structured ops of linalg, named or generic.

#ifndef HETERO_PASSES_FRONTEND_STRUCTUREDOPS_H
#define HETERO_PASSES_FRONTEND_STRUCTUREDOPS_H

#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace hetero::passes {

/// Starts the message for an op that cannot be imported.
mlir::InFlightDiagnostic refuse(mlir::Operation *op);

/// Returns the new value of each of the op's `outs`. `lookup` gives the
/// imported tensor or scalar for a value from outside the op. The op's body
/// must hold only `arith`, `math` and `linalg.index`.
mlir::FailureOr<llvm::SmallVector<mlir::Value>>
importStructuredOp(mlir::OpBuilder &builder, mlir::linalg::LinalgOp op,
                   llvm::function_ref<mlir::Value(mlir::Value)> lookup);

} // namespace hetero::passes

#endif // HETERO_PASSES_FRONTEND_STRUCTUREDOPS_H
