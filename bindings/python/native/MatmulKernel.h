// The kernels of `hetero.matmul`.

#ifndef HETERO_PYTHON_MATMULKERNEL_H
#define HETERO_PYTHON_MATMULKERNEL_H

#include "MatmulProblem.h"
#include "hetero/Jit.h"
#include "hetero/Quantize.h"

namespace hetero::python {

enum class Activation : std::uint8_t { None, Relu, Gelu, GeluErf, Silu };

/// All that tells one kernel from another. Strides do not, nor do sizes,
/// except those of quantised weights. It has no
/// padding, so that it can be compared as bytes.
struct MatmulRecipe {
  enum class Source : std::uint8_t {
    None,
    Number,
    Array,
    Conjugates,
    Quantized
  };

  struct Form {
    Source source = Source::None;
    ElementType type = ElementType::F32;
    std::uint8_t rank = 0;
    MatmulProblem::Spread spread = MatmulProblem::Spread::None;
  };

  const DeviceInfo *device = nullptr;
  std::array<Form, MatmulProblem::OperandCount> forms;
  Activation activation = Activation::None;
  Gemm::Precision precision = Gemm::Precision::Exact;
  /// Unless `isGemm`: I64 or F64 if the factors must first be widened to that.
  ElementType sumType = ElementType::F32;
  std::array<std::uint8_t, 1> unused{};
  std::array<MatmulProblem::Blocks, 2> blocks; ///< Of the two scales.
  /// Of `b` and of `gate`, where they are quantised.
  std::array<Quantization, 2> weights;

  [[nodiscard]] bool has(MatmulProblem::Operand operand) const {
    return forms[operand].source != Source::None;
  }
  [[nodiscard]] bool hasScale() const {
    return has(MatmulProblem::ScaleA) || has(MatmulProblem::ScaleB);
  }
  /// Whether `Gemm` can say it.
  [[nodiscard]] bool isGemm() const {
    return !has(MatmulProblem::Gate) && !has(MatmulProblem::Ends) &&
           !hasScale() && forms[MatmulProblem::B].source != Source::Quantized;
  }
};

/// It takes the operands that the recipe has, in their order.
const Kernel &kernelFor(const Device &device, const MatmulRecipe &recipe);

} // namespace hetero::python

#endif // HETERO_PYTHON_MATMULKERNEL_H
