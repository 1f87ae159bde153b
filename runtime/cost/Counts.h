// Counts that the parts of the GPU cost model share.

#ifndef HETERO_RUNTIME_COST_COUNTS_H
#define HETERO_RUNTIME_COST_COUNTS_H

#include "runtime/cost/Profile.h"

#include <cmath>

namespace hetero::cost {

inline double ceilDiv(double x, double y) { return std::ceil(x / y); }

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
