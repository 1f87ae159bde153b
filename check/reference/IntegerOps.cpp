// The ops that give an integer.
//
// Integers are exact until one is made from a float whose bounds lie on both
// sides of a step, as when a result is quantised.

#include "check/reference/Intervals.h"

#include <cstring>
#include <map>

namespace hetero::reference {

namespace {

/// Holds the product of any two operands.
__extension__ using Wide = __int128;
__extension__ using UnsignedWide = unsigned __int128;
using IntegerFormula = Wide (*)(Wide x, Wide y, int bits);

enum class Sign : std::uint8_t { Signed, Unsigned };
/// Whether the ends of the operands' intervals give the ends of the result's.
enum class Monotonicity : std::uint8_t { Monotonic, Irregular };

constexpr Integer kTrue = {-1, -1};
constexpr Integer kFalse = {0, 0};
constexpr Integer kUndecided = {-1, 0};

} // namespace

static Integer wrap(Wide low, Wide high, int bits) {
  Integer x = {signExtend(static_cast<std::uint64_t>(low), bits),
               signExtend(static_cast<std::uint64_t>(high), bits)};
  return Wide{x.high} - x.low == high - low ? x : anyInteger(bits);
}

static Interval<Wide> read(const StepCall &call, int operand, std::int64_t i,
                           Sign sign) {
  Integer x = call.integer(operand)[i];
  if (sign == Sign::Signed)
    return {x.low, x.high};
  Interval<std::uint64_t> positive = asUnsigned(x, call.step.operandType.bits);
  return {positive.low, positive.high};
}

static Integer apply(IntegerFormula f, Interval<Wide> x, Interval<Wide> y,
                     int bits, Monotonicity shape) {
  Wide first = f(x.low, y.low, bits);
  if (x.isExact() && y.isExact())
    return wrap(first, first, bits);
  // On one bit, the ends are all the values that there are.
  if (shape == Monotonicity::Irregular && bits > 1)
    return anyInteger(bits);
  Interval<Wide> range = {first, first};
  for (Wide corner : {f(x.low, y.high, bits), f(x.high, y.low, bits),
                      f(x.high, y.high, bits)})
    range = {std::min(range.low, corner), std::max(range.high, corner)};
  return wrap(range.low, range.high, bits);
}

/// A function of one operand gets it twice.
static Operation lift(Sign sign, Monotonicity shape, IntegerFormula f) {
  return [=](const StepCall &call) {
    int last = static_cast<int>(call.step.operands.size()) - 1;
    for (std::int64_t i = 0; i < call.count; ++i)
      call.result.integers.set(i, apply(f, read(call, 0, i, sign),
                                        read(call, last, i, sign),
                                        call.step.type.bits, shape));
  };
}

static Wide same(Wide x, Wide, int) { return x; }
static Wide times(Wide x, Wide y, int) { return x * y; }
static Wide larger(Wide x, Wide y, int) { return std::max(x, y); }
static Wide smaller(Wide x, Wide y, int) { return std::min(x, y); }

/// Hetero divides by 1 in place of 0.
static Wide quotient(Wide x, Wide y, int) { return y == 0 ? x : x / y; }
static Wide rest(Wide x, Wide y, int) { return y == 0 ? 0 : x % y; }

static Wide quotientDown(Wide x, Wide y, int) {
  return y == 0 ? x : (x / y) - (x % y != 0 && (x < 0) != (y < 0));
}

static Wide quotientUp(Wide x, Wide y, int) {
  return y == 0 ? x : (x / y) + (x % y != 0 && (x < 0) == (y < 0));
}

/// The count is unsigned, and one of the width or more moves every bit out.
static Wide shiftLeft(Wide x, Wide y, int bits) {
  return y < 0 || y >= bits ? 0 : x << y;
}

static Wide shiftRight(Wide x, Wide y, int bits) {
  return x >> (y < 0 || y >= bits ? bits : y);
}

/// A shift is monotonic in the number, but not in the count.
static Operation shift(Sign sign, IntegerFormula f) {
  return [=](const StepCall &call) {
    for (std::int64_t i = 0; i < call.count; ++i) {
      Interval<Wide> count = read(call, 1, i, sign);
      int bits = call.step.type.bits;
      bool isPlain = count.isExact() || (count.low >= 0 && count.high < bits);
      call.result.integers.set(i, isPlain
                                      ? apply(f, read(call, 0, i, sign), count,
                                              bits, Monotonicity::Monotonic)
                                      : anyInteger(bits));
    }
  };
}

static Wide plus(Wide x, Wide y, int) { return x + y; }

/// Two unsigned 64-bit factors overflow `Wide`, but not its unsigned kin.
static Wide highHalf(Wide x, Wide y, int bits) {
  return static_cast<Wide>(
      (static_cast<UnsignedWide>(x) * static_cast<UnsignedWide>(y)) >> bits);
}

static void carries(const StepCall &call) {
  Wide end = Wide{1} << call.step.operandType.bits;
  for (std::int64_t i = 0; i < call.count; ++i) {
    Interval<Wide> x = read(call, 0, i, Sign::Unsigned);
    Interval<Wide> y = read(call, 1, i, Sign::Unsigned);
    call.result.integers.set(
        i, {x.high + y.high >= end ? -1 : 0, x.low + y.low >= end ? -1 : 0});
  }
}

/// Compares by `eq`, `ne`, `lt`, `le`, `gt` or `ge`.
template <typename T>
static Integer compare(std::string_view relation, Interval<T> x,
                       Interval<T> y) {
  auto holds = [&](int order) {
    if (order == 0)
      return relation[1] != 't' && relation != "ne";
    return relation == "ne" || relation[0] == (order < 0 ? 'l' : 'g');
  };
  bool mayHold = false;
  bool mayFail = false;
  for (auto [possible, order] :
       {std::pair(x.low < y.high, -1), std::pair(x.high > y.low, 1),
        std::pair(x.low <= y.high && y.low <= x.high, 0)})
    (holds(order) ? mayHold : mayFail) |= possible;
  return {mayHold ? -1 : 0, mayFail ? 0 : -1};
}

static void compareIntegers(const StepCall &call) {
  std::string_view name = call.step.predicate;
  Sign sign = name[0] == 'u' ? Sign::Unsigned : Sign::Signed;
  for (std::int64_t i = 0; i < call.count; ++i)
    call.result.integers.set(i, compare(name.substr(name.size() - 2),
                                        read(call, 0, i, sign),
                                        read(call, 1, i, sign)));
}

static Integer compareReals(std::string_view name, Real x, Real y) {
  if (name == "true" || name == "false")
    return name == "true" ? kTrue : kFalse;
  if (isAnything(x) || isAnything(y))
    return kUndecided;
  if (std::isnan(x.low) || std::isnan(y.low))
    return name[0] == 'u' ? kTrue : kFalse;
  if (name == "ord" || name == "uno")
    return name == "ord" ? kTrue : kFalse;
  return compare(name.substr(1), x, y);
}

/// Lifts a function of one float's interval.
static Operation ofReal(Integer (*f)(const Step &, Real)) {
  return [f](const StepCall &call) {
    for (std::int64_t i = 0; i < call.count; ++i) {
      Real x = call.real(0)[i];
      call.result.integers.set(
          i, isAnything(x) ? anyInteger(call.step.type.bits) : f(call.step, x));
    }
  };
}

/// Saturates, and NaN gives 0.
static Integer truncate(const Step &step, Real x) {
  int bits = step.type.bits;
  Wide least = step.op == "arith.fptoui" ? 0 : anyInteger(bits).low;
  auto convert = [&](double value) {
    auto whole = static_cast<Wide>(
        std::isnan(value) ? 0 : std::clamp(value, -0x1p65, 0x1p65));
    return std::clamp(whole, least, least + (Wide{1} << bits) - 1);
  };
  return wrap(convert(x.low), convert(x.high), bits);
}

static Integer toBits(const Step &step, Real x) {
  if (!x.isExact())
    return anyInteger(step.type.bits);
  std::int64_t value = 0;
  withFormat(step.operandType.element, [&](auto format) {
    auto bits = format.encode(x.low);
    std::memcpy(&value, &bits, sizeof(bits));
  });
  return wrap(value, value, step.type.bits);
}

static Integer classify(const Step &step, Real x) {
  auto test = [&](double value) {
    if (step.op == "math.isnormal")
      return std::isfinite(value) &&
             std::fabs(value) >= minNormalOf(step.operandType.element);
    if (step.op == "math.isfinite")
      return std::isfinite(value);
    return step.op == "math.isnan" ? std::isnan(value) : std::isinf(value);
  };
  bool atLow = test(x.low);
  if (atLow != test(x.high) || (x.holds(0) && atLow != test(0)))
    return kUndecided;
  return atLow ? kTrue : kFalse;
}

static std::map<std::string, Operation> makeOperations() {
  using enum Sign;
  using enum Monotonicity;
  using Bits = std::uint64_t;
  return {
      {"arith.constant",
       [](const StepCall &call) {
         call.result.integers.low.fill(call.step.integer);
         call.result.integers.high.fill(call.step.integer);
       }},
      {"arith.select",
       [](const StepCall &call) {
         for (std::int64_t i = 0; i < call.count; ++i)
           call.result.integers.set(i, select(call.integer(0)[i],
                                              call.integer(1)[i],
                                              call.integer(2)[i]));
       }},
      {"arith.cmpi", compareIntegers},
      {"arith.cmpf",
       [](const StepCall &call) {
         for (std::int64_t i = 0; i < call.count; ++i)
           call.result.integers.set(i, compareReals(call.step.predicate,
                                                    call.real(0)[i],
                                                    call.real(1)[i]));
       }},
      {"arith.fptosi", ofReal(truncate)},
      {"arith.fptoui", ofReal(truncate)},
      {"arith.bitcast", ofReal(toBits)},
      {"math.isnan", ofReal(classify)},
      {"math.isinf", ofReal(classify)},
      {"math.isfinite", ofReal(classify)},
      {"math.isnormal", ofReal(classify)},
      {"arith.extsi", lift(Signed, Monotonic, same)},
      {"arith.trunci", lift(Signed, Monotonic, same)},
      {"arith.index_cast", lift(Signed, Monotonic, same)},
      {"arith.extui", lift(Unsigned, Monotonic, same)},
      {"arith.index_castui", lift(Unsigned, Monotonic, same)},
      {"arith.addi", lift(Signed, Monotonic, plus)},
      {"arith.addui_extended", lift(Signed, Monotonic, plus)},
      {"arith.addui_extended#1", carries},
      {"arith.mulsi_extended", lift(Signed, Monotonic, times)},
      {"arith.mulsi_extended#1", lift(Signed, Irregular, highHalf)},
      {"arith.mului_extended", lift(Signed, Monotonic, times)},
      {"arith.mului_extended#1", lift(Unsigned, Irregular, highHalf)},
      {"arith.subi", lift(Signed, Monotonic,
                          [](Wide x, Wide y, int) -> Wide { return x - y; })},
      {"arith.muli", lift(Signed, Monotonic, times)},
      {kScaleOp, lift(Signed, Monotonic, times)},
      {"arith.maxsi", lift(Signed, Monotonic, larger)},
      {"arith.maxui", lift(Unsigned, Monotonic, larger)},
      {"arith.minsi", lift(Signed, Monotonic, smaller)},
      {"arith.minui", lift(Unsigned, Monotonic, smaller)},
      {"arith.shli", shift(Signed, shiftLeft)},
      {"arith.shrsi", shift(Signed, shiftRight)},
      {"arith.shrui", shift(Unsigned, shiftRight)},
      {"arith.divui", lift(Unsigned, Monotonic, quotient)},
      {"arith.ceildivui", lift(Unsigned, Monotonic, quotientUp)},
      {"arith.divsi", lift(Signed, Irregular, quotient)},
      {"arith.ceildivsi", lift(Signed, Irregular, quotientUp)},
      {"arith.floordivsi", lift(Signed, Irregular, quotientDown)},
      {"arith.remsi", lift(Signed, Irregular, rest)},
      {"arith.remui", lift(Unsigned, Irregular, rest)},
      {"arith.andi", lift(Signed, Irregular,
                          [](Wide x, Wide y, int) -> Wide { return x & y; })},
      {"arith.ori", lift(Signed, Irregular,
                         [](Wide x, Wide y, int) -> Wide { return x | y; })},
      {"arith.xori", lift(Signed, Irregular,
                          [](Wide x, Wide y, int) -> Wide { return x ^ y; })},
      {"math.absi",
       lift(Signed, Irregular,
            [](Wide x, Wide, int) -> Wide { return std::max(x, -x); })},
      {"math.ctpop", lift(Unsigned, Irregular,
                          [](Wide x, Wide, int) -> Wide {
                            return std::popcount(static_cast<Bits>(x));
                          })},
      {"math.ctlz", lift(Unsigned, Irregular,
                         [](Wide x, Wide, int bits) -> Wide {
                           return std::countl_zero(static_cast<Bits>(x)) - 64 +
                                  bits;
                         })},
      {"math.cttz", lift(Unsigned, Irregular,
                         [](Wide x, Wide, int bits) -> Wide {
                           return std::min(
                               bits, std::countr_zero(static_cast<Bits>(x)));
                         })},
  };
}

Operation findIntegerOperation(const Step &step) {
  static const std::map<std::string, Operation> operations = makeOperations();
  auto found = operations.find(step.op);
  return found == operations.end() ? nullptr : found->second;
}

} // namespace hetero::reference
