// The types and the scalar code that the importer accepts.

#ifndef HETERO_PASSES_FRONTEND_IMPORTABLE_H
#define HETERO_PASSES_FRONTEND_IMPORTABLE_H

#include "mlir/IR/Operation.h"

namespace hetero::passes {

/// Starts the message for an op that cannot be imported.
mlir::InFlightDiagnostic refuse(mlir::Operation *op);

/// Refuses an op of a kind that the importer does not know.
mlir::InFlightDiagnostic refuseUnknown(mlir::Operation *op);

mlir::InFlightDiagnostic refuseDataDependent(mlir::Operation *op);

/// Booleans and indices pass between ops, but not in and out of a program.
mlir::LogicalResult
checkType(mlir::Type type, bool isParameter,
          llvm::function_ref<mlir::InFlightDiagnostic()> emitError);

/// Whether `op` is of `arith` or `math`.
bool isArithmetic(mlir::Operation *op);

/// Checks the types of `op`, and the scalar code in its region.
mlir::LogicalResult checkOp(mlir::Operation *op);

} // namespace hetero::passes

#endif // HETERO_PASSES_FRONTEND_IMPORTABLE_H
