// Seeded choices that are the same with every standard library.

#ifndef HETERO_TEST_DEVICE_HARNESS_DICE_H
#define HETERO_TEST_DEVICE_HARNESS_DICE_H

#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <random>

namespace hetero::test {

/// Uses the engine's own numbers, since the distributions' are not specified.
class Dice {
public:
  explicit Dice(std::uint64_t seed) : engine(seed) {}

  std::uint64_t bits() { return engine(); }
  std::int64_t between(std::int64_t low, std::int64_t high) {
    return low + static_cast<std::int64_t>(bits() % (high - low + 1));
  }
  bool oneIn(std::int64_t count) { return between(1, count) == 1; }

  template <typename Range>
  auto from(const Range &choices) {
    return std::data(choices)[between(0, std::ssize(choices) - 1)];
  }
  template <typename T>
  T oneOf(std::initializer_list<T> choices) {
    return from(choices);
  }

private:
  std::mt19937_64 engine;
};

} // namespace hetero::test

#endif // HETERO_TEST_DEVICE_HARNESS_DICE_H
