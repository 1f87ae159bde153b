#include "check/simulate/Numbers.h"

#include "check/reference/Functions.h"
#include "compiler/source/ElementTypes.h"
#include "dialects/tile/TileTypes.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace hetero::simulate {

NumberFormat NumberFormat::of(Type type) {
  type = getElementTypeOrSelf(type);
  // A tensor map is its number among the machine's.
  if (isa<IndexType, tile::TensorMapType>(type))
    return {};
  ElementType element = compiler::toElementType(type);
  bool isFloat = runtime::isFloat(element);
  int bits = type.isIntOrFloat() ? type.getIntOrFloatBitWidth() : 0;
  if (!isFloat && (!type.isInteger() || bits < 1 || bits > 64))
    throw Fault("has the type {0}, which is not simulated", type);
  NumberFormat format{bits, (bits + 7) / 8};
  if (isFloat)
    reference::withFormat(element, [&]<typename F>(F) {
      using Bits = typename F::Bits;
      format.decode = [](Word word) {
        Bits narrow;
        std::memcpy(&narrow, &word, sizeof narrow);
        return F::decode(narrow);
      };
      format.encode = [](double value) {
        Bits narrow = F::encode(value);
        Word word = 0;
        std::memcpy(&word, &narrow, sizeof narrow);
        return word;
      };
    });
  return format;
}

/// Saturates, and takes NaN to 0, as docs/numerics.md promises.
static Word toInteger(double value, const NumberFormat &to, bool isUnsigned) {
  int magnitudeBits = isUnsigned ? to.bits : to.bits - 1;
  double limit = std::ldexp(1, magnitudeBits);
  if (std::isnan(value))
    return 0;
  if (value >= limit)
    return llvm::maxUIntN(magnitudeBits);
  if (isUnsigned)
    return static_cast<Word>(std::max(value, 0.0));
  return to.wrap(static_cast<int64_t>(std::max(value, -limit)));
}

Word convert(Word value, const NumberFormat &from, const NumberFormat &to,
             bool isUnsigned) {
  if (from.isFloat())
    return to.isFloat() ? to.encode(from.decode(value))
                        : toInteger(from.decode(value), to, isUnsigned);
  if (!to.isFloat())
    return to.wrap(isUnsigned ? value : from.toSigned(value));
  bool isDouble = to.bits == 64;
  return to.encode(isUnsigned
                       ? reference::toReal(value, isDouble)
                       : reference::toReal(from.toSigned(value), isDouble));
}

Word roundToTf32(Word value) {
  constexpr Word kDropped = 0x1FFF, kExponent = 0x7F800000;
  if ((value & kExponent) == kExponent)
    return value;
  return (value + kDropped / 2 + 1) & ~kDropped;
}

Word DotOperand::widen(Word element, const NumberFormat &sum) const {
  if (format.isFloat())
    return std::bit_cast<Word>(
        format.decode(isTf32 ? roundToTf32(element) : element));
  int64_t value =
      isUnsigned ? static_cast<int64_t>(element) : format.toSigned(element);
  return sum.isFloat() ? std::bit_cast<Word>(static_cast<double>(value))
                       : value;
}

Word dot(const NumberFormat &format, Word sum, const Word *a, const Word *b,
         int64_t depth) {
  if (!format.isFloat()) {
    for (int64_t k = 0; k < depth; ++k)
      sum += a[k] * b[k];
    return format.wrap(sum);
  }
  double total = format.decode(sum);
  for (int64_t k = 0; k < depth; ++k) {
    auto x = std::bit_cast<double>(a[k]), y = std::bit_cast<double>(b[k]);
    // The product of two f32 is exact in f64.
    total = format.bits == 64 ? std::fma(x, y, total)
                              : static_cast<float>(x * y + total);
  }
  return format.encode(total);
}

} // namespace hetero::simulate
