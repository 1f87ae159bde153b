// Scalars as the simulator holds them: the bits of any type, in one word.

#ifndef HETERO_CHECK_SIMULATE_NUMBERS_H
#define HETERO_CHECK_SIMULATE_NUMBERS_H

#include "mlir/IR/Types.h"
#include "llvm/Support/FormatVariadic.h"

#include <cstring>

namespace hetero::simulate {

/// Bits above the type's width are zero.
using Word = uint64_t;

/// Something that the IR must not do. Whoever catches it adds the place.
struct Fault : std::runtime_error {
  template <typename... Values>
  explicit Fault(const char *format, const Values &...values)
      : std::runtime_error(llvm::formatv(format, values...).str()) {}
};

/// An integer or float type.
struct NumberFormat {
  /// For a scalar type, or the elements of any other.
  static NumberFormat of(mlir::Type type);

  bool isFloat() const { return decode != nullptr; }
  Word wrap(Word value) const { return value << (64 - bits) >> (64 - bits); }
  int64_t toSigned(Word value) const { return llvm::SignExtend64(value, bits); }
  bool isZero(Word value) const {
    return isFloat() ? decode(value) == 0 : value == 0;
  }
  Word add(Word x, Word y) const {
    return isFloat() ? encode(decode(x) + decode(y)) : wrap(x + y);
  }
  Word multiply(Word x, Word y) const {
    return isFloat() ? encode(decode(x) * decode(y)) : wrap(x * y);
  }

  Word load(const std::byte *from) const {
    Word value = 0;
    std::memcpy(&value, from, bytes);
    return value;
  }
  void store(Word value, std::byte *to) const {
    std::memcpy(to, &value, bytes);
  }

  int bits = 64;
  int64_t bytes = 8;
  double (*decode)(Word) = nullptr;
  Word (*encode)(double) = nullptr;
};

/// Any cast. `isUnsigned` describes the source if that is an integer, and else
/// the result.
Word convert(Word value, const NumberFormat &from, const NumberFormat &to,
             bool isUnsigned = false);

/// Rounds an f32 to ten bits of mantissa, with ties away from zero.
Word roundToTf32(Word value);

/// The elements of one operand of a product, on their way to `dot`.
struct DotOperand {
  /// The bits of an f64 if `sum` is a float, and else of an i64.
  Word widen(Word element, const NumberFormat &sum) const;

  NumberFormat format;
  bool isUnsigned = false;
  bool isTf32 = false;
};

/// `sum + a . b`, by fused multiply-adds in order. Tensor cores round more
/// coarsely, which is no fault of a pass.
Word dot(const NumberFormat &format, Word sum, const Word *a, const Word *b,
         int64_t depth);

} // namespace hetero::simulate

#endif // HETERO_CHECK_SIMULATE_NUMBERS_H
