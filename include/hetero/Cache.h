// Taking a kernel's code from the cache on disk, without ever compiling it.

#ifndef HETERO_CACHE_H
#define HETERO_CACHE_H

#include "hetero/Kernel.h"

namespace hetero {

/// Like `Kernel::prepare`, but gives false where that would run the compiler.
/// After true, a launch with such arguments compiles nothing. This suits a
/// caller that has another way to get its result.
HETERO_API bool prepareIfCached(const Kernel &kernel, List<Input> inputs,
                                List<Tensor> outputs);

} // namespace hetero

#endif // HETERO_CACHE_H
