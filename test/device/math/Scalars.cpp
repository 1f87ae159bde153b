#include "test/device/math/Scalars.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <random>

namespace hetero::test {
namespace {

constexpr Exact kPi = std::numbers::pi_v<Exact>;

int biasOf(const Scalar &type) {
  return (1 << (type.width - type.fractionBits - 2)) - 1;
}

/// The exponent of the last place of a number near `x`.
int lastPlace(const Scalar &type, Exact x) {
  return std::max(std::ilogb(x), 1 - biasOf(type)) - type.fractionBits;
}

Bits signOf(const Scalar &type) { return Bits{1} << (type.width - 1); }

/// The values that every operand takes with every other.
std::vector<Bits> corners(const Scalar &type) {
  std::vector<Bits> values;
  if (type.isFloat()) {
    for (Exact x : {0.0L, 0.5L, 1.0L, 2.0L, 2.5L, 3.0L, type.decode(1),
                    type.smallestNormal(), type.largest(), Exact{INFINITY}})
      values.insert(values.end(), {type.encode(x), type.encode(-x)});
    values.push_back(type.encode(NAN));
    return values;
  }
  auto width = static_cast<Bits>(type.width);
  for (Bits x : {Bits{0}, Bits{1}, Bits{2}, Bits{3}, Bits{7}, width - 1, width,
                 signOf(type) - 1, signOf(type), (Bits{1} << 24) + 1})
    values.insert(values.end(), {type.wrap(x), type.wrap(-x)});
  return values;
}

/// Where functions change their method, overflow or come closest to a zero.
std::vector<Bits> landmarks(const Scalar &type) {
  std::vector<Bits> values;
  if (!type.isFloat())
    return values;
  Exact logOfLargest = std::log(type.largest());
  // The f32 and the f64 that are nearest to a multiple of pi / 2.
  Exact nearestSingle = std::ldexp(16367173.0L, 72);
  Exact nearestDouble = std::ldexp(6381956970095103.0L, 797);
  for (Exact x : {0.5L,
                  0.625L,
                  1.0L,
                  1.5L,
                  4.0L,
                  6.0L,
                  8.0L,
                  10.0L,
                  11.0L,
                  27.0L,
                  28.0L,
                  127.5L,
                  128.0L,
                  256.0L,
                  5000.0L,
                  1e30L,
                  0x1p15L,
                  0x1p16L,
                  0x1p23L,
                  0x1p31L,
                  0x1p32L,
                  0x1p52L,
                  0x1p60L,
                  0x1p63L,
                  0x1p64L,
                  0x1p-60L,
                  kPi / 4,
                  kPi / 2,
                  kPi,
                  nearestSingle,
                  nearestDouble,
                  logOfLargest,
                  logOfLargest + std::log(2.0L),
                  std::log(type.decode(1)),
                  type.smallestNormal()})
    for (int step : {-1, 0, 1}) {
      Exact near = type.decode(type.wrap(type.encode(x) + step));
      values.insert(values.end(), {type.encode(near), type.encode(-near)});
    }
  return values;
}

class Dice {
public:
  Bits bits() { return random(); }
  Exact within(Exact limit) {
    return limit * std::ldexp(static_cast<std::int64_t>(random()) * 1.0L, -63);
  }

  /// Of any magnitude, or often small.
  Bits integer(const Scalar &type) {
    Bits x = bits() >> (64 - type.width) >> (bits() % type.width);
    return type.wrap(bits() % 2 == 0 ? x : -x);
  }

  Bits real(const Scalar &type) {
    // clang-format off
    switch (bits() % 8) {
    case 0:  return type.encode(within(1));
    case 1:  return type.encode(within(7));
    case 2:  return type.encode(within(30));
    case 3:  return type.encode(within(1.2L * std::log(type.largest())));
    case 4:  return type.encode(std::round(within(40)) / 2);
    case 5:  return type.encode((bits() % 2) + (within(1) * std::exp2(-std::abs(within(type.fractionBits)))));
    case 6:  return type.encode(std::round(std::exp2(within(30))) * kPi / 2);
    default: return type.encode(type.decode(type.wrap(bits())));
    }
    // clang-format on
  }

  Bits any(const Scalar &type) {
    return type.isFloat() ? real(type) : integer(type);
  }

  /// On a value of the float `to` or midway between two, or one step off.
  Bits nearTie(const Scalar &from, const Scalar &to) {
    Bits step = (bits() % 3) - 1;
    Exact x = from.isFloat() ? to.decode(to.wrap(bits()))
                             : to.round(from.toSigned(integer(from)));
    if (!std::isfinite(x) || bits() % 16 == 0)
      x = from.isFloat() ? std::copysign(to.largest(), x) : 0;
    x += std::copysign(std::ldexp(Exact(bits() % 2), lastPlace(to, x) - 1), x);
    if (from.isFloat())
      return from.encode(from.decode(from.wrap(from.encode(x) + step)));
    auto size = static_cast<Bits>(std::abs(x)) + step;
    return from.wrap(x < 0 ? -size : size);
  }

private:
  // NOLINTNEXTLINE(bugprone-random-generator-seed): failures must repeat.
  std::mt19937_64 random{1};
};

} // namespace

Bits Scalar::wrap(Bits bits) const {
  return bits << (64 - width) >> (64 - width);
}

std::int64_t Scalar::toSigned(Bits bits) const {
  return static_cast<std::int64_t>(bits << (64 - width)) >> (64 - width);
}

Exact Scalar::smallestNormal() const {
  return std::ldexp(1.0L, 1 - biasOf(*this));
}

Exact Scalar::largest() const {
  // Without infinity, the top exponent holds numbers, all but the last.
  Exact gap = std::ldexp(1.0L, -fractionBits);
  return hasInfinity ? std::ldexp(2 - gap, biasOf(*this))
                     : std::ldexp(2 - (2 * gap), biasOf(*this) + 1);
}

Exact Scalar::decode(Bits bits) const {
  Bits one = Bits{1} << fractionBits;
  Bits fraction = bits & (one - 1);
  auto exponent = static_cast<int>((bits & (signOf(*this) - 1)) / one);
  Exact size = std::ldexp(Exact(fraction + (exponent != 0 ? one : 0)),
                          std::max(exponent, 1) - biasOf(*this) - fractionBits);
  if (size > largest())
    size = hasInfinity && fraction == 0 ? INFINITY : NAN;
  return (bits & signOf(*this)) != 0 ? -size : size;
}

Bits Scalar::encode(Exact x) const {
  Bits one = Bits{1} << fractionBits;
  Bits infinity = signOf(*this) - one;
  if (std::isnan(x))
    return hasInfinity ? infinity + (one / 2) : signOf(*this) - 1;
  Bits sign = std::signbit(x) ? signOf(*this) : 0;
  Exact size = std::abs(round(x));
  if (std::isinf(size))
    return sign | infinity;
  int last = lastPlace(*this, size);
  // The leading bit of a normal number adds the last 1 to the exponent.
  return sign | ((one * (last + fractionBits + biasOf(*this) - 1)) +
                 static_cast<Bits>(std::ldexp(size, -last)));
}

Exact Scalar::round(Exact x, std::string_view mode) const {
  if (!std::isfinite(x))
    return std::isnan(x) || hasInfinity ? x : std::copysign(largest(), x);
  bool isInwards =
      mode == "toward_zero" || mode == (x < 0 ? "upward" : "downward");
  int last = lastPlace(*this, x);
  Exact places = std::ldexp(std::abs(x), -last);
  if (isInwards)
    places = std::floor(places);
  else if (mode == "upward" || mode == "downward")
    places = std::ceil(places);
  else
    places = mode == "to_nearest_away" ? std::round(places) : std::rint(places);
  Exact size = std::ldexp(places, last);
  if (size > largest())
    size = hasInfinity && !isInwards ? INFINITY : largest();
  return std::copysign(size, x);
}

double Scalar::ulpsBetween(Exact result, Exact exact) const {
  if (std::isnan(exact) || std::isnan(result))
    return std::isnan(exact) && std::isnan(result) ? 0 : INFINITY;
  if (std::signbit(result) != std::signbit(exact))
    return INFINITY;
  if (std::abs(exact) > largest() && result == round(exact))
    return 0;
  if (std::isinf(exact) || (exact == 0 && result != 0))
    return INFINITY;
  // Infinity counts as the number after the largest.
  Exact size = std::isinf(result) ? std::ldexp(1.0L, biasOf(*this) + 1)
                                  : std::abs(result);
  return static_cast<double>(
      std::ldexp(std::abs(size - std::abs(exact)), -lastPlace(*this, exact)));
}

std::vector<Sample> samplesFor(const std::vector<Scalar> &operands,
                               const Scalar &result, std::size_t count) {
  const Scalar &first = operands.front();
  std::vector<Sample> samples;
  Dice dice;
  auto add = [&](std::vector<Bits> given) {
    while (given.size() < operands.size())
      given.push_back(dice.any(operands[given.size()]));
    std::ranges::copy(given, samples.emplace_back().begin());
  };

  for (Bits x : corners(first)) {
    if (operands.size() == 1) {
      add({x});
      continue;
    }
    std::vector<Bits> last = corners(operands.back());
    for (Bits y : corners(operands[1]))
      add(operands.size() == 2
              ? std::vector{x, y}
              : std::vector{x, y, last[dice.bits() % last.size()]});
  }
  for (Bits x : landmarks(first))
    add({x});

  bool isRounding = operands.size() == 1 && result.isFloat() && result != first;
  while (samples.size() < count) {
    add({isRounding && dice.bits() % 4 != 0 ? dice.nearTie(first, result)
                                            : dice.any(first)});
    if (operands.size() != 2 || !first.isFloat() || dice.bits() % 4 != 0)
      continue;
    // The hardest powers have a base near 1 and a result far from it.
    Sample &sample = samples.back();
    sample[0] = first.encode(
        1 +
        dice.within(std::exp2(-1 - std::abs(dice.within(first.fractionBits)))));
    Exact y = dice.within(std::log(first.largest())) /
              std::log(first.decode(sample[0]));
    if (operands[1].isFloat())
      sample[1] = first.encode(y);
    else if (std::abs(y) < 0x1p62L)
      sample[1] = operands[1].wrap(static_cast<std::int64_t>(y));
  }
  samples.resize(count);
  return samples;
}

} // namespace hetero::test
