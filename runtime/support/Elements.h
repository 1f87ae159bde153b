// Names, sizes and host conversions of the element types.

#ifndef HETERO_RUNTIME_SUPPORT_ELEMENTS_H
#define HETERO_RUNTIME_SUPPORT_ELEMENTS_H

#include "hetero/ElementType.h"
#include "hetero/Export.h"

#include <optional>
#include <string_view>

namespace hetero::runtime {

constexpr std::int64_t bytesOf(ElementType type) {
  using enum ElementType;
  switch (type) {
  case C128:
    return 16;
  case F64:
  case I64:
  case U64:
  case C64:
    return 8;
  case F32:
  case I32:
  case U32:
    return 4;
  case F16:
  case BF16:
  case I16:
  case U16:
    return 2;
  default:
    return 1;
  }
}

/// False for complex numbers.
constexpr bool isFloat(ElementType type) { return type <= ElementType::E5M2; }
constexpr bool isComplex(ElementType type) { return type >= ElementType::C64; }
/// Booleans count as unsigned integers.
constexpr bool isInteger(ElementType type) {
  return !isFloat(type) && !isComplex(type);
}
constexpr bool isUnsigned(ElementType type) {
  using enum ElementType;
  return type == U8 || (type >= U16 && type <= Bool);
}

/// The type that kernels see in memory. They see a complex tensor as a real one
/// with one more axis, the last, of size 2.
constexpr ElementType storedTypeOf(ElementType type) {
  using enum ElementType;
  switch (type) {
  case U16:
    return I16;
  case U32:
    return I32;
  case U64:
    return I64;
  case Bool:
  case I4:
    return I8;
  case C64:
    return F32;
  case C128:
    return F64;
  default:
    return type;
  }
}

/// `f32`, `bf16`, `e4m3`, `u8` and so on.
HETERO_API std::string_view nameOf(ElementType type);
HETERO_API std::optional<ElementType> elementTypeNamed(std::string_view name);

/// Exact, but for an integer beyond 2^53. `element` need not be aligned. Of a
/// complex number, this and `storeElement` see only the real part.
HETERO_API double loadElement(ElementType type, const void *element);

/// Rounds once, to nearest even. e4m3 and the integers saturate; NaN gives an
/// integer 0.
HETERO_API void storeElement(ElementType type, double value, void *element);

} // namespace hetero::runtime

#endif // HETERO_RUNTIME_SUPPORT_ELEMENTS_H
