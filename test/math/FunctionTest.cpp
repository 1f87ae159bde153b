// The accuracy that docs/numerics.md promises, against the C library's `long
// double` functions.

#include "test/math/MathTest.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <random>

namespace hetero::test {
namespace {

using Exact = long double;
constexpr int kSamples = 20000;

struct Function {
  std::string body;
  Exact (*exact)(Exact, Exact);
  double ulps;
};

/// Where functions change their method, overflow or have no value.
template <typename T>
std::vector<T> specialValues() {
  using Limits = std::numeric_limits<T>;
  std::vector<T> values;
  for (T value : std::initializer_list<T>{0,
                                          0.5,
                                          0.625,
                                          1,
                                          1.5,
                                          2,
                                          2.5,
                                          3,
                                          4,
                                          6,
                                          10,
                                          88.75,
                                          103,
                                          709.75,
                                          745,
                                          1 / Limits::epsilon(),
                                          Limits::denorm_min(),
                                          Limits::min(),
                                          Limits::max(),
                                          Limits::infinity(),
                                          Limits::quiet_NaN()})
    for (T near : {std::nextafter(value, T{0}), value,
                   std::nextafter(value, Limits::infinity())})
      values.insert(values.end(), {near, -near});
  return values;
}

template <typename T>
struct Samples {
  Samples() {
    std::vector<T> special = specialValues<T>();
    for (T first : special)
      for (T second : special)
        add(first, second);
    // NOLINTNEXTLINE(bugprone-random-generator-seed): failures must repeat.
    std::mt19937_64 random(1);
    auto within = [&](T limit) {
      return std::uniform_real_distribution<T>(-limit, limit)(random);
    };
    using Bits = std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>;
    T range = std::log(std::numeric_limits<T>::max()) * T{1.2};
    for (int index = 0; index < kSamples; ++index) {
      add(std::bit_cast<T>(static_cast<Bits>(random())), within(2));
      add(within(range), std::round(within(20)));
      add(within(7), within(20));
      // The hardest case for `pow`: a base near 1 and a result far from it.
      T base = 1 + within(0.5);
      add(base, within(range) / std::log(base));
    }
  }

  void add(T first, T second) {
    x.push_back(first);
    y.push_back(second);
  }

  std::vector<T> x, y;
};

/// The distance in units of the last place; infinite if a NaN, an infinity or
/// the sign of a zero is wrong.
template <typename T>
double ulpsBetween(T result, Exact exact) {
  using Limits = std::numeric_limits<T>;
  constexpr double kWrong = std::numeric_limits<double>::infinity();
  if (std::isnan(exact) || std::isnan(result))
    return std::isnan(exact) && std::isnan(result) ? 0 : kWrong;
  if (std::signbit(result) != std::signbit(exact))
    return kWrong;
  if (result == static_cast<T>(exact) && (std::isinf(result) || exact == 0))
    return 0;
  // Infinity counts as the number after the largest.
  Exact top = std::ldexp(Exact{1}, Limits::max_exponent);
  Exact size = std::isinf(result) ? top : std::abs(result);
  int exponent = std::max(std::ilogb(exact), Limits::min_exponent - 1);
  return static_cast<double>(std::ldexp(std::abs(size - std::abs(exact)),
                                        Limits::digits - 1 - exponent));
}

class Functions : public MathTest {
protected:
  template <typename T>
  void checkIn(const Function &function) {
    static const Samples<T> samples;
    std::vector<T> results = map(function.body, samples.x, samples.y);
    double worst = 0;
    std::size_t where = 0;
    for (std::size_t index = 0; index < results.size(); ++index) {
      T x = samples.x[index];
      T y = samples.y[index];
      Exact exact = function.exact(x, y);
      if (!isIeee() &&
          std::ranges::any_of(
              std::array{x, y, static_cast<T>(exact)},
              [](T value) { return std::fpclassify(value) == FP_SUBNORMAL; }))
        continue;
      if (double ulps = ulpsBetween(results[index], exact); ulps > worst) {
        worst = ulps;
        where = index;
      }
    }
    RecordProperty(function.body + " " + nameOf(elementTypeOf<T>()),
                   std::to_string(worst));
    EXPECT_LE(worst, function.ulps + (isIeee() ? 0 : 5))
        << function.body << " in " << nameOf(elementTypeOf<T>()) << " gives "
        << results[where] << " at " << samples.x[where] << ", "
        << samples.y[where];
  }

  void check(const std::string &op, Exact (*exact)(Exact, Exact), double ulps) {
    Function function{"%r = " + op + " : !T", exact, ulps};
    checkIn<float>(function);
    if (device.info().hasF64)
      checkIn<double>(function);
  }
};

TEST_P(Functions, Exponentials) {
  check(
      "math.exp %x", [](Exact x, Exact) { return std::exp(x); },
      device.info().target.starts_with("sm_") ? 4 : 1.5);
  check("math.exp2 %x", [](Exact x, Exact) { return std::exp2(x); }, 1.5);
}

TEST_P(Functions, Logarithms) {
  check("math.log %x", [](Exact x, Exact) { return std::log(x); }, 1);
  check("math.log2 %x", [](Exact x, Exact) { return std::log2(x); }, 1);
  check("math.log10 %x", [](Exact x, Exact) { return std::log10(x); }, 1);
}

TEST_P(Functions, Power) {
  check("math.powf %x, %y", [](Exact x, Exact y) { return std::pow(x, y); }, 2);
}

TEST_P(Functions, IntegerPowerKeepsItsSign) {
  std::vector<float> x = {-1, -2, -0.5F};
  EXPECT_EQ(map(R"(%n = arith.constant 16777217 : i32
                   %r = math.fpowi %x, %n : f32, i32)",
                x, x),
            (std::vector<float>{-1, -INFINITY, 0}));
}

TEST_P(Functions, Sigmoids) {
  check("math.tanh %x", [](Exact x, Exact) { return std::tanh(x); }, 3);
  check("math.erf %x", [](Exact x, Exact) { return std::erf(x); }, 2);
}

// A correctly rounded result is within half a unit, but so must the reference
// be, in its own type.
constexpr double kRounded = 0.501;

TEST_P(Functions, RootsAndQuotients) {
  check("math.sqrt %x", [](Exact x, Exact) { return std::sqrt(x); }, kRounded);
  check("math.rsqrt %x", [](Exact x, Exact) { return 1 / std::sqrt(x); }, 1.5);
  check("arith.divf %x, %y", [](Exact x, Exact y) { return x / y; }, kRounded);
  check(
      "math.fma %x, %y, %x", [](Exact x, Exact y) { return std::fma(x, y, x); },
      kRounded);
}

TEST_P(Functions, RoundingIsExact) {
  check("math.absf %x", [](Exact x, Exact) { return std::abs(x); }, 0);
  check("math.floor %x", [](Exact x, Exact) { return std::floor(x); }, 0);
  check("math.ceil %x", [](Exact x, Exact) { return std::ceil(x); }, 0);
  check("math.trunc %x", [](Exact x, Exact) { return std::trunc(x); }, 0);
  check("math.round %x", [](Exact x, Exact) { return std::round(x); }, 0);
  check("math.roundeven %x", [](Exact x, Exact) { return std::rint(x); }, 0);
}

Exact maximum(Exact x, Exact y) {
  if (std::isnan(x) || std::isnan(y))
    return x + y;
  return x > y || (x == y && std::signbit(y)) ? x : y;
}

TEST_P(Functions, ExtremaKeepNanAndOrderZeros) {
  check("arith.maximumf %x, %y", maximum, 0);
  check(
      "arith.minimumf %x, %y",
      [](Exact x, Exact y) { return -maximum(-x, -y); }, 0);
}

TEST_P(Functions, ProductAndSumAreRoundedApart) {
  // The square is 1 + 2^-11 + 2^-24, whose last term only an fma would keep.
  std::vector<float> x = {1 + 0x1p-12F};
  std::vector<float> y = {-(1 + 0x1p-11F)};
  EXPECT_EQ(
      map("%p = arith.mulf %x, %x : !T\n %r = arith.addf %p, %y : !T", x, y),
      std::vector<float>{0});
}

TEST_P(Functions, Activations) {
  std::vector<float> x;
  for (int step = -1400; step <= 1400; ++step)
    x.push_back(static_cast<float>(step) * 0.0627F);
  std::vector<float> ones(x.size(), 1);
  const std::string one = "%one = arith.constant 1.0 : f32\n";
  std::vector<float> silu = map(one + R"(
      %n = arith.negf %x : f32
      %e = math.exp %n : f32
      %d = arith.addf %one, %e : f32
      %r = arith.divf %x, %d : f32)",
                                x, ones);
  std::vector<float> gate = map(one + R"(
      %t = math.tanh %x : f32
      %r = arith.addf %t, %one : f32)",
                                x, ones);
  for (std::size_t index = 0; index < x.size(); ++index) {
    Exact at = x[index];
    ASSERT_LE(ulpsBetween(silu[index], at / (1 + std::exp(-at))),
              6 + 1.5 * std::max<Exact>(-at, 0))
        << at;
    ASSERT_LE(std::abs(gate[index] - (1 + std::tanh(at))), 0x1p-21) << at;
  }
}

TEST_P(Functions, UpstreamExpansionsRun) {
  std::vector<float> x = {0.125F, 0.5F, 0.875F};
  const std::pair<std::string, float (*)(float)> functions[] = {
      {"sin", sinf},   {"cos", cosf},     {"atan", atanf},   {"sinh", sinhf},
      {"cbrt", cbrtf}, {"log1p", log1pf}, {"expm1", expm1f}, {"erfc", erfcf}};
  for (const auto &[name, exact] : functions) {
    std::vector<float> results = map("%r = math." + name + " %x : f32", x, x);
    for (std::size_t index = 0; index < x.size(); ++index)
      EXPECT_NEAR(results[index], exact(x[index]), 1e-5) << name;
  }
}

HETERO_MATH_SUITE(Functions);

} // namespace
} // namespace hetero::test
