// The passes that turn a GEMM into a kernel over tiles, and give it its shape.

#ifndef HETERO_PASSES_TILING_PASSES_H
#define HETERO_PASSES_TILING_PASSES_H

#include "dialects/tile/TileOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Pass/Pass.h"

namespace hetero::passes {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "passes/tiling/Passes.h.inc"

} // namespace hetero::passes

#endif // HETERO_PASSES_TILING_PASSES_H
