// The ops that give a float.
//
// Arithmetic widens its result by one rounding, and does not round it, since a
// device may fuse a multiplication with an addition. Casts do round: that is
// what keeps the bounds of a bf16 result to one value, or two.

#include "check/reference/Functions.h"
#include "check/reference/Intervals.h"
#include "check/reference/Vectorized.h"

#include <map>
#include <numbers>

namespace hetero::reference {

void widen(IntervalRun<double> &run, std::int64_t count, double relative,
           double absolute) {
  auto slack = [=](double x) {
    return std::fabs(x) < kInfinity ? (relative * std::fabs(x)) + absolute : 0;
  };
  vectorized([&] {
    for (std::int64_t i = 0; i < count; ++i) {
      Real x = run[i];
      Real wide = {x.low - slack(x.low), x.high + slack(x.high)};
      // No rounding changes a sign, and sqrt and log depend on that.
      run.set(i, {x.low >= 0 ? std::max(wide.low, 0.0) : wide.low,
                  x.high <= 0 ? std::min(wide.high, 0.0) : wide.high});
    }
  });
}

namespace {

/// How far an op may be from its true value, in roundings of f32 or f64.
struct Accuracy {
  double relative = 0;
  double absolute = 0;
};

constexpr Accuracy kRounded = {1};
/// OpenCL allows division 2.5 units in the last place, and square roots 3.
constexpr Accuracy kDivision = {6};
/// More than any entry of dialects/hetero/ScalarOps.h.
constexpr Accuracy kFunction = {16};
/// GELU's `1 + tanh(x)` may be computed as a whole.
constexpr Accuracy kTanh = {16, 16};

using Unary = double (*)(double);
using Binary = double (*)(double, double);

} // namespace

static void roundRun(const StepCall &call) {
  withFormat(call.step.type.element, [&](auto format) {
    IntervalRun<double> &run = call.result.reals;
    vectorized([&] {
      for (std::int64_t i = 0; i < call.count; ++i)
        run.set(i, isAnything(run[i]) ? kAnyReal
                                      : Real{format.round(run.low[i]),
                                             format.round(run.high[i])});
    });
  });
}

/// Narrow types are computed in f32 and then rounded.
static ElementType widened(ElementType type) {
  return type == ElementType::F64 ? type : ElementType::F32;
}

/// Results may be flushed to zero below the normal range of f32 or f64.
static void addError(const StepCall &call, Accuracy accuracy) {
  ElementType type = call.step.type.element;
  ElementType wide = widened(type);
  // In f64, this interpreter's own error is as large as the device's.
  double unit = roundoffOf(wide) * (wide == ElementType::F64 ? 3 : 1);
  double narrowing = type == wide ? 0 : roundoffOf(type);
  widen(call.result.reals, call.count, (accuracy.relative * unit) + narrowing,
        (accuracy.absolute * unit) + minNormalOf(wide) +
            (narrowing * minNormalOf(type)));
  // Values of the type inside the interval stay inside. This finds overflow.
  roundRun(call);
}

/// The range of a function that is monotonic between `x` and `y`.
static Real between(double x, double y) {
  if (std::isnan(x) != std::isnan(y))
    return kAnyReal;
  return {std::min(x, y), std::max(x, y)};
}

/// The range of a function that is monotonic in each operand.
template <typename Function>
static Real corners(Function f, Real x, Real y) {
  return hull(between(f(x.low, y.low), f(x.low, y.high)),
              between(f(x.high, y.low), f(x.high, y.high)));
}

static Real absolute(Real x) {
  Real ends = between(std::fabs(x.low), std::fabs(x.high));
  return {x.holds(0) ? 0 : ends.low, ends.high};
}

static Real add(Real x, Real y) {
  return between(x.low + y.low, x.high + y.high);
}

static Real negate(Real x) { return {-x.high, -x.low}; }

static Real multiply(Real x, Real y) {
  return corners(std::multiplies<>(), x, y);
}

static Real power(Real x, Real y) {
  Binary pow = std::pow;
  if (x.low < 0 && !y.isExact())
    return kAnyReal;
  if (x.low < 0 && x.high >= 0)
    return hull(corners(pow, {x.low, -0.0}, y), corners(pow, {0, x.high}, y));
  return corners(pow, x, y);
}

static Real angle(Real y, Real x) {
  bool crossesCut = y.holds(0) && x.low <= 0 && !(x.isExact() && y.isExact());
  return crossesCut ? Real{-std::numbers::pi, std::numbers::pi}
                    : corners<Binary>(std::atan2, y, x);
}

static double maximum(double x, double y) {
  return std::isnan(y) ? y : std::max(x, y);
}

static double minimum(double x, double y) {
  return std::isnan(y) ? y : std::min(x, y);
}

/// Lifts a function of intervals to runs. Without an accuracy it is exact.
template <typename Function>
static Operation lift(Function f, std::optional<Accuracy> accuracy = {}) {
  return [=](const StepCall &call) {
    auto apply = [&](const auto &...runs) {
      for (std::int64_t i = 0; i < call.count; ++i)
        call.result.reals.set(i, (isAnything(runs[i]) || ...) ? kAnyReal
                                                              : f(runs[i]...));
    };
    if constexpr (std::is_invocable_v<Function, Real>)
      apply(call.real(0));
    else if constexpr (std::is_invocable_v<Function, Real, Real>)
      apply(call.real(0), call.real(1));
    else
      apply(call.real(0), call.real(1), call.real(2));
    if (accuracy)
      addError(call, *accuracy);
  };
}

/// As a template argument, the function is inlined into the loop.
template <auto Function>
static Operation binary(std::optional<Accuracy> accuracy = {}) {
  return lift([](Real x, Real y) { return Function(x, y); }, accuracy);
}

static Operation monotonic(Unary f, std::optional<Accuracy> accuracy = {}) {
  return lift([f](Real x) { return between(f(x.low), f(x.high)); }, accuracy);
}

static Operation extremum(Binary f) {
  return lift([f](Real x, Real y) {
    return between(f(x.low, y.low), f(x.high, y.high));
  });
}

/// The slope of sin and cos is at most 1.
static Operation wave(Unary f) {
  return lift(
      [f](Real x) {
        double reach = x.isExact() ? 0 : x.high - x.low;
        return Real{f(x.low) - reach, f(x.low) + reach};
      },
      kFunction);
}

/// An activation falls to its least value near `bottom`, and rises after it.
/// Its exponential magnifies rounding errors, so the argument is blurred, as in
/// `exponential`. Its gate may be flushed to zero.
static Operation activation(Unary f, double bottom) {
  return [=](const StepCall &call) {
    ElementType type = call.step.type.element;
    double slack = 8 * roundoffOf(type);
    auto range = [=](Real x) {
      double low = x.low * (1 - std::copysign(slack, x.low));
      double high = x.high * (1 + std::copysign(slack, x.high));
      double least = f(std::clamp(bottom, low, high));
      return hull(between(f(low), f(high)), {least, least});
    };
    lift(range, kFunction)(call);
    widen(call.result.reals, call.count, 0, 1024 * minNormalOf(type));
  };
}

/// A fast division multiplies by the reciprocal, which may be flushed to zero.
static void quotient(const StepCall &call) {
  double huge = 1 / minNormalOf(widened(call.step.type.element));
  auto divide = [huge](Real x, Real y) {
    if (y.holds(0) && !y.isExact())
      return kAnyReal;
    Real ends = corners(std::divides<>(), x, y);
    return absolute(y).high > huge && !std::isnan(ends.low) ? hull(ends, {0, 0})
                                                            : ends;
  };
  lift(divide, kDivision)(call);
}

/// A fast exponential rounds its argument once more, as it changes the base.
static void exponential(const StepCall &call) {
  double slack = 4 * roundoffOf(widened(call.step.type.element));
  auto exp = [slack](Real x) {
    return Real{std::exp(x.low * (1 - std::copysign(slack, x.low))),
                std::exp(x.high * (1 + std::copysign(slack, x.high)))};
  };
  lift(exp, kFunction)(call);
}

static Real tangent(Real x) {
  Real ends = {std::tan(x.low), std::tan(x.high)};
  return ends.low > ends.high || x.high - x.low > 1 ? kAnyReal : ends;
}

static void cast(const StepCall &call) {
  call.result.reals = call.real(0);
  if (!call.step.predicate.empty()) {
    Rounding mode = roundingNamed(call.step.predicate);
    lift([&](Real x) {
      return Real{roundTo(call.step.type.element, x.low, mode),
                  roundTo(call.step.type.element, x.high, mode)};
    })(call);
  }
  roundRun(call);
}

static void fromInteger(const StepCall &call) {
  auto convert = [isDouble = call.step.type.bits == 64](auto x) {
    return Real{toReal(x.low, isDouble), toReal(x.high, isDouble)};
  };
  bool isUnsigned = call.step.op == "arith.uitofp";
  for (std::int64_t i = 0; i < call.count; ++i) {
    Integer x = call.integer(0)[i];
    call.result.reals.set(
        i, isUnsigned ? convert(asUnsigned(x, call.step.operandType.bits))
                      : convert(x));
  }
  roundRun(call);
}

static void fromBits(const StepCall &call) {
  withFormat(call.step.type.element, [&]<typename Format>(Format) {
    for (std::int64_t i = 0; i < call.count; ++i) {
      Integer x = call.integer(0)[i];
      typename Format::Bits bits;
      std::copy_n(reinterpret_cast<const char *>(&x.low), sizeof(bits),
                  reinterpret_cast<char *>(&bits));
      double value = Format::decode(bits);
      call.result.reals.set(i, x.isExact() ? Real{value, value} : kAnyReal);
    }
  });
}

/// The product is not rounded, so it neither overflows nor loses what is left
/// when `z` cancels it.
static Real multiplyAdd(Real x, Real y, Real z) {
  auto isFinite = [](Real r) {
    return std::isfinite(r.low) && std::isfinite(r.high);
  };
  if (!isFinite(x) || !isFinite(y) || std::isnan(z.low))
    return add(multiply(x, y), z);
  Real result = {kInfinity, -kInfinity};
  for (double a : {x.low, x.high})
    for (double b : {y.low, y.high})
      result = {std::min(result.low, std::fma(a, b, z.low)),
                std::max(result.high, std::fma(a, b, z.high))};
  return result;
}

static void scale(const StepCall &call) {
  if (call.real(0)[0].isExact() && call.real(0).low[0] == 0)
    call.result.reals = call.real(0);
  else
    binary<multiply>(kRounded)(call);
}

static void powerByInteger(const StepCall &call) {
  for (std::int64_t i = 0; i < call.count; ++i) {
    Real x = call.real(0)[i];
    Integer n = call.integer(1)[i];
    Real range =
        power(x, {static_cast<double>(n.low), static_cast<double>(n.high)});
    if (x.isExact() && n.isExact())
      range.low = range.high = integerPower(x.low, n.low);
    call.result.reals.set(i, range);
  }
  addError(call, kFunction);
}

static std::map<std::string, Operation> makeOperations() {
  return {
      {"arith.constant",
       [](const StepCall &call) {
         call.result.reals.low.fill(call.step.real);
         call.result.reals.high.fill(call.step.real);
       }},
      {"arith.select",
       [](const StepCall &call) {
         for (std::int64_t i = 0; i < call.count; ++i)
           call.result.reals.set(
               i, select(call.integer(0)[i], call.real(1)[i], call.real(2)[i]));
       }},
      {kScaleOp, scale},
      {kSiluOp, activation(silu, -1.278464542761074)},
      {kGeluOp, activation(gelu, -0.752461422071016)},
      {kGeluErfOp, activation(geluErf, -0.751791524693564)},
      {"arith.extf", cast},
      {"arith.truncf", cast},
      {"arith.sitofp", fromInteger},
      {"arith.uitofp", fromInteger},
      {"arith.bitcast", fromBits},
      {"arith.negf", lift(negate)},
      {"arith.addf", binary<add>(kRounded)},
      {"arith.subf",
       lift([](Real x, Real y) { return add(x, negate(y)); }, kRounded)},
      {"arith.mulf", binary<multiply>(kRounded)},
      {"arith.divf", quotient},
      {"arith.maximumf", extremum(maximum)},
      {"arith.minimumf", extremum(minimum)},
      {"arith.maxnumf", extremum(std::fmax)},
      {"arith.minnumf", extremum(std::fmin)},
      {"math.absf", lift(absolute)},
      {"math.copysign", lift([](Real x, Real y) {
         return corners<Binary>(std::copysign, absolute(x), y);
       })},
      {"math.clampf", lift([](Real x, Real low, Real high) {
         return corners(minimum, corners(maximum, x, low), high);
       })},
      {"math.fma", lift(multiplyAdd, kRounded)},
      {"math.ceil", monotonic(std::ceil)},
      {"math.floor", monotonic(std::floor)},
      {"math.round", monotonic(std::round)},
      {"math.roundeven", monotonic(std::nearbyint)},
      {"math.trunc", monotonic(std::trunc)},
      {"math.sqrt", monotonic(std::sqrt, kDivision)},
      {"math.rsqrt",
       monotonic([](double x) { return 1 / std::sqrt(x); }, kFunction)},
      {"math.exp", exponential},
      {"math.log", monotonic(std::log, kFunction)},
      {"math.tanh", monotonic(std::tanh, kTanh)},
      {"math.erf", monotonic(std::erf, kFunction)},
      {"math.powf", binary<power>(kFunction)},
      {"math.fpowi", powerByInteger},
      {"math.cbrt", monotonic(std::cbrt, kFunction)},
      {"math.exp2", monotonic(std::exp2, kFunction)},
      {"math.expm1", monotonic(std::expm1, kFunction)},
      {"math.log2", monotonic(std::log2, kFunction)},
      {"math.log10", monotonic(std::log10, kFunction)},
      {"math.log1p", monotonic(std::log1p, kFunction)},
      {"math.erfc", monotonic(std::erfc, kFunction)},
      {"math.sinh", monotonic(std::sinh, kFunction)},
      {"math.cosh", lift(
                        [](Real x) {
                          Real size = absolute(x);
                          return Real{std::cosh(size.low),
                                      std::cosh(size.high)};
                        },
                        kFunction)},
      {"math.asinh", monotonic(std::asinh, kFunction)},
      {"math.acosh", monotonic(std::acosh, kFunction)},
      {"math.atanh", monotonic(std::atanh, kFunction)},
      {"math.sin", wave(std::sin)},
      {"math.cos", wave(std::cos)},
      {"math.sincos", wave(std::sin)},
      {"math.sincos#1", wave(std::cos)},
      {"math.tan", lift(tangent, kFunction)},
      {"math.asin", monotonic(std::asin, kFunction)},
      {"math.acos", monotonic(std::acos, kFunction)},
      {"math.atan", monotonic(std::atan, kFunction)},
      {"math.atan2", binary<angle>(kFunction)},
  };
}

Operation findRealOperation(const Step &step) {
  static const std::map<std::string, Operation> operations = makeOperations();
  auto found = operations.find(step.op);
  return found == operations.end() ? nullptr : found->second;
}

} // namespace hetero::reference
