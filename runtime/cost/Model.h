// Estimates how long a product takes on a GPU, from plain numbers. It needs no
// compiler, and is quick enough to be asked at a launch.

#ifndef HETERO_RUNTIME_COST_MODEL_H
#define HETERO_RUNTIME_COST_MODEL_H

#include "runtime/cost/Profile.h"

namespace hetero::cost {

/// The clock that turns the model's cycles into time.
inline constexpr double kGigahertz = 1.755;

struct Constants {
#define HETERO_CONSTANT(name, value) double name = value;
#include "runtime/cost/Constants.def"
};

inline constexpr Constants kFitted;

/// The time of one schedule, as a function of the sizes.
class Model {
public:
  /// Works out all that no size affects. Both arguments must outlive the model.
  explicit Model(const Profile &profile, const Constants &constants = kFitted);

  /// Clock cycles for all the schedule's kernels: packing, multiplying and
  /// summing the slices of K.
  [[nodiscard]] double cycles(const LaunchSizes &sizes) const;

  /// A lower bound on that, which takes a fraction of the time.
  [[nodiscard]] double leastCycles(const LaunchSizes &sizes) const;

  /// Numbers of slices that come close to filling the chip, in rising order and
  /// from 2 to `most`. Some may be equal.
  [[nodiscard]] std::array<double, 4> slicesToTry(const LaunchSizes &sizes,
                                                  double most) const;

  /// See `cost::forecast`.
  [[nodiscard]] Forecast forecast(LaunchSizes sizes, std::int64_t mostSlices,
                                  double limit = kNever) const;

private:
  class Launch;

  [[nodiscard]] double overlap(double x, double y) const;
  [[nodiscard]] double carrySlots() const;
  [[nodiscard]] double fmaStep() const;
  [[nodiscard]] double tensorCoreStep() const;
  [[nodiscard]] double otherKernels(const LaunchSizes &sizes) const;
  [[nodiscard]] double countTiles(const LaunchSizes &sizes) const;

  const Profile &profile;
  const Constants *constants;
  double memoryBytesPerCycle;
  double arithmetic; ///< For one K step, with its reads of shared memory.
};

} // namespace hetero::cost

#endif // HETERO_RUNTIME_COST_MODEL_H
