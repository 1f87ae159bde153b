#include "check/reference/Sums.h"

#include "check/reference/Vectorized.h"
#include "compiler/support/Parallel.h"
#include "runtime/support/Arithmetic.h"

#include <numeric>
#include <random>
#include <stdexcept>

namespace hetero::reference {

/// Splits bounds into a middle, in their own type, and a radius.
static std::pair<Array, Array> split(const Bounds &bounds) {
  Array middle(bounds.low.type(), bounds.low.sizes());
  Array radius(ElementType::F64, bounds.low.sizes());
  auto splitRun = [&](std::int64_t begin, std::int64_t end) {
    std::vector<double> low(end - begin);
    std::vector<double> high(low.size());
    std::vector<double> values(low.size());
    bounds.low.load(begin, low);
    bounds.high.load(begin, high);
    for (std::size_t i = 0; i < low.size(); ++i)
      values[i] =
          isAnything({low[i], high[i]}) ? 0 : (low[i] / 2) + (high[i] / 2);
    middle.store(begin, values);
    middle.load(begin, values);
    for (std::size_t i = 0; i < low.size(); ++i)
      values[i] = low[i] < high[i]
                      ? std::fmin(kInfinity, std::max(high[i] - values[i],
                                                      values[i] - low[i]))
                      : 0;
    radius.store(begin, values);
  };
  compiler::parallelFor(middle.count(), 1 << 14, splitRun);
  return {middle, radius};
}

Sums::Operand::Operand(const Factor &factor, const Bounds &bounds) {
  auto asRows = [&](const Array &array) {
    return array.gather(factor.sizes, factor.strides);
  };
  // `split` goes through f64, which would lose bits of an i64.
  if (bounds.isExact() ||
      (bounds.low.type() == ElementType::I64 &&
       std::ranges::equal(
           std::span(bounds.low.data(), bounds.low.bytes()),
           std::span(bounds.high.data(), bounds.high.bytes())))) {
    middle = {asRows(bounds.low), factor.isUnsigned};
    radii.resize(factor.sizes[0] * factor.sizes[1]);
  } else {
    auto [centre, radius] = split(bounds);
    middle = {asRows(centre), factor.isUnsigned};
    radii = normsOf({asRows(radius)});
    if (bounds.low.type() == ElementType::I64)
      std::ranges::fill(radii, kInfinity);
  }
  norms = normsOf(middle);
}

Sums::Sums(const Product &product, const Bounds &boundsOfA,
           const Bounds &boundsOfB, const Multiplier &multiplier)
    : product(product), wraps(!isFloat(product.accumulatorType)),
      a(product.a, boundsOfA), b(product.b, boundsOfB) {
  // With random signs, a sum's standard deviation is |a| |b| / sqrt(K).
  double deviation = 1 / std::sqrt(std::max<std::int64_t>(product.k(), 1));
  peakFraction = std::min(1.0, 4 * deviation);
  walkFraction = 6 * deviation;
  if (product.accumulatorType == ElementType::I64)
    return;
  if (multiplier)
    computed = multiplier(product, a.middle.array, b.middle.array);
  if (!wraps) {
    errors = deviceErrors(
        product, product.a.unscaledType.value_or(boundsOfA.low.type()),
        product.b.unscaledType.value_or(boundsOfB.low.type()));
    errors += roundedSums(computed ? product.accumulatorType : ElementType::F64,
                          product.k());
  }
  sample();
}

/// Adds up some elements in order on the host. They show whether partial sums
/// run higher than random signs explain, and whether `computed` can be trusted.
void Sums::sample() {
  constexpr std::int64_t kSamples = 256;
  Sizes sizes = {product.ends ? product.b.sizes[0] : product.batch, product.m(),
                 product.n()};
  std::int64_t count = countElements(sizes);
  if (count == 0)
    return;
  Sizes indices = {0, count - 1};
  std::minstd_rand random(count);
  std::uniform_int_distribution<std::int64_t> anyIndex(0, count - 1);
  while (std::ssize(indices) < std::min(kSamples, 2 * count))
    indices.push_back(anyIndex(random));

  std::vector<double> fractions(indices.size());
  auto take = [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t i = begin; i < end; ++i) {
      Sizes at = coordinatesOf(indices[i], sizes);
      std::int64_t row = a.middle.number(at[0], at[1]);
      std::int64_t column = b.middle.number(at[0], at[2]);
      Dot dot = multiplyRows(a.middle, row, b.middle, column, wraps);
      double norm = a.norms[row] * b.norms[column];
      fractions[i] = dot.peak / norm;
      checkSample(indices[i], dot, norm);
    }
  };
  compiler::parallelFor(std::ssize(indices),
                        runtime::ceilDiv(1 << 19, product.k() + 1), take);
  for (double fraction : fractions)
    peakFraction = std::fmax(peakFraction, std::isinf(fraction) ? 1 : fraction);
}

void Sums::checkSample(std::int64_t index, Dot dot, double norm) const {
  if (!computed)
    return;
  double sum = 0;
  computed->load(index, {&sum, 1});
  double peak = std::max(dot.peak, peakFraction * norm);
  double error = wraps ? 0
                       : 2 * roundedSums(product.accumulatorType, product.k())
                                 .bound(peak, walkFraction * norm);
  if (sum == dot.sum || std::fabs(sum - dot.sum) <= error ||
      (std::isnan(sum) && std::isnan(dot.sum)))
    return;
  throw std::runtime_error(
      "the naive kernel cannot serve as a reference: its sum at " +
      toString(coordinatesOf(index, computed->sizes())) + " is " +
      computed->print(index) + ", and the host's is " +
      std::to_string(dot.sum));
}

void Sums::bound(std::int64_t rowOfA, std::int64_t rowOfB,
                 std::span<const double> sums, Register &target) const {
  double normOfA = a.norms[rowOfA];
  double radiusOfA = a.radii[rowOfA];
  const double *normsOfB = &b.norms[rowOfB];
  const double *radiiOfB = &b.radii[rowOfB];
  // By Cauchy and Schwarz, the most that the operands' own errors can do.
  auto inherited = [=](std::size_t j) {
    return (radiusOfA * (normsOfB[j] + radiiOfB[j])) + (normOfA * radiiOfB[j]);
  };
  if (wraps) {
    Integer range = anyInteger(32);
    for (std::size_t j = 0; j < sums.size(); ++j) {
      auto sum = static_cast<std::int64_t>(sums[j]);
      auto error =
          static_cast<std::int64_t>(std::min(inherited(j) + 0.5, 0x1p33));
      bool fits = range.holds(sum - error) && range.holds(sum + error);
      target.integers.set(j, fits ? Integer{sum - error, sum + error} : range);
    }
    return;
  }
  vectorized([&, errors = errors, peaks = peakFraction, walks = walkFraction] {
    for (std::size_t j = 0; j < sums.size(); ++j) {
      double sum = sums[j];
      double norm = normOfA * normsOfB[j];
      double peak = std::max(peaks * norm, std::fabs(sum));
      // Inherited errors cancel about as much as the terms themselves do.
      double kept = 2 * peak < norm ? 2 * peak / norm : 1;
      double error = errors.bound(peak, walks * norm) + (kept * inherited(j));
      error = error < kInfinity ? error : kInfinity;
      error = std::fabs(sum) < kInfinity ? error : 0;
      target.reals.low[j] = sum - error;
      target.reals.high[j] = sum + error;
    }
  });
}

/// No f64 holds these factors or sums, so they take a plainer way.
void Sums::boundInI64(std::int64_t rowOfA, std::int64_t rowOfB,
                      std::int64_t count, Register &target) const {
  auto load = [](const Rows &rows, std::int64_t number) {
    std::vector<std::int64_t> values(rows.depth());
    rows.array.load(number * rows.depth(), values);
    int spare = 64 - static_cast<int>(8 * bytesOf(rows.array.type()));
    std::uint64_t mask = ~std::uint64_t{0} >> (rows.isUnsigned ? spare : 0);
    std::vector<std::uint64_t> bits(values.begin(), values.end());
    for (std::uint64_t &each : bits)
      each &= mask;
    return bits;
  };
  std::vector<std::uint64_t> x = load(a.middle, rowOfA);
  for (std::int64_t j = 0; j < count; ++j) {
    std::vector<std::uint64_t> y = load(b.middle, rowOfB + j);
    auto sum = static_cast<std::int64_t>(
        std::inner_product(x.begin(), x.end(), y.begin(), std::uint64_t{0}));
    bool isKnown = a.radii[rowOfA] == 0 && b.radii[rowOfB + j] == 0;
    target.integers.set(j, isKnown ? Integer{sum, sum} : anyInteger(64));
  }
}

void Sums::setZeros(std::int64_t count, Register &target) const {
  for (std::int64_t j = 0; j < count; ++j)
    if (wraps)
      target.integers.set(j, {0, 0});
    else
      target.reals.low[j] = target.reals.high[j] = 0;
}

void Sums::forEachRow(
    const Tile &tile, Register &target,
    const std::function<void(std::int64_t, std::int64_t)> &use) const {
  bool isInI64 = product.accumulatorType == ElementType::I64;
  if (product.ends && tile.batch == product.b.sizes[0]) {
    for (std::int64_t row = tile.top; row < tile.top + tile.height; ++row) {
      setZeros(tile.width, target);
      use((row * product.n()) + tile.left, tile.width);
    }
    return;
  }
  std::vector<double> sums =
      computed || isInI64 ? std::vector<double>(tile.width)
                          : multiplyTile(a.middle, b.middle, tile, wraps);
  for (std::int64_t i = 0; i < tile.height; ++i) {
    std::int64_t row =
        (tile.batch % product.batch * product.m()) + tile.top + i;
    std::int64_t index = (row * product.n()) + tile.left;
    std::int64_t rowOfA = a.middle.number(tile.batch, tile.top + i);
    std::int64_t rowOfB = b.middle.number(tile.batch, tile.left);
    if (isInI64) {
      boundInI64(rowOfA, rowOfB, tile.width, target);
    } else {
      std::span<double> run(&sums[computed ? 0 : i * tile.width], tile.width);
      if (computed)
        computed->load(index, run);
      bound(rowOfA, rowOfB, run, target);
    }
    use(index, tile.width);
  }
}

} // namespace hetero::reference
