// Estimates how long a product takes on a CPU, or a map on any device.

#ifndef HETERO_RUNTIME_COST_LINEARMODEL_H
#define HETERO_RUNTIME_COST_LINEARMODEL_H

#include "runtime/cost/Profile.h"

namespace hetero::cost {

/// With `sizes.slices` slices of K.
double cycles(const LinearProfile &profile, const LaunchSizes &sizes);

/// With the best number of slices, which is 1 only if `mostSlices` is.
Forecast forecast(const LinearProfile &profile, LaunchSizes sizes,
                  std::int64_t mostSlices);

} // namespace hetero::cost

#endif // HETERO_RUNTIME_COST_LINEARMODEL_H
