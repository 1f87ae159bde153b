#include "runtime/cost/Estimate.h"

#include "runtime/cost/LinearModel.h"
#include "runtime/cost/Model.h"

#include <algorithm>

namespace hetero::cost {

static double valueOf(const SizeOrigin &extent, SizeValues free) {
  auto valueAt = [&](int index) {
    return index >= 0 && index < std::ssize(free) ? free[index]
                                                  : extent.constant;
  };
  if (extent.formula.empty())
    return static_cast<double>(valueAt(extent.free));
  // Sample sizes may be ones that no launch would take.
  std::vector<StepResult> results =
      evaluate(extent.formula,
               [&](const SizeOperand &size) { return valueAt(size.input); });
  return static_cast<double>(std::clamp<std::int64_t>(
      results.empty() ? 1 : results.front().value, 1, INT32_MAX));
}

LaunchSizes OpShape::at(SizeValues free) const {
  LaunchSizes sizes{
      .m = valueOf(m, free), .n = valueOf(n, free), .k = valueOf(k, free)};
  for (const SizeOrigin &factor : batch)
    sizes.batch *= valueOf(factor, free);
  return sizes;
}

Forecast forecast(const AnyProfile &profile, const LaunchSizes &sizes,
                  std::int64_t mostSlices, double limit) {
  if (const auto *gpu = std::get_if<Profile>(&profile))
    return Model(*gpu).forecast(sizes, mostSlices, limit);
  return forecast(std::get<LinearProfile>(profile), sizes, mostSlices);
}

static Forecast forecastAt(const Estimate &op, SizeValues free, double limit) {
  LaunchSizes sizes = op.shape.at(free);
  sizes.unrolledSlices = static_cast<double>(op.mostSlices);
  return forecast(op.profile, sizes, op.mostSlices, limit);
}

double totalCycles(std::span<const Estimate> entry, SizeValues free,
                   double limit) {
  double total = 0;
  for (const Estimate &op : entry) {
    total += forecastAt(op, free, limit - total).cycles;
    if (total > limit)
      break;
  }
  return total;
}

std::vector<std::int64_t> chooseSlices(std::span<const Estimate> entry,
                                       SizeValues free) {
  std::vector<std::int64_t> slices;
  for (const Estimate &op : entry)
    if (op.mostSlices > 1)
      slices.push_back(forecastAt(op, free, kNever).slices);
  return slices;
}

} // namespace hetero::cost
