// sin, cos and tan first write |x| as n * pi / 2 + r, with a small r. Taking
// n * pi / 2 off in floating point works only for a small n: for 1e30 it would
// need pi to 150 bits. So this is Payne and Hanek's reduction, in integers:
//
//   1. |x| is m * 2^e, where m is the integer that its significand spells.
//   2. In x * (2 / pi), the early bits of 2 / pi add multiples of 4, which are
//      whole turns, and the late bits add next to nothing. A window of three
//      words, whose place depends on e, is all that counts. A word is as wide
//      as the float.
//   3. The top two bits of m * window are n modulo 4, and the rest is r in
//      units of pi / 2. No f32 is nearer to a multiple of pi / 2 than 2^-30,
//      and no f64 than 2^-62, so two words of the product leave enough bits.

#include "passes/legalize/Trigonometry.h"

#include "passes/legalize/Integers.h"
#include "passes/legalize/Pair.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"

#include <cmath>
#include <numbers>

using namespace mlir;

namespace hetero::passes {
namespace {

constexpr WideNumber kHalfPi{std::numbers::pi / 2, 6.123233995736766e-17};

/// The digits of 2 / pi after the point, in hexadecimal.
constexpr StringLiteral kTwoOverPi =
    "a2f9836e4e441529fc2757d1f534ddc0db6295993c439041fe5163abdebbc561"
    "b7246e3a424dd2e006492eea09d1921cfe1deb1cb129a73ee88235f52ebb4484"
    "e99c7026b45f7e413991d639835339f49c845f8bbdf9283b1ff897ffde05980f"
    "ef2f118b5a0a6d1f6d367ecf27cb09b74f463f669e5fea2d7527bac7ebe5f17b"
    "3d0739f78a5292ea6bfb5fb11f8d5d0856033046fc7b6bab";

/// The Chebyshev interpolants of (atan(x) / x - 1) / x^2 in x^2, for x up to 1,
/// with the highest power first.
constexpr double kAtan32[] = {-0.00238699732, 0.0135077714,  -0.035871539,
                              0.0625016944,   -0.0865688043, 0.110337641,
                              -0.142785687,   0.199997393,   -0.333333317};
constexpr double kAtan64[] = {
    -1.1832505417555692e-05, 0.0001368724853148122, -0.0007518472526973822,
    0.002622977891906089,    -0.006575683344151699, 0.012756172907694298,
    -0.020238706986393514,   0.027567942297344678,  -0.033750132001619734,
    0.03872640214042632,     -0.04308119655330471,  0.04752086773576656,
    -0.05261265735709454,    0.05882074956371294,   -0.06666636435777692,
    0.07692305354678655,     -0.09090908969557403,  0.11111111107234799,
    -0.14285714285648404,    0.19999999999999554,   -0.3333333333333333};

/// Step 2, for a float `x` of at least 1. The window's first bit is the one
/// that gives the last bit of m a weight of 2.
SmallVector<Number> windowFor(const Number &x) {
  constexpr int kWindowWords = 3;
  int width = static_cast<int>(x.width());
  int places = (x.bias() + 1) / width;
  Number exponent = (x.bits() >> x.fractionBits()) - x.bias();

  // With these zeros in front, the window starts at the bit `exponent`.
  unsigned zeros = x.fractionBits() + 2;
  APInt digits(4 * kTwoOverPi.size() + zeros, kTwoOverPi, /*radix=*/16);
  SmallVector<Number> words;
  for (int word = 1; word <= places + kWindowWords; ++word)
    words.push_back(exponent.like(
        digits.extractBits(width, digits.getBitWidth() - word * width)));

  // A barrel shifter, in place of a table in memory: first by whole words.
  for (int step = places / 2; step >= 1; step /= 2) {
    Number moves = (exponent & (step * width)).differs(0);
    for (int word = 0; word < step + kWindowWords; ++word)
      words[word] = words[word].unless(moves, words[word + step]);
  }
  Number left = exponent & (width - 1);
  Number right = left ^ (width - 1);
  for (int word = 0; word < kWindowWords; ++word)
    words[word] = (words[word] << left) |
                  words[word + 1].shiftedDown(1).shiftedDown(right);
  words.truncate(kWindowWords);
  return words;
}

/// The signed fraction in [-1/2, 1/2) that two words spell once their top two
/// bits are dropped. It is converted in three pieces, each of them exactly.
Pair fractionOf(const Number &high, const Number &low, Type type) {
  int width = static_cast<int>(high.width());
  int piece = 2 * width / 3;
  int rest = width - 2 - piece; // The bits of `high` in the second piece.
  int borrowed = piece - rest;  // Those of `low`.
  auto lowest = [](const Number &word, int count) {
    return word & ((int64_t{1} << count) - 1);
  };
  auto scaled = [&](const Number &bits, int exponent) {
    return bits.to<arith::SIToFPOp>(type) * std::ldexp(1.0, exponent);
  };
  Number first = scaled((high << 2) >> (width - piece), -piece);
  Number second = scaled((lowest(high, rest) << borrowed) |
                             low.shiftedDown(width - borrowed),
                         -2 * piece);
  Number third = scaled(lowest(low, width - borrowed), 2 - 2 * width);
  Pair upper = Pair::orderedSum(first, second);
  Pair all = Pair::orderedSum(upper.high, third);
  return {all.high, all.low + upper.low};
}

/// The Taylor coefficients of sin or cos, from the power `last` down to
/// `first`.
SmallVector<double> alternatingSeries(int first, int last) {
  SmallVector<double> series;
  for (int power = last; power >= first; power -= 2)
    series.push_back((power % 4 < 2 ? 1 : -1) / factorial(power));
  return series;
}

Number sineOf(const Pair &r) {
  Number square = r.high * r.high;
  Number series =
      polynomial(square, alternatingSeries(3, r.high.isSingle() ? 11 : 17));
  // The low part counts times the slope, which is about 1 - r^2 / 2.
  return r.high + fma(square, fma(r.high, series, r.low * -0.5), r.low);
}

Number cosineOf(const Pair &r) {
  Number square = r.high * r.high;
  Number series =
      polynomial(square, alternatingSeries(4, r.high.isSingle() ? 10 : 18));
  Pair leading = Pair::orderedSum(square.like(1), square * -0.5);
  return leading.high +
         fma(square * square, series, fma(-r.high, r.low, leading.low));
}

/// atan(q), for q from 0 to 1.
Number smallAtan(const Number &q) {
  Number square = q * q;
  return fma(q * square,
             polynomial(square, q.isSingle() ? ArrayRef<double>(kAtan32)
                                             : ArrayRef<double>(kAtan64)),
             q);
}

/// `quarters * pi / 2 + angle`, where `quarters` is 0, 1 or 2.
Number addQuarterTurns(const Number &angle, const Number &quarters) {
  WideNumber quarter = kHalfPi.splitFor(angle);
  return fma(quarters, quarter.high, fma(quarters, quarter.low, angle));
}

Number otherLeg(const Number &x) { return sqrt(cancellingFma(-x, x, 1)); }

} // namespace

struct Angle::Reduced {
  Number quadrant;
  Pair rest;

  static Reduced of(const Number &x) {
    Number a = abs(x);
    int64_t one = int64_t{1} << a.fractionBits();
    Number m = (a.bits() & (one - 1)) | one;
    SmallVector<Number> window = windowFor(a);

    // The top two words of m * window, modulo three words.
    auto [middle, carried] = multiplyUnsigned(m, window[1]);
    Number low = middle + multiplyUnsigned(m, window[2]).second;
    Number high = m * window[0] + carried;
    high = high.unless(low.isBelow(middle), high + 1);

    // Adding a half rounds n to nearest, as the fraction is read with a sign.
    unsigned width = a.width();
    Number n = (high + (int64_t{1} << (width - 3))) >> (width - 2);
    Pair rest = fractionOf(high, low, a.element()) * Pair::of(kHalfPi, a);
    // The series reach up to 1. The difference is NaN unless x is finite.
    Number small = a < 1;
    return {
        n.unless(small, 0),
        {(rest.high + (a - a)).unless(small, a), rest.low.unless(small, 0)}};
  }
};

Angle::Angle(const Number &x) : Angle(x, Reduced::of(x)) {}

Angle::Angle(const Number &x, const Reduced &reduced)
    : x(x), quadrant(reduced.quadrant), sine(sineOf(reduced.rest)),
      cosine(cosineOf(reduced.rest)) {}

Number Angle::sin() const {
  Number size = sine.unless((quadrant & 1).differs(0), cosine);
  return size.unless((quadrant & 2).differs(0) ^ (x.bits() < 0), -size);
}

Number Angle::cos() const {
  Number size = cosine.unless((quadrant & 1).differs(0), sine);
  return size.unless(((quadrant + 1) & 2).differs(0), -size);
}

Number Angle::tan() const { return sin() / cos(); }

Number atan2(const Number &y, const Number &x) {
  Number rise = abs(y);
  Number run = abs(x);
  Number steep = rise > run;
  // Two infinities make a diagonal, and two zeros lie along the axis.
  Number q = (rise.unless(steep, run) / run.unless(steep, rise))
                 .unless(rise.equals(run), x.like(1).unless(x.equals(0), 0));
  Number angle = smallAtan(q);
  Number backwards = x.bits() < 0;
  Number quarters = x.like(0).unless(backwards, 2).unless(steep, 1);
  return copysign(
      addQuarterTurns(angle.unless(steep ^ backwards, -angle), quarters), y);
}

Number atan(const Number &x) { return atan2(x, x.like(1)); }
Number asin(const Number &x) { return atan2(x, otherLeg(x)); }
Number acos(const Number &x) { return atan2(otherLeg(x), x); }

} // namespace hetero::passes
