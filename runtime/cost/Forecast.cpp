// Searches the numbers of K slices for one schedule. A launch at new sizes does
// so for every entry of a menu, so a cheap lower bound rules out most of them.

#include "runtime/cost/Counts.h"
#include "runtime/cost/Model.h"

#include <algorithm>

namespace hetero::cost {
namespace {

/// A slice of K with fewer steps is all start and end.
constexpr double kLeastSliceSteps = 2;

/// A launch also costs the host some microseconds, which a small product does
/// not win back by packing. Timings of replayed graphs do not show them.
constexpr double kHostLaunch = 3000;

} // namespace

/// In one slice of K.
double Model::countTiles(const LaunchSizes &sizes) const {
  auto [m, n] = extentOf(profile, sizes);
  return sizes.batch * ceilDiv(m, profile.tile[profile.swap ? 1 : 0]) *
         ceilDiv(n, profile.tile[profile.swap ? 0 : 1]);
}

double Model::leastCycles(const LaunchSizes &sizes) const {
  const Profile &p = profile;
  const Constants &c = *constants;
  double tiles = countTiles(sizes) * sizes.slices;
  if (tiles == 0)
    return 0;
  double steps = sizes.k / (p.tile[2] * sizes.slices) * productsOfPlanes(p);
  double multiplying = ceilDiv(tiles, p.multiprocessors) * steps * arithmetic;
  auto [m, n] = extentOf(p, sizes);
  double lines = m / p.repeats[p.swap ? 1 : 0] + n / p.repeats[p.swap ? 0 : 1];
  double reading =
      sizes.batch * lines * sizes.k * p.operandBytes / memoryBytesPerCycle;
  return std::max(multiplying, reading) + c.launch - c.hiddenLaunch +
         otherKernels(sizes);
}

std::array<double, 4> Model::slicesToTry(const LaunchSizes &sizes,
                                         double most) const {
  double steps = ceilDiv(sizes.k, profile.tile[2]);
  double perWave = profile.multiprocessors / countTiles(sizes);
  // Waves at first. Only blocks that share a multiprocessor gain from four.
  std::array<double, 4> slices = {0.5, 1, 2, profile.blocksAtOnce > 2 ? 4. : 2};
  for (double &count : slices) {
    count = std::min({most, count * perWave, steps / kLeastSliceSteps});
    // The fewest slices whose longest is no longer.
    count = count >= 3 ? ceilDiv(steps, ceilDiv(steps, std::floor(count))) : 2;
    count = count >= 2 ? std::min(count, most) : 2;
  }
  return slices;
}

Forecast Model::forecast(LaunchSizes sizes, std::int64_t mostSlices,
                         double limit) const {
  double onHost = 0;
  for (double bytes : profile.packedBytes)
    onHost += bytes != 0 ? kHostLaunch : 0;
  auto cyclesBelow = [&](double ceiling) {
    double least = onHost + leastCycles(sizes);
    return least > ceiling ? least : onHost + cycles(sizes);
  };
  if (mostSlices <= 1)
    return {cyclesBelow(limit)};
  Forecast best{.slices = 2};
  sizes.slices = 0;
  for (double slices : slicesToTry(sizes, static_cast<double>(mostSlices))) {
    if (slices == sizes.slices)
      continue;
    sizes.slices = slices;
    if (double time = cyclesBelow(std::min(limit, best.cycles));
        time < best.cycles)
      best = {time, static_cast<std::int64_t>(slices)};
  }
  return best;
}

} // namespace hetero::cost
