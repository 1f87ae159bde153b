#include "runtime/support/Elements.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

namespace hetero::runtime {
namespace {

constexpr std::array<std::string_view, 18> kNames = {
    "f64", "f32", "f16", "bf16", "e4m3", "e5m2", "i8", "u8",  "i16",
    "i32", "i64", "u16", "u32",  "u64",  "bool", "i4", "c64", "c128"};

constexpr int kDoubleFraction = 52;
constexpr int kDoubleBias = 1023;

template <typename T>
T load(const void *element) {
  T value;
  std::memcpy(&value, element, sizeof value);
  return value;
}

template <typename T>
void store(T value, void *element) {
  std::memcpy(element, &value, sizeof value);
}

template <typename T>
T saturate(double value) {
  using Limits = std::numeric_limits<T>;
  if (std::isnan(value))
    return 0;
  if (value >= static_cast<double>(Limits::max()))
    return Limits::max();
  return static_cast<T>(
      std::nearbyint(std::max(value, static_cast<double>(Limits::min()))));
}

/// An IEEE-like format. Without infinities, the top exponent holds ordinary
/// numbers, and only the code of all ones is NaN.
template <typename Bits, int Fraction, bool HasInfinity = true>
struct NarrowFloat {
  static constexpr unsigned kSign = 1U << (8 * sizeof(Bits) - 1);
  static constexpr unsigned kNaN = kSign - 1;
  static constexpr unsigned kOne = 1U << Fraction;
  static constexpr unsigned kOverflow = HasInfinity ? kSign - kOne : kNaN - 1;
  static constexpr int kMinExponent = 2 - static_cast<int>(kSign / kOne / 2);

  static double decode(const void *element) {
    unsigned bits = load<Bits>(element);
    unsigned code = bits & ~kSign;
    double sign = (bits & kSign) != 0 ? -1 : 1;
    if (code > kOverflow)
      return std::numeric_limits<double>::quiet_NaN();
    if (HasInfinity && code == kOverflow)
      return sign * std::numeric_limits<double>::infinity();
    unsigned binade = std::max(code / kOne, 1U) - 1;
    std::uint64_t exponent = binade + (kDoubleBias + kMinExponent - Fraction);
    return sign * (code - binade * kOne) *
           std::bit_cast<double>(exponent << kDoubleFraction);
  }

  static Bits encode(double value) {
    if (std::isnan(value))
      return kNaN;
    constexpr std::uint64_t hidden = std::uint64_t{1} << kDoubleFraction;
    auto bits = std::bit_cast<std::uint64_t>(std::fabs(value));
    int exponent = static_cast<int>(bits >> kDoubleFraction) - kDoubleBias;
    std::uint64_t significand = (bits & (hidden - 1)) | hidden;
    int binade = std::max(exponent - kMinExponent, 0);
    int dropped = std::min(
        kDoubleFraction - Fraction + std::max(kMinExponent - exponent, 0), 63);
    std::uint64_t half = std::uint64_t{1} << (dropped - 1);
    std::uint64_t odd = (significand >> dropped) & 1;
    // The hidden bit, and a carry out of the fraction, add to the exponent.
    std::uint64_t code = (static_cast<std::uint64_t>(binade) << Fraction) +
                         ((significand + half - 1 + odd) >> dropped);
    return static_cast<Bits>(std::min<std::uint64_t>(code, kOverflow) |
                             (std::signbit(value) ? kSign : 0));
  }
};

using Half = NarrowFloat<std::uint16_t, 10>;
using BFloat = NarrowFloat<std::uint16_t, 7>;
using FloatE4M3 = NarrowFloat<std::uint8_t, 3, false>;
using FloatE5M2 = NarrowFloat<std::uint8_t, 2>;

} // namespace

std::string_view nameOf(ElementType type) {
  auto index = static_cast<std::size_t>(type);
  return index < kNames.size() ? kNames[index] : "unknown";
}

std::optional<ElementType> elementTypeNamed(std::string_view name) {
  const auto *found = std::ranges::find(kNames, name);
  if (found == kNames.end())
    return std::nullopt;
  return static_cast<ElementType>(found - kNames.begin());
}

double loadElement(ElementType type, const void *element) {
  using enum ElementType;
  switch (type) {
  case F64:
  case C128:
    return load<double>(element);
  case F32:
  case C64:
    return load<float>(element);
  case F16:
    return Half::decode(element);
  case BF16:
    return BFloat::decode(element);
  case E4M3:
    return FloatE4M3::decode(element);
  case E5M2:
    return FloatE5M2::decode(element);
  case I8:
    return load<std::int8_t>(element);
  case U8:
    return load<std::uint8_t>(element);
  case I16:
    return load<std::int16_t>(element);
  case I32:
    return load<std::int32_t>(element);
  case I64:
    return static_cast<double>(load<std::int64_t>(element));
  case U16:
    return load<std::uint16_t>(element);
  case U32:
    return load<std::uint32_t>(element);
  case U64:
    return static_cast<double>(load<std::uint64_t>(element));
  case Bool:
    return load<std::uint8_t>(element) != 0 ? 1 : 0;
  case I4:
    return ((load<std::uint8_t>(element) & 15) ^ 8) - 8;
  }
  return 0;
}

void storeElement(ElementType type, double value, void *element) {
  using enum ElementType;
  switch (type) {
  case F64:
  case C128:
    return store(value, element);
  case F32:
  case C64:
    return store(static_cast<float>(value), element);
  case F16:
    return store(Half::encode(value), element);
  case BF16:
    return store(BFloat::encode(value), element);
  case E4M3:
    return store(FloatE4M3::encode(value), element);
  case E5M2:
    return store(FloatE5M2::encode(value), element);
  case I8:
    return store(saturate<std::int8_t>(value), element);
  case U8:
    return store(saturate<std::uint8_t>(value), element);
  case I16:
    return store(saturate<std::int16_t>(value), element);
  case I32:
    return store(saturate<std::int32_t>(value), element);
  case I64:
    return store(saturate<std::int64_t>(value), element);
  case U16:
    return store(saturate<std::uint16_t>(value), element);
  case U32:
    return store(saturate<std::uint32_t>(value), element);
  case U64:
    return store(saturate<std::uint64_t>(value), element);
  case Bool:
    return store(value != 0, element);
  case I4:
    return store(saturate<std::int8_t>(std::clamp(value, -8.0, 7.0)), element);
  }
}

} // namespace hetero::runtime
