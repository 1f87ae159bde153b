// Running the blocks of a host kernel on OpenMP's threads.

#ifndef HETERO_RUNTIME_HOST_PARALLEL_H
#define HETERO_RUNTIME_HOST_PARALLEL_H

#include "runtime/Artifact.h"

namespace hetero::runtime::host {

/// The size of OpenMP's teams: the processors that this process may use, or
/// `OMP_NUM_THREADS`.
int threadCount();

/// Returns when all blocks have run. Thread `t` of at most `threads` gets the
/// scratch memory at `shared + t * sharedStride`.
void runBlocks(HostKernel kernel, void *const *arguments, std::int32_t blocks,
               int threads, std::byte *shared, std::size_t sharedStride);

} // namespace hetero::runtime::host

#endif // HETERO_RUNTIME_HOST_PARALLEL_H
