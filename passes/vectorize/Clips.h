// Removes each `tile.clip`.

#ifndef HETERO_PASSES_VECTORIZE_CLIPS_H
#define HETERO_PASSES_VECTORIZE_CLIPS_H

#include "dialects/tile/TileOps.h"

namespace hetero::passes {

/// Runs once the kernel is thread code, which asks a view only for its memory,
/// its strides, its sizes and its tensor maps.
void lowerClips(tile::KernelOp kernel);

} // namespace hetero::passes

#endif // HETERO_PASSES_VECTORIZE_CLIPS_H
