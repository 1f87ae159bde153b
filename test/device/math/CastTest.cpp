// Casts of the narrow floats: from every value, and to every value from both
// sides of each point where rounding changes its mind.

#include "test/device/math/MathTest.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace hetero::test {
namespace {

/// A narrow float, from its definition. `Bits` holds one.
template <typename Bits>
struct Narrow {
  static constexpr int kSign = 1 << (8 * sizeof(Bits) - 1);

  ElementType type;
  int fractionBits, bias;
  int largest; ///< As bits.
  bool hasInfinity;

  /// What the bits would mean if the exponents went on.
  [[nodiscard]] double size(int bits) const {
    int exponent = bits >> fractionBits;
    int fraction = bits & ((1 << fractionBits) - 1);
    return std::ldexp(fraction + (exponent != 0 ? 1 << fractionBits : 0),
                      std::max(exponent, 1) - bias - fractionBits);
  }

  [[nodiscard]] double value(int bits) const {
    int magnitude = bits & (kSign - 1);
    double result = size(magnitude);
    if (magnitude > largest)
      result = hasInfinity && magnitude == largest + 1 ? INFINITY : NAN;
    return (bits & kSign) != 0 ? -result : result;
  }

  /// The nearest value, by scaling its last place to 1.
  [[nodiscard]] double round(long double x) const {
    if (std::isnan(x))
      return NAN;
    int last = std::clamp(std::ilogb(x), 1 - bias, 2 * bias) - fractionBits;
    long double nearest = std::ldexp(std::rint(std::ldexp(x, -last)), last);
    if (std::abs(nearest) > size(largest))
      nearest = std::copysign(hasInfinity ? INFINITY : size(largest), x);
    return static_cast<double>(nearest);
  }

  /// Each value and each tie, with their neighbours in `T`.
  template <typename T>
  [[nodiscard]] std::vector<T> criticalPoints() const {
    using Limits = std::numeric_limits<T>;
    std::vector<T> points = {Limits::max(), Limits::lowest()};
    if constexpr (Limits::has_infinity)
      points.insert(points.end(),
                    {Limits::infinity(), -Limits::infinity(),
                     Limits::quiet_NaN(), Limits::signaling_NaN()});
    for (int bits = 0; bits <= largest; ++bits)
      for (double point : {size(bits), (size(bits) + size(bits + 1)) / 2}) {
        if (point >= static_cast<double>(Limits::max()))
          continue;
        T at = static_cast<T>(point);
        std::array<T, 3> near = {at - 1, at, at + 1};
        if constexpr (Limits::has_infinity)
          near = {std::nextafter(at, T{0}), at,
                  std::nextafter(at, Limits::max())};
        for (T each : near)
          points.insert(points.end(), {each, -each});
      }
    return points;
  }

  [[nodiscard]] static std::vector<Bits> everyValue() {
    std::vector<Bits> all;
    all.reserve(2 * kSign);
    for (int bits = 0; bits < 2 * kSign; ++bits)
      all.push_back(static_cast<Bits>(bits));
    return all;
  }
};

constexpr Narrow<uint16_t> kF16{ElementType::F16, 10, 15, 0x7bff, true};
constexpr Narrow<uint16_t> kBf16{ElementType::BF16, 7, 127, 0x7f7f, true};
constexpr Narrow<uint8_t> kE4m3{ElementType::E4M3, 3, 7, 0x7e, false};
constexpr Narrow<uint8_t> kE5m2{ElementType::E5M2, 2, 15, 0x7b, true};

bool same(double a, double b) {
  return std::isnan(a) ? std::isnan(b)
                       : a == b && std::signbit(a) == std::signbit(b);
}

class Casts : public MathTest {
protected:
  template <typename Wide, typename Bits>
  void checkExtension(const Narrow<Bits> &narrow) {
    std::vector<Bits> x = narrow.everyValue();
    std::vector<Wide> results =
        map<Wide>("%r = arith.extf %x : !T to !R", narrow.type,
                  elementTypeOf<Wide>(), x, x);
    for (Bits bits : x)
      ASSERT_PRED2(same, results[bits], narrow.value(bits))
          << nameOf(narrow.type) << " with bits " << int{bits};
  }

  template <typename Wide, typename Bits>
  void checkRounding(const Narrow<Bits> &narrow, const std::string &op) {
    std::vector<Wide> x = narrow.template criticalPoints<Wide>();
    ElementType from = sizeof(Wide) == 4 ? ElementType::I32 : ElementType::I64;
    if constexpr (std::is_floating_point_v<Wide>)
      from = elementTypeOf<Wide>();
    std::vector<Bits> results = map<Bits>("%r = arith." + op + " %x : !T to !R",
                                          from, narrow.type, x, x);
    for (std::size_t index = 0; index < x.size(); ++index) {
      // An f64 is rounded by way of f32, whose subnormals may be flushed.
      if (sizeof(Wide) == 8 && !isIeee() &&
          std::abs(static_cast<double>(x[index])) < 0x1p-126)
        continue;
      ASSERT_PRED2(same, narrow.value(results[index]), narrow.round(x[index]))
          << nameOf(from) << " " << x[index] << " to " << nameOf(narrow.type);
    }
  }

  template <typename Bits>
  void check(const Narrow<Bits> &narrow) {
    checkExtension<float>(narrow);
    checkRounding<float>(narrow, "truncf");
    checkRounding<int32_t>(narrow, "sitofp");
    if (device.info().hasF64) {
      checkExtension<double>(narrow);
      checkRounding<double>(narrow, "truncf");
    }
  }

  /// Every value, times another that is far from it in the list.
  template <typename Bits>
  void checkProduct(const Narrow<Bits> &narrow) {
    std::vector<Bits> x = narrow.everyValue();
    std::vector<Bits> y = x;
    for (Bits &bits : y)
      bits = static_cast<Bits>(bits * 40503U + 77);
    std::vector<Bits> results = map<Bits>("%r = arith.mulf %x, %y : !T",
                                          narrow.type, narrow.type, x, y);
    for (Bits bits : x)
      ASSERT_PRED2(same, narrow.value(results[bits]),
                   narrow.round(narrow.value(bits) * narrow.value(y[bits])))
          << nameOf(narrow.type) << " with bits " << int{bits};
  }
};

TEST_P(Casts, F16) { check(kF16); }
TEST_P(Casts, Bf16) { check(kBf16); }
TEST_P(Casts, E4m3Saturates) { check(kE4m3); }
TEST_P(Casts, E5m2) { check(kE5m2); }

TEST_P(Casts, WideIntegersRoundOnce) {
  checkRounding<int64_t>(kBf16, "sitofp");
  checkRounding<uint64_t>(kBf16, "uitofp");
  checkRounding<uint32_t>(kBf16, "uitofp");
}

TEST_P(Casts, BetweenNarrowTypes) {
  std::vector<uint16_t> x = kF16.everyValue();
  std::vector<uint8_t> results = map<uint8_t>("%r = arith.truncf %x : !T to !R",
                                              kF16.type, kE4m3.type, x, x);
  for (uint16_t bits : x)
    ASSERT_PRED2(same, kE4m3.value(results[bits]),
                 kE4m3.round(kF16.value(bits)));
}

TEST_P(Casts, ArithmeticRoundsToItsOwnType) {
  checkProduct(kF16);
  checkProduct(kE4m3);
  checkProduct(kE5m2);
  // Small products of bf16 are subnormal in f32 too.
  if (isIeee())
    checkProduct(kBf16);
}

HETERO_MATH_SUITE(Casts);

} // namespace
} // namespace hetero::test
