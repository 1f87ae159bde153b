// What a kernel tells its callers about its inputs and outputs.

#include "runtime/Internal.h"
#include "runtime/artifact/SizeChecks.h"
#include "runtime/support/Errors.h"
#include "runtime/support/Handles.h"

namespace hetero {

using namespace runtime;

static std::vector<ParameterInfo>
describe(const std::vector<Parameter> &parameters) {
  std::vector<ParameterInfo> infos;
  for (const Parameter &parameter : parameters) {
    std::vector<std::int64_t> sizes;
    sizes.reserve(parameter.sizes.size());
    for (const Size &size : parameter.sizes)
      sizes.push_back(size.isConstant() ? size.constant : -1);
    if (isComplex(parameter.publicType()))
      sizes.pop_back();
    infos.push_back({.type = parameter.publicType(),
                     .isScalar = parameter.isScalar,
                     .sizes = sizes,
                     .updatedInput = parameter.updatedInput});
  }
  return infos;
}

static std::int64_t valueOf(const SizeOperand &size, const Signature &signature,
                            List<Input> inputs) {
  const auto *tensor = std::get_if<Tensor>(&Handles::value(inputs[size.input]));
  std::size_t rank = signature.inputs[size.input].publicRank();
  if (!tensor || tensor->sizes().size() != rank)
    refuse("input ", size.input, " of ", signature.name,
           " must be a tensor of rank ", rank, ", but ",
           tensor ? concat("has rank ", tensor->rank()) : "is a number");
  return tensor->sizes()[size.axis];
}

static const Parameter &outputOf(const Signature &signature,
                                 std::size_t output) {
  if (output >= signature.outputs.size())
    refuse(signature.name, " has ", signature.outputs.size(),
           " outputs, so there is no output ", output);
  return signature.outputs[output];
}

static std::string textOf(const SizeOperand &size) {
  return size.input < 0 ? concat(size.constant)
                        : concat(size.input, ".", size.axis);
}

static std::string textOf(const Size &size) {
  if (size.formula.empty())
    return textOf(SizeOperand{size.constant, size.input, size.axis});
  std::string text;
  for (const auto &[op, operand] : size.formula)
    text += (text.empty() ? "" : " ") + (op.empty() ? textOf(operand) : op);
  return text;
}

std::vector<ParameterInfo> Kernel::inputs() const {
  return describe(signatureOf(*this).inputs);
}

std::vector<ParameterInfo> Kernel::outputs() const {
  return describe(signatureOf(*this).outputs);
}

Extents Kernel::outputSizes(std::size_t output, List<Input> inputs) const {
  const Signature &signature = signatureOf(*this);
  const Parameter &parameter = outputOf(signature, output);
  if (inputs.size() != signature.inputs.size())
    refuse(signature.name, " takes ", signature.inputs.size(),
           " inputs, but was given ", inputs.size());
  const std::vector<Size> &sizes = parameter.sizes;
  auto lookup = [&](const SizeOperand &size) {
    return valueOf(size, signature, inputs);
  };
  std::array<std::int64_t, Extents::kMaxRank> values{};
  for (std::size_t axis = 0; axis < sizes.size(); ++axis) {
    // A formula means something only for inputs that the program takes.
    if (!sizes[axis].formula.empty())
      runSizeChecks(signature, std::ref(lookup), /*withScalars=*/false);
    values[axis] = evaluateExtent(sizes[axis], std::ref(lookup));
  }
  return {std::span(values).first(parameter.publicRank())};
}

std::vector<std::string> Kernel::outputSizeFormulas(std::size_t output) const {
  const Parameter &parameter = outputOf(signatureOf(*this), output);
  std::vector<std::string> texts;
  for (const Size &size :
       std::span(parameter.sizes).first(parameter.publicRank()))
    texts.push_back(textOf(size));
  return texts;
}

} // namespace hetero
