// Imports the `cf.assert`s in the body of a structured op.

#ifndef HETERO_PASSES_FRONTEND_ELEMENTASSERTIONS_H
#define HETERO_PASSES_FRONTEND_ELEMENTASSERTIONS_H

#include "passes/frontend/LoopNest.h"

namespace hetero::passes {

/// Adds one `hetero.assert` for all of them, if there are any.
mlir::LogicalResult importElementAssertions(LoopNest &nest);

} // namespace hetero::passes

#endif // HETERO_PASSES_FRONTEND_ELEMENTASSERTIONS_H
