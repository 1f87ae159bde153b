// Imports a nest of loops that sums products, as one GEMM.

#ifndef HETERO_PASSES_FRONTEND_CONTRACTIONS_H
#define HETERO_PASSES_FRONTEND_CONTRACTIONS_H

#include "passes/frontend/LoopNest.h"

namespace hetero::passes {

/// Whether the nest, which has a reduction loop, is best run as a GEMM.
bool isContraction(LoopNest &nest);

/// The new value of such a nest's `outs`.
mlir::FailureOr<mlir::Value> importContraction(LoopNest &nest);

} // namespace hetero::passes

#endif // HETERO_PASSES_FRONTEND_CONTRACTIONS_H
