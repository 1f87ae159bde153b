// Reads `tm_tensor.scan`, which is what torch-mlir makes of `cumsum`. Language
// models have one for their positions and masks.

#ifndef HETERO_PASSES_FRONTEND_SCANS_H
#define HETERO_PASSES_FRONTEND_SCANS_H

#include "mlir/IR/BuiltinOps.h"

namespace hetero::passes {

/// Adds a dialect that has this one op of torch-mlir's.
void registerScans(mlir::DialectRegistry &registry);

/// Turns each scan into a `linalg.generic`.
mlir::LogicalResult rewriteScans(mlir::ModuleOp module);

} // namespace hetero::passes

#endif // HETERO_PASSES_FRONTEND_SCANS_H
