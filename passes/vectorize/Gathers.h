// Turns each `tile.extract` into loads.

#ifndef HETERO_PASSES_VECTORIZE_GATHERS_H
#define HETERO_PASSES_VECTORIZE_GATHERS_H

#include "dialects/tile/TileOps.h"

namespace hetero::passes {

/// Runs once the bodies of the kernel's maps have been copied into its thread
/// code. On a CPU, such a copy of a `tile.extract` has vectors of indices.
void lowerGathers(tile::KernelOp kernel);

} // namespace hetero::passes

#endif // HETERO_PASSES_VECTORIZE_GATHERS_H
