// Running the blocks of a host kernel on OpenMP's threads.

#ifndef HETERO_RUNTIME_HOST_PARALLEL_H
#define HETERO_RUNTIME_HOST_PARALLEL_H

#include "runtime/artifact/Artifact.h"

#include <chrono>

namespace hetero::runtime::host {

/// The time that a launch's threads spend on its blocks, added up.
using ThreadTime = std::chrono::steady_clock::duration;

/// Returns when all blocks have run. Thread `t` of at most `threads` gets the
/// scratch memory at `shared + t * sharedStride`. All of them use the calling
/// thread's rounding and flush-to-zero modes. Throws what the check of
/// an `InterruptScope` throws. If the `expected` work takes less time than
/// waking threads does, the caller starts on it alone.
ThreadTime runBlocks(HostKernel kernel, void *const *arguments,
                     std::int32_t blocks, int threads, std::byte *shared,
                     std::size_t sharedStride,
                     ThreadTime expected = ThreadTime::max());

} // namespace hetero::runtime::host

#endif // HETERO_RUNTIME_HOST_PARALLEL_H
