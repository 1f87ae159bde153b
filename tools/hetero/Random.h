// Seeded random arrays, made at the speed of memory.

#ifndef HETERO_TOOLS_HETERO_RANDOM_H
#define HETERO_TOOLS_HETERO_RANDOM_H

#include "codegen/reference/Array.h"

namespace hetero::tool {

/// Floats are standard normal, and integers cover their whole range.
reference::Array randomArray(ElementType type, const reference::Sizes &sizes,
                             std::uint64_t seed);

} // namespace hetero::tool

#endif // HETERO_TOOLS_HETERO_RANDOM_H
