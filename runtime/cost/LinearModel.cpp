// Workers take tiles in turn, and a tile on the matrix's edge costs only what
// it holds. So the busiest worker is taken to get one whole tile, and then
// tiles of the mean size.
//
// Take 1000 rows in tiles of 384, on two cores. The tiles have 384, 384 and 232
// rows, or 333 in the mean, and the busier core gets the time of 384 + 333.

#include "runtime/cost/LinearModel.h"

#include <algorithm>
#include <cmath>

namespace hetero::cost {

double cycles(const LinearProfile &p, const LaunchSizes &sizes) {
  std::array<double, 2> size = {sizes.m, sizes.n}, count{};
  if (p.swap)
    std::swap(size[0], size[1]);
  for (int side : {0, 1}) {
    size[side] = std::ceil(size[side] / p.granule[side]) * p.granule[side];
    count[side] = std::ceil(size[side] / p.tile[side]);
  }
  double tiles = sizes.batch * sizes.slices * count[0] * count[1];
  if (tiles == 0)
    return 0;

  double steps = std::ceil(sizes.k / (p.tile[2] * sizes.slices));
  double depth = std::min(steps * p.tile[2], sizes.k);
  auto alongK = [&](const LinearProfile::Term &term) {
    return term.once + steps * term.eachStep + depth * term.eachDepth;
  };
  auto tileOf = [&](double rows, double columns) {
    return alongK(p.eachTile) + rows * alongK(p.eachRow) +
           columns * (alongK(p.eachColumn) + rows * alongK(p.eachResult));
  };
  double whole =
      tileOf(std::min(size[0], p.tile[0]), std::min(size[1], p.tile[1]));
  double mean = tileOf(size[0] / count[0], size[1] / count[1]);
  double total = whole + (std::ceil(tiles / p.workers) - 1) * mean;
  // Waking the other workers takes about as long as starting a kernel.
  if (tiles > 1 && p.workers > 1)
    total += p.sumLaunch;
  // A second kernel sums the slices, at a cycle for each element.
  if (sizes.slices > 1)
    total += p.sumLaunch +
             sizes.slices * sizes.batch * size[0] * size[1] / p.workers;
  return total;
}

Forecast forecast(const LinearProfile &profile, LaunchSizes sizes,
                  std::int64_t mostSlices) {
  Forecast best{.slices = std::min<std::int64_t>(mostSlices, 2)};
  auto attempt = [&](std::int64_t slices) {
    sizes.slices = static_cast<double>(slices);
    if (double time = cycles(profile, sizes); time < best.cycles)
      best = {time, slices};
  };
  for (std::int64_t slices = best.slices; slices <= mostSlices; slices *= 2) {
    attempt(slices);
    if (2 * sizes.slices > profile.workers)
      break;
  }
  // As many slices as give each worker one tile need be no power of two.
  double tiles = sizes.batch * std::ceil(sizes.m / profile.tile[profile.swap]) *
                 std::ceil(sizes.n / profile.tile[!profile.swap]);
  if (double filling = profile.workers / tiles;
      filling >= 3 && filling <= static_cast<double>(mostSlices))
    attempt(static_cast<std::int64_t>(filling));
  return best;
}

} // namespace hetero::cost
