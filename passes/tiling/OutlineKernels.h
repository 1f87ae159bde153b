// The work of `hetero-outline-kernels`, which `hetero-map-to-gpu` also needs.

#ifndef HETERO_PASSES_TILING_OUTLINEKERNELS_H
#define HETERO_PASSES_TILING_OUTLINEKERNELS_H

#include "mlir/IR/BuiltinOps.h"

namespace hetero::passes {

/// Replaces each set of equal kernels in a function by calls of one outlined
/// function: see dialects/tile/Outlined.h.
void outlineEqualKernels(mlir::ModuleOp module);

} // namespace hetero::passes

#endif // HETERO_PASSES_TILING_OUTLINEKERNELS_H
