// `hetero.Quantized`, and the programs that make one.

#ifndef HETERO_PYTHON_QUANTIZEDWEIGHTS_H
#define HETERO_PYTHON_QUANTIZEDWEIGHTS_H

#include "ForeignArray.h"
#include "hetero/Quantize.h"

namespace hetero::python {

/// The base class of `hetero.Quantized`, by which `matmul` knows one.
class QuantizedWeights {
public:
  /// `arrays` has those of a `QuantizedExpr`, with `None` for one that is
  /// absent.
  QuantizedWeights(std::string_view format, std::int64_t rows,
                   std::int64_t columns, std::int64_t group,
                   std::string_view dtype, const nb::tuple &arrays);

  /// The arrays that are there, in the order of a program's inputs.
  [[nodiscard]] std::vector<ForeignArray>
  read(const std::string &name, ArrayLibrary::Context &context) const;
  [[nodiscard]] nb::object
  dequantize(std::optional<std::string_view> device) const;

  Quantization form;

private:
  nb::tuple arrays;
};

/// Runs the function of hetero/Quantize.h that `source` names on `arrays`. The
/// `flag` is its `symmetric` or its `isVersion2`. Gives the arguments of the
/// constructor above.
nb::tuple packWeights(std::string_view source, const nb::dict &arrays,
                      std::string_view format, std::int64_t group, bool flag,
                      std::string_view dtype,
                      std::optional<std::string_view> device);

} // namespace hetero::python

#endif // HETERO_PYTHON_QUANTIZEDWEIGHTS_H
