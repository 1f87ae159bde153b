// The pass that turns loop nests into ops on whole arrays.

#ifndef HETERO_PASSES_RAISE_PASSES_H
#define HETERO_PASSES_RAISE_PASSES_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace hetero::passes {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "passes/raise/Passes.h.inc"

/// Whether `hetero-raise-loops` has work to do in `module`.
bool hasLoopNests(mlir::ModuleOp module);

} // namespace hetero::passes

#endif // HETERO_PASSES_RAISE_PASSES_H
