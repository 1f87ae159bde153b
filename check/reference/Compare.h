// Holds a result against its bounds, element by element.

#ifndef HETERO_CHECK_REFERENCE_COMPARE_H
#define HETERO_CHECK_REFERENCE_COMPARE_H

#include "check/reference/Array.h"

namespace hetero::reference {

struct Verdict {
  std::int64_t wrong = 0;
  /// Elements that may have any value, such as a quotient by nearly zero.
  std::int64_t unbounded = 0;
  /// The norm of the distances to the bounds, over the norm of the bounds.
  double excess = 0;
  /// Says how many elements are wrong, and shows the first.
  std::string message;
};

HETERO_API Verdict compare(const Array &result, const Bounds &bounds);

} // namespace hetero::reference

#endif // HETERO_CHECK_REFERENCE_COMPARE_H
