// The passes that choose a schedule, and rewrite a GEMM to suit it.

#ifndef HETERO_PASSES_PLANNING_PASSES_H
#define HETERO_PASSES_PLANNING_PASSES_H

#include "dialects/tile/TileOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Pass/Pass.h"

namespace hetero::passes {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "passes/planning/Passes.h.inc"

} // namespace hetero::passes

#endif // HETERO_PASSES_PLANNING_PASSES_H
