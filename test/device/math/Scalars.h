// The scalar types from their definitions, and arguments to try in each.

#ifndef HETERO_TEST_DEVICE_MATH_SCALARS_H
#define HETERO_TEST_DEVICE_MATH_SCALARS_H

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace hetero::test {

/// Holds every value of every type, and has 11 bits more than f64.
using Exact = long double;
/// A value of any type. The bits above its width are zero.
using Bits = std::uint64_t;

struct Scalar {
  std::string_view name; ///< As MLIR spells it.
  int width = 0;
  int fractionBits = 0; ///< 0 for an integer.
  bool hasInfinity = true;

  bool operator==(const Scalar &) const = default;
  [[nodiscard]] bool isFloat() const { return fractionBits != 0; }
  [[nodiscard]] Bits wrap(Bits bits) const;
  [[nodiscard]] std::int64_t toSigned(Bits bits) const;

  // The rest is for floats.
  [[nodiscard]] Exact smallestNormal() const;
  [[nodiscard]] Exact largest() const;
  [[nodiscard]] Exact decode(Bits bits) const;
  /// Rounds to nearest even. Every NaN becomes the positive quiet one.
  [[nodiscard]] Bits encode(Exact x) const;
  /// By a mode of `arith.truncf`, or without one to nearest even.
  [[nodiscard]] Exact round(Exact x, std::string_view mode = {}) const;
  /// How far `result` is from `exact`, in units of the last place. It is
  /// infinite if a NaN or a sign is wrong.
  [[nodiscard]] double ulpsBetween(Exact result, Exact exact) const;
};

inline constexpr Scalar kDouble{"f64", 64, 52};
inline constexpr Scalar kSingle{"f32", 32, 23};
inline constexpr Scalar kBoolean{"i1", 1};
inline constexpr Scalar kIndex{"index", 64};
inline constexpr std::array kFloats = {kDouble,
                                       kSingle,
                                       Scalar{"f16", 16, 10},
                                       Scalar{"bf16", 16, 7},
                                       Scalar{"f8E5M2", 8, 2},
                                       Scalar{"f8E4M3FN", 8, 3, false}};
inline constexpr std::array kIntegers = {kBoolean, Scalar{"i8", 8},
                                         Scalar{"i16", 16}, Scalar{"i32", 32},
                                         Scalar{"i64", 64}};

/// The operands of one use of an op. Those that it lacks are 0.
using Sample = std::array<Bits, 3>;

/// First the special values of the types and their pairs, then random ones.
/// A cast's operands gather where rounding to `result` changes its mind.
std::vector<Sample> samplesFor(const std::vector<Scalar> &operands,
                               const Scalar &result, std::size_t count);

} // namespace hetero::test

#endif // HETERO_TEST_DEVICE_MATH_SCALARS_H
