// Imports a nest of loops that sums products, as one GEMM.

#ifndef HETERO_PASSES_FRONTEND_CONTRACTIONS_H
#define HETERO_PASSES_FRONTEND_CONTRACTIONS_H

#include "passes/frontend/LoopNest.h"

namespace hetero::passes {

/// The new value of the `outs` of a nest that has a reduction loop. It is null
/// if the nest is not best run as a GEMM.
mlir::FailureOr<mlir::Value> importContraction(LoopNest &nest);

} // namespace hetero::passes

#endif // HETERO_PASSES_FRONTEND_CONTRACTIONS_H
