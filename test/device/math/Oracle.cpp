#include "test/device/math/Oracle.h"

#include <bit>
#include <cmath>
#include <iomanip>
#include <map>
#include <sstream>
#include <stdexcept>

namespace hetero::test {
namespace {

__extension__ using Whole = __int128;
__extension__ using UnsignedWhole = unsigned __int128;

/// A sample, read in each way that an op might.
struct Operands {
  Operands(const OpCase &use, const Sample &sample) : use(use), bits(sample) {
    for (std::size_t i = 0; i < use.operands.size(); ++i)
      if (use.operands[i].isFloat())
        reals[i] = use.operands[i].decode(sample[i]);
      else
        signeds[i] = use.operands[i].toSigned(sample[i]);
  }

  [[nodiscard]] int width() const { return use.operands[0].width; }
  [[nodiscard]] bool isSecond() const { return use.variant == "#1"; }
  /// A zero divisor counts as 1.
  [[nodiscard]] Whole signedDivisor() const { return sy != 0 ? sy : 1; }
  [[nodiscard]] Whole divisor() const { return uy != 0 ? uy : 1; }
  [[nodiscard]] int count() const { return std::min<Bits>(uy, width()); }

  const OpCase &use;
  Sample bits;
  std::array<Exact, 3> reals{};
  std::array<Whole, 3> signeds{};
  const Exact &x = reals[0], &y = reals[1], &z = reals[2];
  const Whole &sx = signeds[0], &sy = signeds[1];
  const Bits &ux = bits[0], &uy = bits[1];
};

Exact maximum(Exact x, Exact y) {
  if (std::isnan(x) || std::isnan(y))
    return NAN;
  return x > y || (x == y && std::signbit(y)) ? x : y;
}

Exact minimum(Exact x, Exact y) { return -maximum(-x, -y); }

Whole floorDivide(Whole x, Whole y) { return (x - (((x % y) + y) % y)) / y; }

/// By `eq`, `ne`, `lt`, `le`, `gt` or `ge`, at the end of `predicate`.
template <typename T>
bool compare(std::string_view predicate, T x, T y) {
  if (predicate.ends_with("eq") || predicate.ends_with("ne"))
    return (x == y) == predicate.ends_with("eq");
  if (x == y)
    return predicate.ends_with('e');
  return (x < y) == (predicate[1] == 'l');
}

bool compareReals(const Operands &o) {
  const std::string &predicate = o.use.variant;
  if (predicate == "true" || predicate == "false")
    return predicate == "true";
  if (std::isunordered(o.x, o.y))
    return predicate[0] == 'u';
  if (predicate == "ord" || predicate == "uno")
    return predicate == "ord";
  return compare(predicate, o.x, o.y);
}

Whole saturate(const Operands &o, bool isSigned) {
  Exact end = std::ldexp(1.0L, o.use.result.width - (isSigned ? 1 : 0));
  return std::isnan(o.x) ? 0
                         : static_cast<Whole>(
                               std::clamp(o.x, isSigned ? -end : 0, end - 1));
}

#define REAL(name, value)                                                      \
  {name, [](const Operands &o) -> Exact { return value; }}
#define WHOLE(name, value)                                                     \
  {name, [](const Operands &o) -> Whole { return value; }}
#define LIBRARY(name) REAL("math." #name, std::name(o.x))

const std::map<std::string_view, Exact (*)(const Operands &)> kReals = {
    REAL("arith.constant", o.use.result.largest()),
    REAL("arith.select", o.ux != 0 ? o.y : o.z),
    REAL("arith.addf", o.x + o.y),
    REAL("arith.subf", o.x - o.y),
    REAL("arith.mulf", (o.x * o.y)),
    REAL("arith.divf", o.x / o.y),
    REAL("arith.negf", -o.x),
    REAL("arith.maximumf", maximum(o.x, o.y)),
    REAL("arith.minimumf", minimum(o.x, o.y)),
    REAL("arith.maxnumf", std::fmax(o.x, o.y)),
    REAL("arith.minnumf", std::fmin(o.x, o.y)),
    REAL("arith.extf", o.x),
    REAL("arith.truncf", o.use.result.round(o.x, o.use.variant)),
    REAL("arith.sitofp", o.use.result.round(o.sx)),
    REAL("arith.uitofp", o.use.result.round(o.ux)),
    REAL("arith.bitcast", o.use.result.decode(o.ux)),
    REAL("math.fma", std::fma(o.x, o.y, o.z)),
    REAL("math.clampf", minimum(maximum(o.x, o.y), o.z)),
    REAL("math.absf", std::abs(o.x)),
    REAL("math.copysign", std::copysign(o.x, o.y)),
    REAL("math.roundeven", std::rint(o.x)),
    REAL("math.rsqrt", 1 / std::sqrt(o.x)),
    REAL("math.powf", std::pow(o.x, o.y)),
    REAL("math.fpowi", std::pow(o.sy % 2 == 0 ? std::fabs(o.x) : o.x,
                                static_cast<Exact>(o.sy))),
    REAL("math.atan2", std::atan2(o.x, o.y)),
    REAL("math.sincos", o.isSecond() ? std::cos(o.x) : std::sin(o.x)),
    // clang-format off
    LIBRARY(floor), LIBRARY(ceil), LIBRARY(trunc), LIBRARY(round),
    LIBRARY(sqrt), LIBRARY(cbrt), LIBRARY(erf), LIBRARY(erfc),
    LIBRARY(exp), LIBRARY(exp2), LIBRARY(expm1),
    LIBRARY(log), LIBRARY(log2), LIBRARY(log10), LIBRARY(log1p),
    LIBRARY(sin), LIBRARY(cos), LIBRARY(tan),
    LIBRARY(asin), LIBRARY(acos), LIBRARY(atan),
    LIBRARY(sinh), LIBRARY(cosh), LIBRARY(tanh),
    LIBRARY(asinh), LIBRARY(acosh), LIBRARY(atanh),
    // clang-format on
};

const std::map<std::string_view, Whole (*)(const Operands &)> kWholes = {
    WHOLE("arith.constant", Whole{1} << (o.use.result.width - 1)),
    WHOLE("arith.select", o.ux != 0 ? o.bits[1] : o.bits[2]),
    WHOLE("arith.addi", o.sx + o.sy),
    WHOLE("arith.subi", o.sx - o.sy),
    WHOLE("arith.muli", (o.sx * o.sy)),
    WHOLE("arith.addui_extended",
          (Whole{o.ux} + o.uy) >> (o.isSecond() ? o.width() : 0)),
    WHOLE("arith.mulsi_extended",
          (o.sx * o.sy) >> (o.isSecond() ? o.width() : 0)),
    WHOLE("arith.mului_extended",
          (UnsignedWhole{o.ux} * o.uy) >> (o.isSecond() ? o.width() : 0)),
    WHOLE("arith.divsi", o.sx / o.signedDivisor()),
    WHOLE("arith.divui", o.ux / o.divisor()),
    WHOLE("arith.ceildivsi", -floorDivide(-o.sx, o.signedDivisor())),
    WHOLE("arith.ceildivui", -floorDivide(-Whole{o.ux}, o.divisor())),
    WHOLE("arith.floordivsi", floorDivide(o.sx, o.signedDivisor())),
    WHOLE("arith.remsi", o.sx % o.signedDivisor()),
    WHOLE("arith.remui", o.ux % o.divisor()),
    WHOLE("arith.andi", (o.ux & o.uy)),
    WHOLE("arith.ori", o.ux | o.uy),
    WHOLE("arith.xori", o.ux ^ o.uy),
    WHOLE("arith.shli", UnsignedWhole{o.ux} << o.count()),
    WHOLE("arith.shrsi", o.sx >> o.count()),
    WHOLE("arith.shrui", Whole{o.ux} >> o.count()),
    WHOLE("arith.maxsi", std::max(o.sx, o.sy)),
    WHOLE("arith.maxui", std::max(o.ux, o.uy)),
    WHOLE("arith.minsi", std::min(o.sx, o.sy)),
    WHOLE("arith.minui", std::min(o.ux, o.uy)),
    WHOLE("arith.cmpi", o.use.variant[0] == 'u'
                            ? compare(o.use.variant, o.ux, o.uy)
                            : compare(o.use.variant, o.sx, o.sy)),
    WHOLE("arith.cmpf", compareReals(o)),
    WHOLE("arith.fptosi", saturate(o, /*isSigned=*/true)),
    WHOLE("arith.fptoui", saturate(o, /*isSigned=*/false)),
    WHOLE("arith.extsi", o.sx),
    WHOLE("arith.extui", o.ux),
    WHOLE("arith.trunci", o.ux),
    WHOLE("arith.index_cast", o.sx),
    WHOLE("arith.index_castui", o.ux),
    WHOLE("arith.bitcast", o.ux),
    WHOLE("math.absi", std::max(o.sx, -o.sx)),
    WHOLE("math.ctlz", o.width() - std::bit_width(o.ux)),
    WHOLE("math.cttz", std::min(std::countr_zero(o.ux), o.width())),
    WHOLE("math.ctpop", std::popcount(o.ux)),
    WHOLE("math.isnan", std::isnan(o.x)),
    WHOLE("math.isinf", std::isinf(o.x)),
    WHOLE("math.isfinite", std::isfinite(o.x)),
    WHOLE("math.isnormal",
          std::isfinite(o.x) &&
              std::abs(o.x) >= o.use.operands[0].smallestNormal()),
};

#undef LIBRARY
#undef WHOLE
#undef REAL

double boundFor(const OpCase &use, Standard standard) {
  // A cast's expected value has been rounded already.
  if (!use.result.isFloat() || use.op->ulps == 0 ||
      use.operands[0] != use.result)
    return 0;
  // The oracle rounds too, in its own last place.
  constexpr double kOracle = 0.001;
  double ulps = use.op->ulps;
  if (standard.isNvidia && use.result != kDouble && use.op->nvidiaUlps != 0)
    ulps = use.op->nvidiaUlps;
  ulps += standard.isIeee ? 0 : 5;
  if (use.result.width >= 32)
    return ulps + kOracle;
  return 0.5 + std::ldexp(ulps, use.result.fractionBits - kSingle.fractionBits);
}

bool touchesSingleSubnormal(const Operands &o, Exact exact) {
  return std::ranges::any_of(std::array{o.x, o.y, o.z, exact}, [](Exact x) {
    return x != 0 && std::abs(x) < kSingle.smallestNormal();
  });
}

std::string describe(const Scalar &type, Bits bits) {
  std::ostringstream text;
  if (type.isFloat())
    text << std::setprecision(17) << type.decode(bits);
  else
    text << type.toSigned(bits);
  return text.str();
}

} // namespace

std::vector<Expected> expectationsFor(const OpCase &use,
                                      const std::vector<Sample> &samples) {
  auto real = kReals.find(use.op->name);
  auto whole = kWholes.find(use.op->name);
  if (use.result.isFloat() ? real == kReals.end() : whole == kWholes.end())
    throw std::runtime_error("the oracle lacks " + std::string(use.op->name));
  std::vector<Expected> all;
  all.reserve(samples.size());
  for (const Sample &sample : samples) {
    Operands operands(use, sample);
    if (use.result.isFloat())
      all.push_back({.real = real->second(operands)});
    else
      all.push_back({.bits = use.result.wrap(whole->second(operands))});
  }
  return all;
}

Verdict judge(const OpCase &use, const std::vector<Sample> &samples,
              const Bits *results, Standard standard) {
  std::vector<Expected> expected = expectationsFor(use, samples);
  bool takesEitherZero = use.op->name.ends_with("numf");
  Verdict verdict;
  std::size_t worst = 0;
  for (std::size_t i = 0; i < samples.size(); ++i) {
    if (!standard.isIeee &&
        touchesSingleSubnormal({use, samples[i]}, expected[i].real))
      continue;
    double ulps = results[i] == expected[i].bits ? 0 : INFINITY;
    if (use.result.isFloat()) {
      Exact result = use.result.decode(results[i]);
      ulps = takesEitherZero && result == expected[i].real
                 ? 0
                 : use.result.ulpsBetween(result, expected[i].real);
    }
    if (ulps > verdict.worstUlps) {
      verdict.worstUlps = ulps;
      worst = i;
    }
  }
  if (verdict.worstUlps <= boundFor(use, standard))
    return verdict;
  Bits wanted = use.result.isFloat() ? use.result.encode(expected[worst].real)
                                     : expected[worst].bits;
  verdict.fault = use.text + " of " + describe(use, samples[worst]) + " is " +
                  describe(use.result, results[worst]) + ", not " +
                  describe(use.result, wanted) + ": " +
                  std::to_string(verdict.worstUlps) + " ulp off";
  return verdict;
}

std::string describe(const OpCase &use, const Sample &sample) {
  std::string text;
  for (std::size_t i = 0; i < use.operands.size(); ++i)
    text += (i == 0 ? "(" : ", ") + describe(use.operands[i], sample[i]);
  return text + ")";
}

} // namespace hetero::test
