// The part of `hetero-tile` that writes row kernels.

#ifndef HETERO_PASSES_TILING_TILEROWS_H
#define HETERO_PASSES_TILING_TILEROWS_H

#include "dialects/hetero/HeteroOps.h"

namespace hetero::passes {

/// Replaces a row kernel, whose schedule has been checked, by a `tile.kernel`.
mlir::LogicalResult tileRows(mlir::Operation *op, const ir::Schedule &schedule);

} // namespace hetero::passes

#endif // HETERO_PASSES_TILING_TILEROWS_H
