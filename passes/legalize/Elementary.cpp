#include "passes/legalize/Elementary.h"

#include "passes/legalize/Pair.h"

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

/// erfc(x) * exp(x^2) * (x + k) in (x - k) / (x + k), for x from 0 to where
/// erfc underflows. In f32, k is 2 and the end is 11; in f64, they are 3
/// and 28.
constexpr double kScaledErfc32[] = {
    6.73049058e-05, 4.56321511e-05, -0.000587706004, -0.000828975242,
    0.00305958398,  0.0064741092,   -0.021504993,    -0.0364414516,
    0.279471707,    -0.687160713,   1.02158271};
constexpr double kScaledErfc64[] = {
    -1.6131849000325598e-09, -6.384304468234438e-09,  2.4829562265305744e-09,
    4.8813017932609656e-08,  4.009259410305053e-08,   -2.3318719338409497e-07,
    -4.0247942021736004e-07, 9.995012088631186e-07,   2.76233565354979e-06,
    -4.74978324582527e-06,   -1.7469493531903413e-05, 3.0398391001005668e-05,
    0.00010756124911146757,  -0.0002767778983471239,  -0.000548309659577885,
    0.003034062007973329,    -0.0012124166297047625,  -0.026827234624950198,
    0.11952776128738794,     -0.3104672619005527,     0.5902283571041004,
    -0.8833944531698837,     1.0740069070883398};

constexpr WideNumber kLn2{ln2, 2.3190468138462996e-17};
constexpr WideNumber kLog2E{log2e, 2.0355273740931033e-17};
constexpr WideNumber kLog10E{std::numbers::log10e, 1.098319650216765e-17};
constexpr WideNumber kTwoThirds{2.0 / 3, 3.700743415417188e-17};

/// Beyond this, 1 + x is x in both types, and x * x is still finite.
constexpr double kHuge = 0x1p60;

/// 1 / power! for every `step`th power from `last` down to `first`.
SmallVector<double> taylorSeries(int first, int last, int step = 1) {
  SmallVector<double> series;
  for (int power = last; power >= first; power -= step)
    series.push_back(1 / factorial(power));
  return series;
}

/// x = n * ln(2) + r, with an integer n, and r no larger than ln(2) / 2.
struct Octaves {
  Number n, r;

  static Octaves of(const Number &x) {
    // Adding this rounds to an integer, and leaves it in the low bits.
    Number rounder = x.like(std::ldexp(1.5, x.fractionBits()));
    Number shifted = fma(x, log2e, rounder);
    Number n = shifted - rounder;
    WideNumber step = kLn2.splitFor(x);
    return {shifted.bits() - rounder.bits(),
            fma(n, -step.low, cancellingFma(n, -step.high, x))};
  }
};

/// 2^exponent in the type of `x`, where that is a normal number.
Number powerOfTwo(const Number &exponent, const Number &x) {
  return ((exponent + x.bias()) << x.fractionBits()).as(x.element());
}

/// exp(x + tail) * 2^scale, as 2^(n + scale) * exp(r).
Number portableExp(const Number &argument,
                   const std::optional<Number> &tail = std::nullopt,
                   int scale = 0) {
  // Beyond this the result is zero or infinity. A NaN passes.
  double limit = (argument.bias() + argument.fractionBits() + 3) * ln2;
  Number outside = abs(argument) > limit;
  Number x = argument.unless(outside, copysign(argument.like(limit), argument));
  auto [n, r] = Octaves::of(x);
  if (tail)
    r = r + tail->unless(outside, 0);
  if (scale != 0)
    n = n + scale;

  // 2^n itself may be out of range when the result is not, so scale twice.
  Number half = n >> 1;
  Number series = polynomial(r, taylorSeries(0, x.isSingle() ? 7 : 13));
  Number partly = series * powerOfTwo(half, x);
  return partly * powerOfTwo(n - half, x);
}

/// log(x) for a finite positive x, with the ten spare bits that `pow` needs.
/// With x = 2^k * m and s = (m - 1) / (m + 1), it is
/// k * ln(2) + 2s + 2s^3 / 3 + 2s^5 / 5 + ...
Pair wideLog(const Number &argument) {
  int fraction = argument.fractionBits();
  Number subnormal = argument < std::ldexp(1.0, 1 - argument.bias());
  Number x = argument.unless(subnormal, argument * std::ldexp(1.0, fraction));
  // This k puts m between sqrt(1/2) and sqrt(2).
  Number exponent =
      (x.bits() - x.like(std::numbers::sqrt2 / 2).bits()) >> fraction;
  Number m = (x.bits() - (exponent << fraction)).as(x.element());
  Number k = exponent.to<arith::TruncIOp>(x.builder().getI32Type())
                 .to<arith::SIToFPOp>(x.element());
  k = k.unless(subnormal, k - fraction);

  Number above = m - 1;
  Pair below = Pair::sum(m, m.like(1));
  Number inverse = m.like(1) / below.high;
  Number quotient = above * inverse;
  Number rest =
      fma(-quotient, below.low, cancellingFma(-quotient, below.high, above));
  Pair s{quotient, rest * inverse};
  Pair square = s * s;

  SmallVector<double> series;
  for (int power = x.isSingle() ? 13 : 25; power >= 5; power -= 2)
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

/// log(1 + x), or with `doubles`, log(2 * (1 + x)).
Number logOnePlus(const Number &x,
                  const std::optional<Number> &doubles = std::nullopt) {
  Pair sum = Pair::sum(x, x.like(1));
  // The logarithm of high + low is log(high) + log(1 + share). The errors in
  // the second term count only where high is about 1. A device may flush a
  // tiny share or its parts, and the error would then be far too large.
  Number share = sum.low / sum.high;
  Number shareError =
      cancellingFma(-share, sum.high, sum.low).unless(abs(share) < 0x1p-60, 0);
  Pair logarithm =
      wideLog(sum.high) + Pair{share, fma(share * -0.5, share, shareError)};
  Number result = logarithm.rounded();
  if (doubles)
    result = result.unless(*doubles, logarithm.high + (logarithm.low + ln2));
  return withLogLimits(result, sum.high);
}

/// |x|^y, for a y that is neither 0 nor, where |x| is 1, infinite.
Number powerOfSize(const Number &x, const Pair &y) {
  Number base = abs(x);
  Pair logarithm = wideLog(base);
  logarithm.high = withLogLimits(logarithm.high, base);
  Pair exponent = logarithm * y;
  return portableExp(exponent.high, exponent.low);
}

// The special function unit is good to 2 ulp in `ex2` and 1 in `rcp`. Their
// `ftz` forms are one instruction each, and flush subnormals.
Number hardwareExp2(const Number &x) {
  return callIntrinsic("llvm.nvvm.ex2.approx.ftz", x.element(), x);
}
Number hardwareReciprocal(const Number &x) {
  return callIntrinsic("llvm.nvvm.rcp.approx.ftz.f", x.element(), x);
}

/// Where erfc has underflowed, and its tables end.
double erfcLimit(const Number &x) { return x.isSingle() ? 11 : 28; }

/// erfc(a) * exp(a^2), for `a` from 0 to `erfcLimit`.
Number scaledErfc(const Number &a, bool inHardware) {
  Number sum = a + (a.isSingle() ? 2 : 3);
  Number inverse = inHardware ? hardwareReciprocal(sum) : a.like(1) / sum;
  // This is (a - k) / (a + k), in a form that is accurate near a = 0.
  Number t = fma(a + a, inverse, -1);
  return inverse * polynomial(t, a.isSingle()
                                     ? ArrayRef<double>(kScaledErfc32)
                                     : ArrayRef<double>(kScaledErfc64));
}

} // namespace

Number Elementary::exp(const Number &x) const {
  if (!usesHardware(x.value().getType()))
    return portableExp(x);
  // exp(x) = 2^t * exp(r), where r is what rounding t lost: so little that
  // exp(r) is 1 + r. The clamp matters only where 2^t is zero or infinity.
  Number t = x * log2e;
  WideNumber step = kLn2.splitFor(x);
  Number r = fma(t, -step.low, fma(t, -step.high, x));
  Number factor =
      (r + 1).apply<arith::MaxNumFOp>(0.5).apply<arith::MinNumFOp>(2);
  return callIntrinsic("llvm.nvvm.ex2.approx", x.element(), t) * factor;
}

Number Elementary::exp2(const Number &x) {
  Pair exponent = Pair::of(x) * Pair::of(kLn2, x);
  return portableExp(exponent.high, exponent.low);
}

Number Elementary::quickExp2(const Number &x) const {
  if (usesHardware(x.value().getType()))
    return hardwareExp2(x);
  if (!x.isSingle())
    return exp2(x);
  // The exponents at these two ends are those of 0 and of infinity.
  int least = -x.bias(), most = x.bias() + 1;
  Number t = x.unless(x < least, least);
  t = t.unless(t > most, most);
  Number rounder = x.like(std::ldexp(1.5, x.fractionBits()));
  Number shifted = t + rounder;
  SmallVector<double> series;
  for (int n = 6; n >= 0; --n)
    series.push_back(std::pow(ln2, n) / factorial(n));
  return polynomial(t - (shifted - rounder), series) *
         powerOfTwo(shifted.bits() - rounder.bits(), x);
}

Number Elementary::expm1(const Number &argument) {
  // Below the one bound the result is -1, and above the other infinity.
  double least = -(argument.fractionBits() + 3) * ln2;
  double most = (argument.bias() + 1.25) * ln2;
  Number x =
      argument.unless(argument < least, least).unless(argument > most, most);
  auto [n, r] = Octaves::of(x);
  Number series =
      fma(r * r, polynomial(r, taylorSeries(2, x.isSingle() ? 8 : 14)), r);
  // 2^n * series + (2^n - 1), in halves because 2^n may overflow.
  Number half = powerOfTwo(n - 1, x);
  return (fma(half, series, half - 0.5) * 2).unless(abs(x) < 1 / kHuge, x);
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

Number Elementary::log1p(const Number &x) {
  return logOnePlus(x).unless(x.equals(0), x);
}

Number Elementary::pow(const Number &x, const Number &y) {
  Number result = powerOfSize(x, Pair::of(y));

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

Number Elementary::powInteger(const Number &x, const Number &n) {
  // One float would round a large n. Two hold it exactly, up to where every
  // power but those of 1 and -1 is zero or infinity.
  int64_t lowBits = n.width() == 64 ? 0x7ff : 0xff;
  auto part = [&](int64_t mask) {
    return (n & mask).to<arith::SIToFPOp>(x.element());
  };
  Pair y = n.width() <= 16 ? Pair::of(n.to<arith::SIToFPOp>(x.element()))
                           : Pair::sum(part(~lowBits), part(lowBits));
  Number size = powerOfSize(x, y).unless(n.equals(0), 1);
  return size.unless((n & 1).differs(0), copysign(size, x));
}

Number Elementary::cbrt(const Number &x) {
  // Scaling keeps subnormals out of the first guess and of the last residual.
  Number tiny = abs(x) < 1 / kHuge;
  Number a = abs(x.unless(tiny, x * 0x1p90));
  // The bits of a float are about its logarithm, so this is within 6%.
  int64_t one = int64_t{x.bias()} << x.fractionBits();
  Number y = (a.bits().apply<arith::DivUIOp>(3) + one / 3 * 2).as(x.element());
  // Each of Newton's steps squares the error.
  for (int step = 0; step < (x.isSingle() ? 2 : 3); ++step)
    y = fma(a / (y * y) - y, 1.0 / 3, y);
  // The last has an exact residual, so that the root of a cube is exact.
  Pair square = Pair::product(y, y);
  // It is halved, since a product that is not fused may overflow.
  Number half = y * 0.5;
  Number residual =
      fma(-square.low, half, cancellingFma(-square.high, half, a * 0.5));
  y = y + residual / (square.high * 1.5);
  return x.unless((a > 0) & (a < kInfinity),
                  copysign(y.unless(tiny, y * 0x1p-30), x));
}

Number Elementary::sinh(const Number &x) {
  Number a = abs(x);
  Number square = a * a;
  Number series =
      polynomial(square, taylorSeries(3, x.isSingle() ? 11 : 19, /*step=*/2));
  // exp(a) overflows a little before its half does.
  Number half = portableExp(a, std::nullopt, /*scale=*/-1);
  Number large = half - a.like(0.25) / half;
  return copysign(large.unless(a < 1, fma(a * square, series, a)), x);
}

Number Elementary::cosh(const Number &x) {
  Number half = portableExp(abs(x), std::nullopt, /*scale=*/-1);
  return half + x.like(0.25) / half;
}

Number Elementary::asinh(const Number &x) {
  // log(a + sqrt(a^2 + 1)), with the 1 that would swamp a small `a` taken out.
  Number a = abs(x);
  Number huge = a > kHuge;
  Number excess = fma(a, a / (sqrt(fma(a, a, 1)) + 1), a);
  return copysign(logOnePlus(excess.unless(huge, a), huge), x);
}

Number Elementary::acosh(const Number &x) {
  // log(x + sqrt(x^2 - 1)), likewise.
  Number huge = x > kHuge;
  Number above = x - 1;
  Number excess = above + sqrt(fma(above, above, above + above));
  return logOnePlus(excess.unless(huge, x), huge).unless(x < 1, kNan);
}

Number Elementary::atanh(const Number &x) {
  // log((1 + a) / (1 - a)) / 2, where the quotient less 1 is 2a + 2a^2 / (1 -
  // a).
  Number a = abs(x);
  Number twice = a + a;
  Number excess = fma(twice, a / (a.like(1) - a), twice);
  return copysign(logOnePlus(excess) * 0.5, x).unless(a > 1, kNan);
}

Number Elementary::tanh(const Number &x) const {
  Number a = abs(x);
  Number square = a * a;
  Number series = polynomial(square, x.isSingle() ? ArrayRef<double>(kTanh32)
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
  Number series = polynomial(a * a, x.isSingle() ? ArrayRef<double>(kErf32)
                                                 : ArrayRef<double>(kErf64));
  double limit = x.isSingle() ? 4 : 6;
  Number b = a.unless(a > limit, limit);
  Number complement = [&] {
    if (!x.isSingle())
      return portableExp(-(b * b)) * polynomial((b - 3) / (b + 3), kErfc64);
    Number exponent = polynomial(b - 1, kErfc32);
    return usesHardware(x.value().getType()) ? hardwareExp2(exponent)
                                             : portableExp(exponent * ln2);
  }();
  return copysign((a.like(1) - complement).unless(a < 1, fma(a, series, a)), x);
}

Number Elementary::erfc(const Number &x) {
  Number a = abs(x).unless(abs(x) > erfcLimit(x), erfcLimit(x));
  // exp would magnify the rounding error of the square.
  Pair exponent = Pair::product(-a, a);
  Number tail = portableExp(exponent.high, exponent.low) *
                scaledErfc(a, /*inHardware=*/false);
  return tail.unless(x < 0, x.like(2) - tail).unless(x.equals(0), 1);
}

Number Elementary::activate(ActivationMatch::Kind kind, const Number &x) const {
  if (kind == ActivationMatch::Kind::Silu)
    return silu(x);
  return kind == ActivationMatch::Kind::Gelu ? gelu(x) : geluErf(x);
}

/// Each activation is x times a gate that is 0 at -inf, where the product would
/// be NaN. A NaN may be lost here, since it also comes through the gate.
Number Elementary::withoutMinusInfinity(const Number &x) const {
  return nvidia ? x.apply<arith::MaxNumFOp>(-kHuge)
                : x.unless(x < -kHuge, -kHuge);
}

Number Elementary::silu(const Number &x) const {
  Number factor = withoutMinusInfinity(x);
  return usesHardware(x.value().getType()) ? logistic(factor, -x)
                                           : factor / (portableExp(-x) + 1);
}

Number Elementary::gelu(const Number &x) const {
  // (1 + tanh(u)) / 2 is 1 / (1 + exp(-2u)), which does not cancel.
  bool inHardware = usesHardware(x.value().getType());
  double scale = inHardware ? -2 * log2e : -2;
  Number exponent = x * fma(x * x, scale * ActivationMatch::kCubic,
                            scale * ActivationMatch::kLinear);
  Number factor = withoutMinusInfinity(x);
  return inHardware ? factor * hardwareReciprocal(hardwareExp2(exponent) + 1)
                    : factor / (portableExp(exponent) + 1);
}

Number Elementary::geluErf(const Number &x) const {
  // The gate is erfc(|x| / sqrt(2)) / 2 for a negative x, and else 1 less that.
  bool inHardware = usesHardware(x.value().getType());
  Number a = abs(x) * ActivationMatch::kErfScale;
  a = nvidia ? a.apply<arith::MinNumFOp>(erfcLimit(x))
             : a.unless(a > erfcLimit(x), erfcLimit(x));
  Number halfBell = inHardware
                        ? hardwareExp2(fma(x * x, -log2e / 2, -1))
                        : portableExp(x * x * -0.5, std::nullopt, /*scale=*/-1);
  Number tail = halfBell * scaledErfc(a, inHardware);
  return withoutMinusInfinity(x) * (x.like(1) - tail).unless(x < 0, tail);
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
