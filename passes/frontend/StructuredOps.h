// Imports the structured ops of linalg, named or generic.

#ifndef HETERO_PASSES_FRONTEND_STRUCTUREDOPS_H
#define HETERO_PASSES_FRONTEND_STRUCTUREDOPS_H

#include "passes/frontend/SourceCode.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace hetero::passes {

/// Returns the new value of each of the op's `outs`. It must have passed
/// `checkOp`.
mlir::FailureOr<llvm::SmallVector<mlir::Value>>
importStructuredOp(const ImportContext &context, mlir::linalg::LinalgOp op);

} // namespace hetero::passes

#endif // HETERO_PASSES_FRONTEND_STRUCTUREDOPS_H
