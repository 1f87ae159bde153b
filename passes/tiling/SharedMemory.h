// Lays out a kernel's buffers and ring in shared memory, and turns the ring's
// protocol into barriers.

#ifndef HETERO_PASSES_TILING_SHAREDMEMORY_H
#define HETERO_PASSES_TILING_SHAREDMEMORY_H

#include "dialects/tile/TileOps.h"
#include "passes/Int.h"

namespace hetero::passes {

/// Replaces all ops on buffers and rings, and gives the bytes that they take.
/// The mbarriers are initialised at `prologue`'s insertion point.
mlir::FailureOr<int64_t> lowerSharedMemory(tile::KernelOp kernel,
                                           Builder &prologue);

} // namespace hetero::passes

#endif // HETERO_PASSES_TILING_SHAREDMEMORY_H
