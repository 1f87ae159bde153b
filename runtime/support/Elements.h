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
  case F64:
  case I64:
    return 8;
  case F32:
  case I32:
    return 4;
  case F16:
  case BF16:
  case I16:
    return 2;
  default:
    return 1;
  }
}

constexpr bool isFloat(ElementType type) { return type <= ElementType::E5M2; }

/// `f32`, `bf16`, `e4m3`, `u8` and so on.
HETERO_API std::string_view nameOf(ElementType type);
HETERO_API std::optional<ElementType> elementTypeNamed(std::string_view name);

/// Exact, but for an i64 beyond 2^53. `element` need not be aligned.
HETERO_API double loadElement(ElementType type, const void *element);

/// Rounds once, to nearest even. e4m3 and the integers saturate; NaN gives an
/// integer 0.
HETERO_API void storeElement(ElementType type, double value, void *element);

} // namespace hetero::runtime

#endif // HETERO_RUNTIME_SUPPORT_ELEMENTS_H
