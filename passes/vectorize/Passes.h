// The passes that make a thread's code of a block's.

#ifndef HETERO_PASSES_VECTORIZE_PASSES_H
#define HETERO_PASSES_VECTORIZE_PASSES_H

#include "dialects/tile/TileOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Pass/Pass.h"

namespace hetero::passes {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "passes/vectorize/Passes.h.inc"

} // namespace hetero::passes

#endif // HETERO_PASSES_VECTORIZE_PASSES_H
