#include "passes/legalize/Elementary.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"

#include <cmath>
#include <limits>
#include <numbers>

using namespace mlir;

namespace hetero::passes {
namespace {

using std::numbers::ln2;
using std::numbers::log2e;
constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

// Each table is the Chebyshev interpolant of the function named, on the
// interval named, with the highest power first.

/// (tanh(x) / x - 1) / x^2 in x^2, for x up to kTanhSplit.
constexpr double kTanhSplit = 0.625;
constexpr double kTanh32[] = {-0.00609671418, 0.0209971797, -0.0538509078,
                              0.133327693, -0.333333284};
constexpr double kTanh64[] = {
    6.485163482793113e-06,  -3.12011014257974e-05, 9.257116129556769e-05,
    -0.0002375906496055562, 0.0005896606577757043, -0.0014557754120478055,
    0.0035921217511549622,  -0.008863235103240878, 0.021869488519008305,
    -0.05396825396789699,   0.13333333333333042,   -0.3333333333333333};

/// erf(x) / x - 1 in x^2, for x up to 1.
constexpr double kErf32[] = {7.87587487e-05, -0.00080168643, 0.00518908724,
                             -0.0268542115,  0.112835944,    -0.37612626,
                             0.128379166};
constexpr double kErf64[] = {
    5.957176147748911e-11,   -1.1372848856791674e-09, 1.4659775274047436e-08,
    -1.6350312701054695e-07, 1.6461000484121368e-06,  -1.4925595266831182e-05,
    0.0001205533111164271,   -0.000854832698083379,   0.0052239776248180145,
    -0.026866170645076792,   0.11283791670954879,     -0.3761263890318375,
    0.1283791670955126};

/// log2(erfc(x)) in x - 1, for x from 1 to 4, where erf rounds to 1.
constexpr double kErfc32[] = {2.36191022e-06, -4.75524284e-05, 0.000462008029,
                              -0.0029637299,  0.0145392036,    -0.0599811152,
                              -1.21634305,    -3.8072257,      -2.66841674};
/// erfc(x) * exp(x^2) in (x - 3) / (x + 3), for x from 1 to 6, likewise.
constexpr double kErfc64[] = {
    -2.0355575642200858e-07, -2.6915157592850126e-07, 1.2459620847174093e-06,
    2.1124428949403864e-06,  -7.977696579644072e-06,  -1.2859347351455289e-05,
    6.405657794051666e-05,   4.525520140579536e-05,   -0.0005970619531815352,
    0.0007077464435611972,   0.004269136333077869,    -0.024392499318790735,
    0.07166583719797331,     -0.15011593650077582,    0.24560380171233093,
    -0.3262335600430372,     0.17900115118138996};

/// A constant to twice the precision of f64.
struct Wide {
  double high, low;
};
constexpr Wide kLn2{ln2, 2.3190468138462996e-17};
constexpr Wide kLog2E{log2e, 2.0355273740931033e-17};
constexpr Wide kLog10E{std::numbers::log10e, 1.098319650216765e-17};
constexpr Wide kTwoThirds{2.0 / 3, 3.700743415417188e-17};

bool isSingle(const Number &x) { return x.width() == 32; }
int fractionBits(const Number &x) {
  return static_cast<int>(APFloat::semanticsPrecision(x.semantics())) - 1;
}
int bias(const Number &x) {
  return APFloat::semanticsMaxExponent(x.semantics());
}

/// `constant` as two numbers that the type of `x` holds exactly.
Wide split(Wide constant, const Number &x) {
  if (!isSingle(x))
    return constant;
  double high = static_cast<float>(constant.high);
  return {high, constant.high - high};
}

/// The unevaluated sum of two floats, which has twice their precision.
struct Pair {
  Number high, low;

  static Pair of(const Number &x) { return {x, x.like(0)}; }
  static Pair of(Wide constant, const Number &like) {
    Wide parts = split(constant, like);
    return {like.like(parts.high), like.like(parts.low)};
  }

  /// Knuth's sum, which recovers its own rounding error.
  Pair operator+(const Pair &other) const {
    Number sum = high + other.high;
    Number taken = sum - high;
    Number error = (high - (sum - taken)) + (other.high - taken);
    return {sum, error + (low + other.low)};
  }
  Pair operator*(const Pair &other) const {
    Number product = high * other.high;
    Number error = fma(high, other.high, -product);
    return {product, fma(high, other.low, fma(low, other.high, error))};
  }
  Number rounded() const { return high + low; }
};

/// exp(x + tail) = 2^n * exp(r), with r no larger than ln(2) / 2.
Number portableExp(const Number &argument,
                   const std::optional<Number> &tail = std::nullopt) {
  // Beyond this the result is zero or infinity. A NaN passes.
  double limit = (bias(argument) + fractionBits(argument) + 3) * ln2;
  Number outside = abs(argument) > limit;
  Number x = argument.unless(outside, copysign(argument.like(limit), argument));

  // Adding this rounds to an integer, and leaves it in the low bits.
  Number rounder = x.like(std::ldexp(1.5, fractionBits(x)));
  Number shifted = fma(x, log2e, rounder);
  Number n = shifted - rounder;
  Wide step = split(kLn2, x);
  Number r = fma(n, -step.low, fma(n, -step.high, x));
  if (tail)
    r = r + tail->unless(outside, 0);

  SmallVector<double> taylor = {1};
  for (int power = 1; power <= (isSingle(x) ? 7 : 13); ++power)
    taylor.insert(taylor.begin(), taylor.front() / power);

  // 2^n itself may be out of range when the result is not, so scale twice.
  auto power = [&](const Number &exponent) {
    return ((exponent + bias(x)) << fractionBits(x)).as(x.element());
  };
  Number exponent = shifted.bits() - rounder.bits();
  Number half = exponent >> 1;
  return polynomial(r, taylor) * power(half) * power(exponent - half);
}

/// log(x) for a finite positive x, with the ten spare bits that `pow` needs.
/// With x = 2^k * m and s = (m - 1) / (m + 1), it is
/// k * ln(2) + 2s + 2s^3 / 3 + 2s^5 / 5 + ...
Pair wideLog(const Number &argument) {
  int fraction = fractionBits(argument);
  Number subnormal = argument < std::ldexp(1.0, 1 - bias(argument));
  Number x = argument.unless(subnormal, argument * std::ldexp(1.0, fraction));
  // This k puts m between sqrt(1/2) and sqrt(2).
  Number exponent =
      (x.bits() - x.like(std::numbers::sqrt2 / 2).bits()) >> fraction;
  Number m = (x.bits() - (exponent << fraction)).as(x.element());
  Number k = exponent.to<arith::TruncIOp>(x.builder().getI32Type())
                 .to<arith::SIToFPOp>(x.element());
  k = k.unless(subnormal, k - fraction);

  Number above = m - 1;
  Pair below = Pair::of(m) + Pair::of(m.like(1));
  Number inverse = m.like(1) / below.high;
  Number quotient = above * inverse;
  Number rest = fma(-quotient, below.low, fma(-quotient, below.high, above));
  Pair s{quotient, rest * inverse};
  Pair square = s * s;

  SmallVector<double> series;
  for (int power = isSingle(x) ? 13 : 25; power >= 5; power -= 2)
    series.push_back(2.0 / power);
  Pair factor = Pair::of(kTwoThirds, x) +
                Pair::of(square.high * polynomial(square.high, series));
  Pair twice{s.high * 2, s.low * 2};
  return Pair::of(k) * Pair::of(kLn2, x) + (twice + s * square * factor);
}

/// Mends a logarithm of `x` where x is not finite and positive.
Number withLogLimits(const Number &logarithm, const Number &x) {
  Number special = x.unless(x < 0, kNan).unless(x.equals(0), -kInfinity);
  return special.unless((x > 0) & (x < kInfinity), logarithm);
}

// The special function unit is good to 2 ulp in `ex2` and 1 in `rcp`. Their
// `ftz` forms are one instruction each, and flush subnormals.
Number hardwareExp2(const Number &x) {
  return callIntrinsic("llvm.nvvm.ex2.approx.ftz", x.element(), x);
}
Number hardwareReciprocal(const Number &x) {
  return callIntrinsic("llvm.nvvm.rcp.approx.ftz.f", x.element(), x);
}

} // namespace

Number Elementary::exp(const Number &x) const {
  if (!usesHardware(x.value().getType()))
    return portableExp(x);
  // exp(x) = 2^t * exp(r), where r is what rounding t lost: so little that
  // exp(r) is 1 + r. The clamp matters only where 2^t is zero or infinity.
  Number t = x * log2e;
  Wide step = split(kLn2, x);
  Number r = fma(t, -step.low, fma(t, -step.high, x));
  Number factor =
      (r + 1).apply<arith::MaxNumFOp>(0.5).apply<arith::MinNumFOp>(2);
  return callIntrinsic("llvm.nvvm.ex2.approx", x.element(), t) * factor;
}

Number Elementary::exp2(const Number &x) {
  Pair exponent = Pair::of(x) * Pair::of(kLn2, x);
  return portableExp(exponent.high, exponent.low);
}

Number Elementary::log(const Number &x) {
  return withLogLimits(wideLog(x).rounded(), x);
}

Number Elementary::log2(const Number &x) {
  return withLogLimits((wideLog(x) * Pair::of(kLog2E, x)).rounded(), x);
}

Number Elementary::log10(const Number &x) {
  return withLogLimits((wideLog(x) * Pair::of(kLog10E, x)).rounded(), x);
}

Number Elementary::pow(const Number &x, const Number &y) {
  Number base = abs(x);
  Pair logarithm = wideLog(base);
  logarithm.high = withLogLimits(logarithm.high, base);
  Pair exponent = logarithm * Pair::of(y);
  Number result = portableExp(exponent.high, exponent.low);

  // The special cases are those of C's `pow`.
  auto isFraction = [](const Number &value) {
    return value.apply<math::TruncOp>().differs(value);
  };
  Number odd = y.apply<math::TruncOp>().equals(y) & isFraction(y * 0.5);
  Number one =
      x.equals(1) | y.equals(0) | (x.equals(-1) & abs(y).equals(kInfinity));
  return result.unless(odd, copysign(result, x))
      .unless((x < 0) & (x > -kInfinity) & isFraction(y), kNan)
      .unless(one, 1);
}

Number Elementary::tanh(const Number &x) const {
  Number a = abs(x);
  Number square = a * a;
  Number series = polynomial(square, isSingle(x) ? ArrayRef<double>(kTanh32)
                                                 : ArrayRef<double>(kTanh64));
  Number small = fma(a * square, series, a);
  // 1 - 2 / (exp(2a) + 1), which would cancel near zero.
  Number share = usesHardware(x.value().getType())
                     ? hardwareReciprocal(hardwareExp2(a * (2 * log2e)) + 1)
                     : a.like(1) / (portableExp(a * 2) + 1);
  return copysign(fma(share, -2, 1).unless(a < kTanhSplit, small), x);
}

Number Elementary::erf(const Number &x) const {
  Number a = abs(x);
  Number series = polynomial(a * a, isSingle(x) ? ArrayRef<double>(kErf32)
                                                : ArrayRef<double>(kErf64));
  double limit = isSingle(x) ? 4 : 6;
  Number b = a.unless(a > limit, limit);
  Number complement = [&] {
    if (!isSingle(x))
      return portableExp(-(b * b)) * polynomial((b - 3) / (b + 3), kErfc64);
    Number exponent = polynomial(b - 1, kErfc32);
    return usesHardware(x.value().getType()) ? hardwareExp2(exponent)
                                             : portableExp(exponent * ln2);
  }();
  return copysign((a.like(1) - complement).unless(a < 1, fma(a, series, a)), x);
}

Number Elementary::logistic(const Number &a, const Number &y) {
  // Both sides are quartered, or the reciprocal of the largest divisors would
  // be subnormal, and flushed.
  Number divisor = fma(hardwareExp2(y * log2e), 0.25, 0.25);
  return a * 0.25 * hardwareReciprocal(divisor);
}

Number Elementary::onePlusTanh(const Number &x) {
  // 2 / (1 + exp(-2x)), which also avoids the cancellation for negative x.
  return hardwareReciprocal(fma(hardwareExp2(x * (-2 * log2e)), 0.5, 0.5));
}

} // namespace hetero::passes
