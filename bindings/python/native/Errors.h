// How the binding refuses a call.

#ifndef HETERO_PYTHON_ERRORS_H
#define HETERO_PYTHON_ERRORS_H

#include "hetero/Error.h"
#include "hetero/Tensor.h"

#include <nanobind/nanobind.h>

#include <sstream>

namespace hetero::python {

namespace nb = nanobind;

/// As Python prints a shape: `(2, 3)`, `(5,)`.
inline std::ostream &operator<<(std::ostream &stream, const Extents &sizes) {
  stream << '(';
  for (std::size_t axis = 0; axis < sizes.size(); ++axis)
    stream << (axis == 0 ? "" : ", ") << sizes[axis];
  return stream << (sizes.size() == 1 ? ",)" : ")");
}

std::string message(const auto &...parts) {
  std::ostringstream stream;
  (stream << ... << parts);
  return stream.str();
}

/// Raises `hetero.ArgumentError`.
[[noreturn]] void refuse(const auto &...parts) {
  throw Error(Error::Code::InvalidArgument, message(parts...));
}

/// Raises `TypeError`.
[[noreturn]] void refuseType(const auto &...parts) {
  throw nb::type_error(message(parts...).c_str());
}

} // namespace hetero::python

#endif // HETERO_PYTHON_ERRORS_H
