// Batches of matrices in f64, and the reference arithmetic on them.

#ifndef HETERO_TEST_DEVICE_HARNESS_ARRAY_H
#define HETERO_TEST_DEVICE_HARNESS_ARRAY_H

#include "test/device/harness/Numbers.h"

#include <array>
#include <functional>
#include <vector>

namespace hetero::test {

enum Axis : std::uint8_t { Batch, Row, Column };
/// Sizes or a position, indexed by Axis.
using Index = std::array<int64_t, 3>;

template <typename Function>
void forEachIndex(const Index &sizes, Function function) {
  for (int64_t batch = 0; batch < sizes[Batch]; ++batch)
    for (int64_t row = 0; row < sizes[Row]; ++row)
      for (int64_t column = 0; column < sizes[Column]; ++column)
        function(Index{batch, row, column});
}

/// An axis of size 1 broadcasts, so a vector or a number is an Array too.
class Array {
public:
  explicit Array(const Index &sizes = {1, 1, 1}, double value = 0);
  Array(const Index &sizes, const std::function<double(const Index &)> &value);

  [[nodiscard]] const Index &sizes() const { return extents; }
  double &operator[](const Index &at) { return values[offsetOf(at)]; }
  const double &operator[](const Index &at) const {
    return values[offsetOf(at)];
  }
  bool operator==(const Array &) const = default;

private:
  [[nodiscard]] int64_t offsetOf(const Index &at) const {
    return at[0] * strides[0] + at[1] * strides[1] + at[2] * strides[2];
  }

  Index extents, strides;
  std::vector<double> values;
};

/// Seeded integers from `low` to `high`. They have no period, so that an
/// element from the wrong place shows, however far away that is.
Array integers(const Index &sizes, std::uint64_t seed, int64_t low = -4,
               int64_t high = 4);
/// Seeded values of the standard normal distribution that `type` can hold.
Array normals(const Index &sizes, std::uint64_t seed, ElementType type);

/// The matrix product, summed in f64.
Array product(const Array &a, const Array &b);
/// The matrix product of integers, summed in i32.
Array wrappingProduct(const Array &a, const Array &b);
Array absolute(const Array &array);

/// Calls `function(0)` to `function(count - 1)`, on every core.
void parallelFor(int64_t count, const std::function<void(int64_t)> &function);

} // namespace hetero::test

#endif // HETERO_TEST_DEVICE_HARNESS_ARRAY_H
