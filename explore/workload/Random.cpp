#include "explore/workload/Random.h"

#include "compiler/support/Parallel.h"
#include "runtime/support/Elements.h"

#include <cmath>
#include <numbers>

namespace hetero::explore {

using reference::Array;

/// SplitMix64, whose n-th number needs none of those before it.
static std::uint64_t randomBits(std::uint64_t stream, std::uint64_t index) {
  std::uint64_t x = stream + ((index + 1) * 0x9e3779b97f4a7c15);
  x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
  x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
  return x ^ (x >> 31);
}

/// Normal values by Box and Muller, in pairs of both signs so that the mean is
/// exactly zero. Drawing from these is far faster than making each element.
static const std::vector<double> &normalPool() {
  static const std::vector<double> pool = [] {
    auto uniform = [](std::uint64_t index) {
      return static_cast<double>((randomBits(0, index) >> 11) + 1) * 0x1p-53;
    };
    std::vector<double> values(1 << 16);
    for (std::size_t i = 0; i < values.size(); i += 2) {
      values[i] = std::sqrt(-2 * std::log(uniform(i))) *
                  std::cos(2 * std::numbers::pi * uniform(i + 1));
      values[i + 1] = -values[i];
    }
    return values;
  }();
  return pool;
}

template <typename Bits>
static void fill(const Array &array, std::uint64_t stream) {
  auto *elements = reinterpret_cast<Bits *>(array.data());
  auto generate = [&](auto element) {
    compiler::parallelFor(array.count(), 1 << 19,
                          [=](std::int64_t begin, std::int64_t end) {
                            for (std::int64_t i = begin; i < end; ++i)
                              elements[i] = element(randomBits(stream, i));
                          });
  };
  if (!runtime::isFloat(array.type())) {
    generate([](std::uint64_t bits) { return static_cast<Bits>(bits); });
    return;
  }
  Array pool(array.type(), {std::ssize(normalPool())});
  pool.store(0, normalPool());
  generate([values = reinterpret_cast<const Bits *>(pool.data())](
               std::uint64_t bits) { return values[bits >> 48]; });
}

Array randomArray(ElementType type, const reference::Sizes &sizes,
                  std::uint64_t seed) {
  Array array(type, sizes);
  std::int64_t width = runtime::bytesOf(type);
  auto fillOfWidth = width == 1   ? fill<std::uint8_t>
                     : width == 2 ? fill<std::uint16_t>
                     : width == 4 ? fill<std::uint32_t>
                                  : fill<std::uint64_t>;
  fillOfWidth(array, randomBits(1, seed));
  return array;
}

} // namespace hetero::explore
