// Writes the kernel of an op that multiplies.

#ifndef HETERO_PASSES_TILING_TILEPRODUCTS_H
#define HETERO_PASSES_TILING_TILEPRODUCTS_H

#include "dialects/hetero/HeteroOps.h"

namespace hetero::passes {

/// Replaces `op`, a GEMM or a `hetero.fused` of GEMMs, by a `tile.kernel`.
mlir::LogicalResult tileProducts(mlir::Operation *op,
                                 const ir::Schedule &schedule);

} // namespace hetero::passes

#endif // HETERO_PASSES_TILING_TILEPRODUCTS_H
