// Rounding, encoding and decoding of each element type.
//
// This shares no code with the compiler's conversions, which it judges. It has
// no branches that depend on values, so that loops over it vectorise.

#ifndef HETERO_CHECK_REFERENCE_FORMATS_H
#define HETERO_CHECK_REFERENCE_FORMATS_H

#include "runtime/support/Elements.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>

namespace hetero::reference {

using runtime::bytesOf;
using runtime::isFloat;

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();
inline constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

constexpr double powerOfTwo(int exponent) {
  return std::bit_cast<double>(static_cast<std::uint64_t>(exponent + 1023)
                               << 52);
}

/// A type that C++ has.
template <typename T>
struct NativeFormat {
  using Bits = T;
  /// The largest relative error of one rounding.
  static constexpr double kRoundoff = std::numeric_limits<T>::epsilon() / 2.0;
  static constexpr double kMinNormal = std::numeric_limits<T>::min();

  static double decode(T bits) { return static_cast<double>(bits); }
  static T encode(double value) { return static_cast<T>(value); }
  static double round(double value) { return decode(encode(value)); }
};

/// A float of 8 or 16 bits. Without infinities, rounding saturates and only
/// the pattern of all ones is NaN.
template <typename T, int ExponentBits, bool HasInfinity>
struct NarrowFormat {
  using Bits = T;
  static constexpr int kSignBit = (8 * sizeof(T)) - 1;
  static constexpr int kFractionBits = kSignBit - ExponentBits;
  static constexpr int kBias = (1 << (ExponentBits - 1)) - 1;
  static constexpr double kRoundoff = powerOfTwo(-kFractionBits - 1);
  static constexpr double kMinNormal = powerOfTwo(1 - kBias);
  static constexpr double kMax =
      HasInfinity ? (2 - (2 * kRoundoff)) * powerOfTwo(kBias)
                  : (2 - (4 * kRoundoff)) * powerOfTwo(kBias + 1);
  static constexpr std::uint32_t kAllOnes = (1U << kSignBit) - 1;
  static constexpr std::uint32_t kInfinityBits =
      kAllOnes >> kFractionBits << kFractionBits;

  static double round(double value) {
    // Adding a number whose last place is the format's rounds to that place.
    constexpr std::uint64_t kExponentMask = std::uint64_t{0x7ff} << 52;
    auto binade = std::bit_cast<double>(std::bit_cast<std::uint64_t>(value) &
                                        kExponentMask);
    double shifter = std::min(std::max(binade, kMinNormal), 2 * kMax) *
                     powerOfTwo(52 - kFractionBits);
    double size = (std::fabs(value) + shifter) - shifter;
    constexpr double kOverflow = HasInfinity ? kInfinity : kMax;
    return std::copysign(size > kMax ? kOverflow : size, value);
  }

  /// Scaled by the difference of the biases, an f32 has the same bits.
  static double decode(T bits) {
    std::uint32_t magnitude = bits & kAllOnes;
    double size = std::bit_cast<float>(magnitude << (23 - kFractionBits)) *
                  powerOfTwo(127 - kBias);
    if constexpr (HasInfinity) {
      size = magnitude == kInfinityBits ? kInfinity : size;
      size = magnitude > kInfinityBits ? kNaN : size;
    } else {
      size = magnitude == kAllOnes ? kNaN : size;
    }
    return bits >> kSignBit ? -size : size;
  }

  static T encode(double value) {
    auto scaled = static_cast<float>(round(value) * powerOfTwo(kBias - 127));
    auto wide = std::bit_cast<std::uint32_t>(scaled);
    std::uint32_t magnitude = (wide >> (23 - kFractionBits)) & kAllOnes;
    magnitude = std::isnan(scaled) ? kAllOnes : magnitude;
    return static_cast<T>((wide >> 31 << kSignBit) | magnitude);
  }
};

/// Calls `visit` with the format of `type`. Integers are signless, as in MLIR:
/// U8 is read like I8, and the op that uses it gives it its sign.
template <typename Visit>
auto withFormat(ElementType type, Visit &&visit) {
  switch (type) {
  case ElementType::F64:
    return visit(NativeFormat<double>());
  case ElementType::F32:
    return visit(NativeFormat<float>());
  case ElementType::F16:
    return visit(NarrowFormat<std::uint16_t, 5, true>());
  case ElementType::BF16:
    return visit(NarrowFormat<std::uint16_t, 8, true>());
  case ElementType::E4M3:
    return visit(NarrowFormat<std::uint8_t, 4, false>());
  case ElementType::E5M2:
    return visit(NarrowFormat<std::uint8_t, 5, true>());
  case ElementType::I8:
  case ElementType::U8:
    return visit(NativeFormat<std::int8_t>());
  case ElementType::I16:
    return visit(NativeFormat<std::int16_t>());
  case ElementType::I32:
    return visit(NativeFormat<std::int32_t>());
  default:
    break;
  }
  return visit(NativeFormat<std::int64_t>());
}

inline double roundoffOf(ElementType type) {
  return withFormat(type, [](auto format) { return format.kRoundoff; });
}

inline double minNormalOf(ElementType type) {
  return withFormat(type, [](auto format) { return format.kMinNormal; });
}

} // namespace hetero::reference

#endif // HETERO_CHECK_REFERENCE_FORMATS_H
