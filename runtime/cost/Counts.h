// Counts that the parts of the GPU cost model share.

#ifndef HETERO_RUNTIME_COST_COUNTS_H
#define HETERO_RUNTIME_COST_COUNTS_H

#include "runtime/cost/Profile.h"

#include <cmath>

namespace hetero::cost {

/// On the oldest x86-64, `std::ceil` is a call, and a pick makes thousands.
inline double ceilDiv(double x, double y) {
  double quotient = x / y;
  if (!(std::abs(quotient) < 0x1p52))
    return quotient;
  auto whole = static_cast<double>(static_cast<std::int64_t>(quotient));
  return whole < quotient ? whole + 1 : whole;
}

/// Only those count whose weight is large enough.
inline double productsOfPlanes(const Profile &p) {
  return p.planes * (p.planes + 1) / 2;
}

/// M and N of all the products side by side.
inline std::array<double, 2> extentOf(const Profile &p,
                                      const LaunchSizes &sizes) {
  return {sizes.m * p.operands[0], sizes.n * p.operands[1]};
}

} // namespace hetero::cost

#endif // HETERO_RUNTIME_COST_COUNTS_H
