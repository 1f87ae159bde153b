// Seeded random arrays, made at the speed of memory.

#ifndef HETERO_EXPLORE_WORKLOAD_RANDOM_H
#define HETERO_EXPLORE_WORKLOAD_RANDOM_H

#include "check/reference/Array.h"

namespace hetero::explore {

/// Floats are standard normal, and integers cover their whole range.
HETERO_API reference::Array randomArray(ElementType type,
                                        const reference::Sizes &sizes,
                                        std::uint64_t seed);

} // namespace hetero::explore

#endif // HETERO_EXPLORE_WORKLOAD_RANDOM_H
