// Imports the `cf.assert`s that only the device can check.

#ifndef HETERO_PASSES_FRONTEND_ELEMENTASSERTIONS_H
#define HETERO_PASSES_FRONTEND_ELEMENTASSERTIONS_H

#include "passes/frontend/LoopNest.h"

namespace hetero::passes {

/// Adds one `hetero.assert` for all of those in the body, if there are any.
mlir::LogicalResult importElementAssertions(LoopNest &nest);

/// Adds one for a `condition` that is a scalar, or a tensor of rank 0.
void buildDeviceAssertion(mlir::OpBuilder &builder, mlir::Location loc,
                          mlir::Value condition, llvm::StringRef message);

} // namespace hetero::passes

#endif // HETERO_PASSES_FRONTEND_ELEMENTASSERTIONS_H
