// A parallel loop over all of the host's cores.

#ifndef HETERO_COMPILER_SUPPORT_PARALLEL_H
#define HETERO_COMPILER_SUPPORT_PARALLEL_H

#include "hetero/Export.h"

#include <cstdint>
#include <functional>

namespace hetero::compiler {

/// Those that this process may run on.
std::int64_t usableCores();

/// Calls `body(begin, end)` for each piece of `[0, count)`. The pieces are
/// `grain` long however many cores there are, so results do not depend on the
/// machine. The first exception is thrown again once all threads have ended.
HETERO_API void
parallelFor(std::int64_t count, std::int64_t grain,
            const std::function<void(std::int64_t, std::int64_t)> &body);

} // namespace hetero::compiler

#endif // HETERO_COMPILER_SUPPORT_PARALLEL_H
