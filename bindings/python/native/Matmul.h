// `hetero.matmul`.

#ifndef HETERO_PYTHON_MATMUL_H
#define HETERO_PYTHON_MATMUL_H

#include "Errors.h"

#include <optional>

namespace hetero::python {

/// `bias`, `residual` and `out` may be `None`.
nb::object matmul(nb::handle a, nb::handle b, nb::handle bias,
                  std::optional<std::string_view> activation,
                  nb::handle residual, nb::handle out,
                  std::optional<std::string_view> dtype,
                  std::string_view precision,
                  std::optional<std::string_view> device);

} // namespace hetero::python

#endif // HETERO_PYTHON_MATMUL_H
