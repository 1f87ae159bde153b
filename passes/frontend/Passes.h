// The passes that depend on no target: from a user's file to a few fused ops.

#ifndef HETERO_PASSES_FRONTEND_PASSES_H
#define HETERO_PASSES_FRONTEND_PASSES_H

#include "dialects/hetero/HeteroAttrs.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace hetero::passes {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "passes/frontend/Passes.h.inc"

} // namespace hetero::passes

#endif // HETERO_PASSES_FRONTEND_PASSES_H
