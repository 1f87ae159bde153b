// Products as devices compute them, with their own kinds of rounding.

#ifndef HETERO_TEST_CHECK_SIMULATED_H
#define HETERO_TEST_CHECK_SIMULATED_H

#include "check/reference/Array.h"

namespace hetero::explore {

/// The defaults are a plain f32 loop.
struct SimulatedDevice {
  /// If not 0, a tensor core adds this many products to the sum at once. It
  /// aligns all to the largest, and cuts off what lies below `accumulatorBits`.
  int step = 0;
  int accumulatorBits = 23;
  /// The operands are cut to this many bits of fraction.
  int operandBits = 23;
  /// If not 0, the sum moves into an ordinary one after so many products.
  int flush = 0;
  /// A fault: this k is left out.
  std::int64_t dropped = -1;

  /// A is M x K, and B is N x K.
  reference::Array multiply(const reference::Array &a,
                            const reference::Array &b,
                            ElementType result) const;
};

} // namespace hetero::explore

#endif // HETERO_TEST_CHECK_SIMULATED_H
