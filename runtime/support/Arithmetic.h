// Rounding divisions of sizes, which are never negative.

#ifndef HETERO_RUNTIME_SUPPORT_ARITHMETIC_H
#define HETERO_RUNTIME_SUPPORT_ARITHMETIC_H

#include <cstdint>

namespace hetero::runtime {

constexpr std::int64_t ceilDiv(std::int64_t value, std::int64_t divisor) {
  return (value + divisor - 1) / divisor;
}

constexpr std::int64_t roundUp(std::int64_t value, std::int64_t multiple) {
  return ceilDiv(value, multiple) * multiple;
}

} // namespace hetero::runtime

#endif // HETERO_RUNTIME_SUPPORT_ARITHMETIC_H
