// `hetero.attention`.

#ifndef HETERO_PYTHON_ATTENTION_H
#define HETERO_PYTHON_ATTENTION_H

#include "Errors.h"

#include <optional>
#include <string_view>

namespace hetero::python {

/// `causal` is the number of a `Causal`.
nb::object attention(nb::handle q, nb::handle k, nb::handle v, int causal,
                     std::optional<double> scale, nb::handle mask,
                     std::optional<std::string_view> device);

} // namespace hetero::python

#endif // HETERO_PYTHON_ATTENTION_H
