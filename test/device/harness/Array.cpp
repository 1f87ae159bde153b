#include "test/device/harness/Array.h"

#include "compiler/support/Parallel.h"

#include <cmath>
#include <numbers>

namespace hetero::test {
namespace {

/// SplitMix64, which is the same with every standard library.
std::uint64_t nextRandom(std::uint64_t &state) {
  std::uint64_t bits = state += 0x9e3779b97f4a7c15;
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return bits ^ (bits >> 31);
}

/// Sums in the type `Sum`; `Value` is the type that has the meaning of its
/// bits.
template <typename Sum, typename Value>
Array multiply(const Array &a, const Array &b) {
  int64_t batches = a.sizes()[Batch] == 1 ? b.sizes()[Batch] : a.sizes()[Batch];
  int64_t rows = a.sizes()[Row], columns = b.sizes()[Column];
  Array result({batches, rows, columns});
  if (columns == 0)
    return result;

  auto multiplyRow = [&](int64_t line) {
    int64_t batch = line / rows, row = line % rows;
    std::vector<Sum> sums(columns);
    for (int64_t k = 0; k < a.sizes()[Column]; ++k) {
      Sum left = static_cast<Value>(a[{batch, row, k}]);
      const double *right = &b[{batch, k, 0}];
      for (int64_t column = 0; column < columns; ++column)
        sums[column] += left * static_cast<Value>(right[column]);
    }
    for (int64_t column = 0; column < columns; ++column)
      result[{batch, row, column}] = static_cast<Value>(sums[column]);
  };

  constexpr int64_t kWorthThreads = 1 << 26;
  if (batches * rows * columns * a.sizes()[Column] >= kWorthThreads)
    parallelFor(batches * rows, multiplyRow);
  else
    for (int64_t line = 0; line < batches * rows; ++line)
      multiplyRow(line);
  return result;
}

} // namespace

Array::Array(const Index &sizes, double value)
    : extents(sizes), strides{sizes[Row] * sizes[Column], sizes[Column], 1},
      values(sizes[Batch] * sizes[Row] * sizes[Column], value) {
  for (Axis axis : {Batch, Row, Column})
    if (sizes[axis] == 1)
      strides[axis] = 0;
}

Array::Array(const Index &sizes,
             const std::function<double(const Index &)> &value)
    : Array(sizes) {
  forEachIndex(sizes, [&](const Index &at) { (*this)[at] = value(at); });
}

Array integers(const Index &sizes, std::uint64_t seed, int64_t low,
               int64_t high) {
  return {sizes, [&](const Index &) {
            std::uint64_t step =
                (nextRandom(seed) >> 32) * (high - low + 1) >> 32;
            return static_cast<double>(low + static_cast<int64_t>(step));
          }};
}

Array normals(const Index &sizes, std::uint64_t seed, ElementType type) {
  auto uniform = [&] {
    return static_cast<double>((nextRandom(seed) >> 11) + 1) * 0x1p-53;
  };
  return {sizes, [&](const Index &) {
            // The Box-Muller transform.
            double radius = std::sqrt(-2 * std::log(uniform()));
            double angle = 2 * std::numbers::pi * uniform();
            return roundTo(type, radius * std::cos(angle));
          }};
}

Array product(const Array &a, const Array &b) {
  return multiply<double, double>(a, b);
}

Array wrappingProduct(const Array &a, const Array &b) {
  return multiply<std::uint32_t, std::int32_t>(a, b);
}

Array absolute(const Array &array) {
  return {array.sizes(), [&](const Index &at) { return std::abs(array[at]); }};
}

void parallelFor(int64_t count, const std::function<void(int64_t)> &function) {
  compiler::parallelFor(count, 1, [&](int64_t i, int64_t) { function(i); });
}

} // namespace hetero::test
