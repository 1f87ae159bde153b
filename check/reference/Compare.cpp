#include "check/reference/Compare.h"

#include "check/reference/Intervals.h"
#include "check/reference/Vectorized.h"
#include "compiler/support/Parallel.h"

#include <mutex>
#include <numeric>

namespace hetero::reference {

namespace {

struct Tally {
  std::int64_t wrong = 0;
  std::int64_t unbounded = 0;
  std::int64_t first = std::numeric_limits<std::int64_t>::max();
  double squaredDistance = 0;

  void add(const Tally &other) {
    wrong += other.wrong;
    unbounded += other.unbounded;
    first = std::min(first, other.first);
    squaredDistance += other.squaredDistance;
  }
};

} // namespace

template <typename T>
static void tallyRun(const Array &result, const Bounds &bounds,
                     std::int64_t first, std::int64_t count, Tally &tally) {
  std::array<T, kRunLength> values;
  IntervalRun<T> allowed;
  result.load(first, std::span(values).first(count));
  bounds.low.load(first, std::span(allowed.low).first(count));
  bounds.high.load(first, std::span(allowed.high).first(count));
  Interval<T> any;
  if constexpr (std::is_integral_v<T>)
    any = anyInteger(static_cast<int>(8 * bytesOf(result.type())));
  else
    any = kAnyReal;

  std::int64_t plain = 0;
  vectorized([&] {
    std::int64_t sum = 0;
    for (std::int64_t i = 0; i < count; ++i)
      sum += int{allowed.low[i] <= values[i]} &
             int{values[i] <= allowed.high[i]} & int{allowed.low[i] != any.low};
    plain = sum;
  });
  if (plain == count)
    return;
  for (std::int64_t i = 0; i < count; ++i) {
    auto value = static_cast<double>(values[i]);
    auto low = static_cast<double>(allowed.low[i]);
    auto high = static_cast<double>(allowed.high[i]);
    double distance = std::max(low - value, value - high);
    if (allowed.low[i] == any.low && allowed.high[i] == any.high)
      ++tally.unbounded;
    else if (std::isnan(low) ? !std::isnan(value)
                             : !allowed[i].holds(values[i]))
      tally.add({1, 0, first + i, distance * distance});
  }
}

/// A sample is enough for the scale of an array.
static double estimateNorm(const Array &array) {
  std::int64_t samples = std::min<std::int64_t>(array.count(), 4096);
  std::vector<double> values(samples);
  array.load(0, values, array.count() / samples);
  std::erase_if(values, [](double value) { return !std::isfinite(value); });
  return std::sqrt(
      std::inner_product(values.begin(), values.end(), values.begin(), 0.0) *
      static_cast<double>(array.count()) / static_cast<double>(samples));
}

static std::string describe(const Array &result, const Bounds &bounds,
                            const Tally &tally) {
  std::string low = bounds.low.print(tally.first);
  std::string high = bounds.high.print(tally.first);
  return std::to_string(tally.wrong) + " of " + std::to_string(result.count()) +
         " elements are wrong; the first, at " +
         toString(coordinatesOf(tally.first, result.sizes())) + ", is " +
         result.print(tally.first) + " and should be " +
         (low == high ? low : "between " + low + " and " + high);
}

Verdict compare(const Array &result, const Bounds &bounds) {
  auto tallyRunOfType =
      isFloat(result.type()) ? tallyRun<double> : tallyRun<std::int64_t>;
  Tally total;
  std::mutex mutex;
  compiler::parallelFor(
      result.count(), 1 << 18, [&](std::int64_t begin, std::int64_t end) {
        Tally tally;
        for (; begin < end; begin += kRunLength)
          tallyRunOfType(result, bounds, begin,
                         std::min(kRunLength, end - begin), tally);
        std::scoped_lock lock(mutex);
        total.add(tally);
      });
  if (total.wrong == 0)
    return {0, total.unbounded};
  return {total.wrong, total.unbounded,
          std::sqrt(total.squaredDistance) / estimateNorm(bounds.high),
          describe(result, bounds, total)};
}

} // namespace hetero::reference
