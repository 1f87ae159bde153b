// Passes that leave only arithmetic that the target has. See Passes.td.

#ifndef HETERO_PASSES_LEGALIZE_PASSES_H
#define HETERO_PASSES_LEGALIZE_PASSES_H

#include "mlir/Pass/Pass.h"

namespace hetero::passes {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "passes/legalize/Passes.h.inc"

} // namespace hetero::passes

#endif // HETERO_PASSES_LEGALIZE_PASSES_H
