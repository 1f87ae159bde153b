#include "explore/workload/Arguments.h"

#include "runtime/Internal.h"

namespace hetero::explore {

/// An operand has the stored type, and a complex one its parts as an axis.
static Tensor tensorOf(const ArrayShape &operand,
                       const runtime::Parameter &parameter,
                       const Buffer &buffer) {
  reference::ArrayLayout layout = operand.layout();
  ElementType type =
      parameter.declaredType < 0 ? operand.type : parameter.publicType();
  if (runtime::isComplex(type)) {
    layout.sizes.pop_back();
    layout.strides.pop_back();
    for (std::int64_t &stride : layout.strides)
      stride /= 2;
  }
  return {buffer, type, layout.sizes, layout.strides};
}

static Input toNumber(const Array &scalar, ElementType declared) {
  // Random bytes stand for what a kernel reads of them.
  if (declared == ElementType::Bool)
    return std::to_integer<int>(*scalar.data()) & 1;
  if (declared != scalar.type() && runtime::bytesOf(declared) < 8)
    return runtime::loadElement(declared, scalar.data());
  if (runtime::isFloat(scalar.type()))
    return runtime::loadElement(scalar.type(), scalar.data());
  return std::stoll(scalar.print(0));
}

Arguments::Arguments(const Workload &workload, const Queue &queue, int sets)
    : signature(workload.program.signature()), stream(queue), launches(sets) {
  for (std::size_t i = 0; i < workload.inputs.size(); ++i) {
    const ArrayShape &operand = workload.inputs[i];
    inputs.emplace_back(queue.device(), operand.type, operand.sizes, sets);
    for (int set = 0; set < sets; ++set) {
      // Sizes and assertions may need a scalar before `write` is called.
      if (signature.inputs[i].isScalar)
        launches[set].inputs.push_back(
            workload.givenInputs.contains(i)
                ? toNumber(workload.givenInputs.at(i),
                           signature.inputs[i].publicType())
                : Input(0));
      else
        launches[set].inputs.emplace_back(
            tensorOf(operand, signature.inputs[i], inputs[i].buffer(set)));
    }
  }
  for (std::size_t i = 0; i < workload.outputs.size(); ++i) {
    const ArrayShape &operand = workload.outputs[i];
    int updated = signature.outputs[i].updatedInput;
    outputs.push_back(updated >= 0 ? inputs[updated]
                                   : DeviceArray(queue.device(), operand.type,
                                                 operand.sizes, sets));
    outputLayouts.push_back(operand.layout());
    for (int set = 0; set < sets; ++set)
      launches[set].outputs.push_back(
          tensorOf(operand, signature.outputs[i], outputs[i].buffer(set)));
  }
}

void Arguments::write(std::vector<Array> arrays) {
  values = std::move(arrays);
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (!signature.inputs[i].isScalar) {
      inputs[i].write(stream, values[i]);
      continue;
    }
    for (ArgumentSet &launch : launches)
      launch.inputs[i] = toNumber(values[i], signature.inputs[i].publicType());
  }
}

void Arguments::reset() const {
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    int updated = signature.outputs[i].updatedInput;
    if (updated >= 0)
      outputs[i].write(stream, values[updated]);
    else
      outputs[i].poison(stream);
  }
  stream.finish();
}

runtime::Guard Arguments::prepare(const Kernel &kernel) const {
  const ArgumentSet &launch = launches.front();
  kernel.prepare(launch.inputs, launch.outputs);
  return guard();
}

runtime::Guard guardOf(const Device &device,
                       const runtime::Signature &signature, List<Input> inputs,
                       List<Tensor> outputs) {
  Kernel empty =
      runtime::makeKernel(device, signature, [](const runtime::Guard &guard) {
        return runtime::Variant{.guard = guard};
      });
  return runtime::variantFor(empty, inputs, outputs).guard;
}

runtime::Guard Arguments::guard() const {
  return guardOf(stream.device(), signature, launches.front().inputs,
                 launches.front().outputs);
}

void Arguments::launch(const Kernel &kernel, int set) const {
  stream.launch(kernel, launches[set].inputs, launches[set].outputs);
}

std::vector<Array> Arguments::readResults() const {
  stream.finish();
  std::vector<Array> results;
  results.reserve(outputs.size());
  for (std::size_t i = 0; i < outputs.size(); ++i)
    results.push_back(outputs[i].read(stream).gather(outputLayouts[i].sizes,
                                                     outputLayouts[i].strides));
  return results;
}

reference::Verdict compareAll(const std::vector<Array> &results,
                              const std::vector<reference::Bounds> &bounds) {
  std::int64_t unbounded = 0;
  for (std::size_t i = 0; i < results.size(); ++i) {
    reference::Verdict verdict = reference::compare(results[i], bounds[i]);
    if (verdict.wrong != 0) {
      if (results.size() > 1)
        verdict.message =
            "in result " + std::to_string(i) + ", " + verdict.message;
      return verdict;
    }
    unbounded += verdict.unbounded;
  }
  return {0, unbounded};
}

} // namespace hetero::explore
