// Scalar functions that the C library lacks, for the reference and the
// simulator. They share no code with the compiler's expansions.

#ifndef HETERO_CHECK_REFERENCE_FUNCTIONS_H
#define HETERO_CHECK_REFERENCE_FUNCTIONS_H

#include "check/reference/Formats.h"

#include <numbers>
#include <string_view>

namespace hetero::reference {

/// The steps that stand for the last op of a named activation's formula.
inline constexpr const char *kSiluOp = "silu";
inline constexpr const char *kGeluOp = "gelu";
inline constexpr const char *kGeluErfOp = "gelu_erf";

/// `x * gate`, where a gate of 0 also closes on -inf.
inline double gated(double x, double gate) {
  return gate == 0 ? std::copysign(0.0, x) : x * gate;
}

inline double silu(double x) { return gated(x, 1 / (1 + std::exp(-x))); }

inline double gelu(double x) {
  double u = std::sqrt(2 / std::numbers::pi) * (x + (0.044715 * x * x * x));
  return gated(x, 1 / (1 + std::exp(-2 * u)));
}

inline double geluErf(double x) {
  return gated(x, std::erfc(-x / std::numbers::sqrt2) / 2);
}

/// A `long double` holds every exponent exactly.
inline double integerPower(long double x, std::int64_t n) {
  // glibc's `powl` of minus infinity is wrong for the most negative exponent.
  long double size = std::pow(std::fabs(x), static_cast<long double>(n));
  return static_cast<double>(n % 2 == 0 ? size : std::copysign(size, x));
}

/// An integer as an f64, or else as an f64 that rounds to any narrower float as
/// the integer does. That one is odd if bits were lost, so it is never a tie.
inline double toReal(long double whole, bool isDouble) {
  auto nearest = static_cast<double>(whole);
  if (isDouble || nearest == whole ||
      std::bit_cast<std::uint64_t>(nearest) % 2 == 1)
    return nearest;
  return std::nextafter(nearest, whole > nearest ? kInfinity : -kInfinity);
}

enum class Rounding : std::uint8_t { Even, Away, Up, Down, TowardZero };

/// From the name of a mode of `arith.truncf`.
inline Rounding roundingNamed(std::string_view name) {
  if (name == "upward" || name == "downward")
    return name == "upward" ? Rounding::Up : Rounding::Down;
  if (name == "toward_zero")
    return Rounding::TowardZero;
  return name == "to_nearest_away" ? Rounding::Away : Rounding::Even;
}

/// The value of the float `type` that `x` rounds to.
inline double roundTo(ElementType type, double x, Rounding mode) {
  return withFormat(type, [&](auto format) {
    if (mode == Rounding::Even || !std::isfinite(x) || x == 0)
      return format.round(x);
    double size = std::fabs(x);
    double place = std::ldexp(2 * format.kRoundoff,
                              std::ilogb(std::max(size, format.kMinNormal)));
    double below = std::floor(size / place) * place;
    bool isOutwards = mode == (x > 0 ? Rounding::Up : Rounding::Down);
    if (mode == Rounding::Away ? size - below >= place / 2
                               : isOutwards && below < size)
      return format.round(std::copysign(below + place, x));
    // Only rounding to nearest or outwards reaches infinity.
    if (mode != Rounding::Away && !isOutwards &&
        std::isinf(format.round(below)))
      below = (2 - (2 * format.kRoundoff)) * (2 / format.kMinNormal);
    return format.round(std::copysign(below, x));
  });
}

} // namespace hetero::reference

#endif // HETERO_CHECK_REFERENCE_FUNCTIONS_H
