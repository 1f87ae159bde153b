// Imports the structured ops of linalg, named or generic.

#ifndef HETERO_PASSES_FRONTEND_STRUCTUREDOPS_H
#define HETERO_PASSES_FRONTEND_STRUCTUREDOPS_H

#include "passes/frontend/SizeClasses.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace hetero::passes {

/// Returns the new value of each of the op's `outs`. `lookup` gives the
/// imported tensor or scalar for a value from outside the op. The op's body
/// must hold only `arith`, `math` and `linalg.index`. `classes` learns that all
/// axes along one loop have one size.
mlir::FailureOr<llvm::SmallVector<mlir::Value>>
importStructuredOp(mlir::OpBuilder &builder, mlir::linalg::LinalgOp op,
                   llvm::function_ref<mlir::Value(mlir::Value)> lookup,
                   SizeTracer &sizes, SizeClasses &classes);

} // namespace hetero::passes

#endif // HETERO_PASSES_FRONTEND_STRUCTUREDOPS_H
