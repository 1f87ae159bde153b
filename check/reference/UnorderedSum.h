// The error of a parallel sum of floats.

#ifndef HETERO_CHECK_REFERENCE_UNORDEREDSUM_H
#define HETERO_CHECK_REFERENCE_UNORDEREDSUM_H

#include "check/reference/Intervals.h"

namespace hetero::reference {

/// Bounds the sum of some terms, in whatever order a device adds them.
class UnorderedSum {
public:
  void add(Real term);
  Real bounds(ElementType type) const;

private:
  long double low = 0, high = 0;
  /// Of the terms' positive parts, negative parts and squares.
  long double gains = 0, losses = 0, squares = 0;
  long double farthest = 0; ///< Of the partial sums, in the given order.
  std::int64_t terms = 0;
  bool isUnknown = false;
};

} // namespace hetero::reference

#endif // HETERO_CHECK_REFERENCE_UNORDEREDSUM_H
