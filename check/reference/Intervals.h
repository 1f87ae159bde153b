// Scalar ops in interval arithmetic, on a run of elements at a time.

#ifndef HETERO_CHECK_REFERENCE_INTERVALS_H
#define HETERO_CHECK_REFERENCE_INTERVALS_H

#include "check/reference/Formats.h"
#include "check/reference/Graph.h"

#include <array>
#include <functional>

namespace hetero::reference {

/// Long enough to hide the interpreter, short enough for the first cache.
inline constexpr std::int64_t kRunLength = 256;

template <typename T>
struct Interval {
  T low;
  T high;

  bool isExact() const { return low == high; }
  bool holds(T value) const { return low <= value && value <= high; }
};

using Real = Interval<double>;
/// Sign-extended from its width, so that `true` is -1.
using Integer = Interval<std::int64_t>;

inline constexpr Real kAnyReal = {-kInfinity, kInfinity};

inline bool isAnything(Real x) {
  return x.low == -kInfinity && x.high == kInfinity;
}

inline Integer anyInteger(int bits) {
  std::int64_t high = std::numeric_limits<std::int64_t>::max() >> (64 - bits);
  return {-high - 1, high};
}

template <typename T>
struct IntervalRun {
  std::array<T, kRunLength> low;
  std::array<T, kRunLength> high;

  Interval<T> operator[](std::int64_t i) const { return {low[i], high[i]}; }
  void set(std::int64_t i, Interval<T> value) {
    low[i] = value.low;
    high[i] = value.high;
  }
};

/// Its type says which of the two is in use.
struct Register {
  IntervalRun<double> reals;
  IntervalRun<std::int64_t> integers;
};

/// One step, about to be applied to `count` elements.
struct StepCall {
  const Step &step;
  const Register *registers;
  Register &result;
  std::int64_t count;

  const IntervalRun<double> &real(int operand) const {
    return registers[step.operands[operand]].reals;
  }
  const IntervalRun<std::int64_t> &integer(int operand) const {
    return registers[step.operands[operand]].integers;
  }
};

using Operation = std::function<void(const StepCall &)>;

/// The ops that give a float, and those that give an integer. Empty if unknown.
Operation findRealOperation(const Step &step);
Operation findIntegerOperation(const Step &step);

/// Grows each interval by an error of `relative * |x| + absolute`.
void widen(IntervalRun<double> &run, std::int64_t count, double relative,
           double absolute);

/// The interval that holds both.
inline Real hull(Real x, Real y) {
  if (std::isnan(x.low) != std::isnan(y.low))
    return kAnyReal;
  return {std::min(x.low, y.low), std::max(x.high, y.high)};
}

inline Integer hull(Integer x, Integer y) {
  return {std::min(x.low, y.low), std::max(x.high, y.high)};
}

template <typename T>
Interval<T> select(Integer condition, Interval<T> x, Interval<T> y) {
  if (!condition.isExact())
    return hull(x, y);
  return condition.low != 0 ? x : y;
}

inline std::uint64_t zeroExtend(std::int64_t value, int bits) {
  return static_cast<std::uint64_t>(value) << (64 - bits) >> (64 - bits);
}

inline std::int64_t signExtend(std::uint64_t value, int bits) {
  return static_cast<std::int64_t>(value << (64 - bits)) >> (64 - bits);
}

inline Interval<std::uint64_t> asUnsigned(Integer x, int bits) {
  if (x.low < 0 && x.high >= 0)
    return {0, zeroExtend(-1, bits)};
  return {zeroExtend(x.low, bits), zeroExtend(x.high, bits)};
}

} // namespace hetero::reference

#endif // HETERO_CHECK_REFERENCE_INTERVALS_H
