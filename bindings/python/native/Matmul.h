// `hetero.matmul`, and with ends `hetero.grouped_matmul`.

#ifndef HETERO_PYTHON_MATMUL_H
#define HETERO_PYTHON_MATMUL_H

#include "Errors.h"

#include <optional>

namespace hetero::python {

/// All arrays but `a` and `b` may be `None`, and a scale may be a number.
nb::object matmul(nb::handle a, nb::handle b, nb::handle ends, nb::handle bias,
                  std::optional<std::string_view> activation,
                  nb::handle residual, nb::handle gate, nb::handle scaleA,
                  nb::handle scaleB, nb::handle out,
                  std::optional<std::string_view> dtype,
                  std::string_view precision,
                  std::optional<std::string_view> device);

} // namespace hetero::python

#endif // HETERO_PYTHON_MATMUL_H
