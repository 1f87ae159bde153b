// Chooses among the entries of a menu, at the exact sizes of a launch.
//
// A *menu* is a few dozen ways to schedule one program, whose sizes are not all
// known. Each *entry* has an estimate for each of the program's ops. The JIT,
// artifacts and `hetero-select-schedule` all choose by `pickEntry`, whose
// result depends on nothing but the menu and the sizes.

#ifndef HETERO_RUNTIME_COST_ESTIMATE_H
#define HETERO_RUNTIME_COST_ESTIMATE_H

#include "runtime/cost/Formula.h"
#include "runtime/cost/Profile.h"

#include <span>
#include <variant>
#include <vector>

namespace hetero::cost {

/// The values of a signature's free sizes, by input and then by axis.
using SizeValues = std::span<const std::int64_t>;

/// A constant, one of the free sizes, or a formula of them.
struct SizeOrigin {
  std::int64_t constant = 1;
  int free = -1; ///< Negative for a constant.
  /// Its `input`s are numbers of free sizes, and `free` is the last of them.
  Formula formula;

  bool operator==(const SizeOrigin &) const = default;
};

/// Where an op's sizes come from. For a map, M and N are the axes that its
/// tiles span.
struct OpShape {
  std::vector<SizeOrigin> batch; ///< Factors.
  SizeOrigin m, n, k;

  [[nodiscard]] LaunchSizes at(SizeValues free) const;
  bool operator==(const OpShape &) const = default;
};

using AnyProfile = std::variant<Profile, LinearProfile>;

/// The time of one op with one schedule, as a function of the free sizes.
struct Estimate {
  OpShape shape;
  /// If more than 1, a launch chooses the number of K slices, from 2 to this.
  std::int64_t mostSlices = 1;
  AnyProfile profile;
};

/// The least time with up to `mostSlices` slices of K. Once a time is sure to
/// be above `limit`, any bound between the two may stand in for it.
Forecast forecast(const AnyProfile &profile, const LaunchSizes &sizes,
                  std::int64_t mostSlices, double limit = kNever);

/// The same for all the ops of one entry.
double totalCycles(std::span<const Estimate> entry, SizeValues free,
                   double limit = kNever);

/// One number for each op that leaves its slices to the launch, in order.
std::vector<std::int64_t> chooseSlices(std::span<const Estimate> entry,
                                       SizeValues free);

/// The index of the fastest entry, and the first of equals. `estimatesOf` takes
/// an element of `menu`.
template <typename Menu, typename Projection>
std::size_t pickEntry(const Menu &menu, SizeValues free,
                      const Projection &estimatesOf) {
  std::size_t best = 0;
  double least = kNever;
  for (std::size_t index = 0; index < menu.size(); ++index)
    if (double cycles = totalCycles(estimatesOf(menu[index]), free, least);
        cycles < least) {
      least = cycles;
      best = index;
    }
  return best;
}

} // namespace hetero::cost

#endif // HETERO_RUNTIME_COST_ESTIMATE_H
