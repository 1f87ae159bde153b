// Moves the start of a K step into the end of the step before it.

#ifndef HETERO_PASSES_VECTORIZE_ROTATELOOP_H
#define HETERO_PASSES_VECTORIZE_ROTATELOOP_H

#include "dialects/tile/TileOps.h"

namespace hetero::passes {

/// Rotates a vectorised K loop of `mma.sync` whose pipeline stages `cp.async`
/// fills. Any other kernel is left alone.
void rotateStepLoop(tile::KernelOp kernel);

} // namespace hetero::passes

#endif // HETERO_PASSES_VECTORIZE_ROTATELOOP_H
