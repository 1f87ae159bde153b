#include "test/device/harness/Numbers.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>

namespace hetero::test {
namespace {

struct Format {
  const char *name;
  const char *mlirName;
  int bits;
  int mantissaBits; ///< 0 for an integer.

  [[nodiscard]] int bias() const {
    return (1 << (bits - mantissaBits - 2)) - 1;
  }
  [[nodiscard]] std::uint64_t sign() const { return 1ULL << (bits - 1); }
  [[nodiscard]] std::uint64_t nan() const { return sign() - 1; }
  [[nodiscard]] std::uint64_t infinity() const {
    return nan() >> mantissaBits << mantissaBits;
  }
};

/// In the order of ElementType.
constexpr std::array<Format, 11> kFormats = {{
    {"f64", "f64", 64, 52},
    {"f32", "f32", 32, 23},
    {"f16", "f16", 16, 10},
    {"bf16", "bf16", 16, 7},
    {"e4m3", "f8E4M3FN", 8, 3},
    {"e5m2", "f8E5M2", 8, 2},
    {"i8", "i8", 8, 0},
    {"u8", "i8", 8, 0},
    {"i16", "i16", 16, 0},
    {"i32", "i32", 32, 0},
    {"i64", "i64", 64, 0},
}};

const Format &formatOf(ElementType type) {
  return kFormats[static_cast<std::size_t>(type)];
}

double powerOfTwo(int exponent) {
  return std::bit_cast<double>(static_cast<std::uint64_t>(exponent + 1023)
                               << 52);
}

std::uint64_t narrowFloatToBits(ElementType type, double value) {
  const Format &format = formatOf(type);
  if (std::isnan(value))
    return format.nan();
  double magnitude = std::min(std::abs(value), 0x1p200);
  int exponent = std::max(
      static_cast<int>(std::bit_cast<std::uint64_t>(magnitude) >> 52) - 1023,
      1 - format.bias());
  // The significand's leading one adds 1 to the exponent's field, and a carry
  // out of the rounding adds another.
  auto significand = static_cast<std::uint64_t>(
      std::llrint(magnitude * powerOfTwo(format.mantissaBits - exponent)));
  std::uint64_t field = exponent + format.bias() - 1;
  std::uint64_t limit = type == E4M3 ? format.nan() - 1 : format.infinity();
  return std::min((field << format.mantissaBits) + significand, limit) |
         (std::signbit(value) ? format.sign() : 0);
}

double narrowFloatFromBits(ElementType type, std::uint64_t bits) {
  const Format &format = formatOf(type);
  double sign = (bits & format.sign()) ? -1 : 1;
  bits &= ~format.sign();
  if (type == E4M3 ? bits == format.nan() : bits > format.infinity())
    return NAN;
  if (type != E4M3 && bits == format.infinity())
    return sign * INFINITY;
  int field = std::max(static_cast<int>(bits >> format.mantissaBits), 1);
  auto significand =
      static_cast<int64_t>(bits) - (int64_t{field - 1} << format.mantissaBits);
  return sign * static_cast<double>(significand) *
         powerOfTwo(field - format.bias() - format.mantissaBits);
}

std::uint64_t toBits(ElementType type, double value) {
  if (type == F64)
    return std::bit_cast<std::uint64_t>(value);
  if (type == F32)
    return std::bit_cast<std::uint32_t>(static_cast<float>(value));
  if (isFloat(type))
    return narrowFloatToBits(type, value);
  return static_cast<int64_t>(value);
}

double fromBits(ElementType type, std::uint64_t bits) {
  if (type == F64)
    return std::bit_cast<double>(bits);
  if (type == F32)
    return std::bit_cast<float>(static_cast<std::uint32_t>(bits));
  if (isFloat(type))
    return narrowFloatFromBits(type, bits);
  if (type == U8)
    return static_cast<std::uint8_t>(bits);
  int unused = 64 - formatOf(type).bits;
  return static_cast<double>(static_cast<int64_t>(bits << unused) >> unused);
}

} // namespace

int64_t bytesOf(ElementType type) { return formatOf(type).bits / 8; }
bool isFloat(ElementType type) { return formatOf(type).mantissaBits != 0; }
std::string nameOf(ElementType type) { return formatOf(type).name; }
std::string mlirNameOf(ElementType type) { return formatOf(type).mlirName; }

double epsilonOf(ElementType type) {
  return powerOfTwo(-formatOf(type).mantissaBits);
}

double roundTo(ElementType type, double value) {
  return fromBits(type, toBits(type, value));
}

static_assert(std::endian::native == std::endian::little);

void encode(ElementType type, double value, std::byte *to) {
  std::uint64_t bits = toBits(type, value);
  std::memcpy(to, &bits, bytesOf(type));
}

double decode(ElementType type, const std::byte *from) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, from, bytesOf(type));
  return fromBits(type, bits);
}

} // namespace hetero::test
