// Seeded random arrays, made at the speed of memory.

#ifndef HETERO_CODEGEN_MEASURE_RANDOM_H
#define HETERO_CODEGEN_MEASURE_RANDOM_H

#include "codegen/reference/Array.h"

namespace hetero::measure {

/// Floats are standard normal, and integers cover their whole range.
reference::Array randomArray(ElementType type, const reference::Sizes &sizes,
                             std::uint64_t seed);

} // namespace hetero::measure

#endif // HETERO_CODEGEN_MEASURE_RANDOM_H
