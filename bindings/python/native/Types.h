// Element types, as DLPack and the array libraries know them.

#ifndef HETERO_PYTHON_TYPES_H
#define HETERO_PYTHON_TYPES_H

#include "Errors.h"

#include <dlpack/dlpack.h>

#include <optional>
#include <string_view>

namespace hetero::python {

/// The name that NumPy, PyTorch and CuPy share, such as `float32`.
const char *nameOf(ElementType type);
nb::handle pythonNameOf(ElementType type);
int bytesOf(ElementType type);
bool isComplex(ElementType type);
/// Booleans count as unsigned integers.
bool isUnsigned(ElementType type);
bool isInteger(ElementType type);

std::optional<ElementType> typeOf(DLDataType type);

/// Raises `TypeError` for an unknown name. `owner` is what has that type.
ElementType typeNamed(std::string_view name, std::string_view owner);
[[noreturn]] void refuseTypeNamed(std::string_view name,
                                  std::string_view owner);

} // namespace hetero::python

#endif // HETERO_PYTHON_TYPES_H
