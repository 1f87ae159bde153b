// What both vectorisers ask of a kernel that may have been edited.

#ifndef HETERO_PASSES_VECTORIZE_CHECKOPS_H
#define HETERO_PASSES_VECTORIZE_CHECKOPS_H

#include "dialects/tile/TileOps.h"

namespace hetero::passes {

/// Reports an op that vectorising would drop, repeat or move past a store.
mlir::LogicalResult checkOpsAreKept(tile::KernelOp kernel);

} // namespace hetero::passes

#endif // HETERO_PASSES_VECTORIZE_CHECKOPS_H
