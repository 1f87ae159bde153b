#include "tools/hetero/Arguments.h"

#include "runtime/Internal.h"
#include "tools/hetero/Text.h"

namespace hetero::tool {

Arguments::Arguments(const Workload &workload, const Queue &queue, int sets)
    : signature(workload.program.signature()), stream(queue), launches(sets) {
  for (std::size_t i = 0; i < workload.inputs.size(); ++i) {
    const Operand &operand = workload.inputs[i];
    inputs.emplace_back(queue.device(), operand.type, operand.sizes, sets);
    for (int set = 0; set < sets; ++set) {
      Tensor tensor = inputs[i].tensor(set);
      if (signature.inputs[i].isScalar)
        launches[set].inputs.emplace_back(0);
      else
        launches[set].inputs.emplace_back(
            operand.isTransposed ? tensor.transposed() : tensor);
    }
  }
  for (std::size_t i = 0; i < workload.outputs.size(); ++i) {
    const Operand &operand = workload.outputs[i];
    int updated = signature.outputs[i].updatedInput;
    outputs.push_back(updated >= 0 ? inputs[updated]
                                   : DeviceArray(queue.device(), operand.type,
                                                 operand.sizes, sets));
    for (int set = 0; set < sets; ++set)
      launches[set].outputs.push_back(outputs[i].tensor(set));
  }
}

static Input toNumber(const Array &scalar) {
  if (runtime::isFloat(scalar.type()))
    return runtime::loadElement(scalar.type(), scalar.data());
  return std::stoll(scalar.print(0));
}

void Arguments::write(std::vector<Array> arrays) {
  values = std::move(arrays);
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (!signature.inputs[i].isScalar) {
      inputs[i].write(stream, values[i]);
      continue;
    }
    for (Launch &launch : launches)
      launch.inputs[i] = toNumber(values[i]);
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
  const Launch &launch = launches.front();
  kernel.prepare(launch.inputs, launch.outputs);
  return runtime::variantFor(kernel, launch.inputs, launch.outputs).guard;
}

void Arguments::launch(const Kernel &kernel, int set) const {
  stream.launch(kernel, launches[set].inputs, launches[set].outputs);
}

std::vector<Array> Arguments::readResults() const {
  stream.finish();
  std::vector<Array> results;
  results.reserve(outputs.size());
  for (const DeviceArray &output : outputs)
    results.push_back(output.read(stream));
  return results;
}

reference::Verdict compareAll(const std::vector<Array> &results,
                              const std::vector<reference::Bounds> &bounds) {
  std::int64_t unbounded = 0;
  for (std::size_t i = 0; i < results.size(); ++i) {
    reference::Verdict verdict = reference::compare(results[i], bounds[i]);
    if (verdict.wrong != 0) {
      if (results.size() > 1)
        verdict.message = concat("in result ", i, ", ", verdict.message);
      return verdict;
    }
    unbounded += verdict.unbounded;
  }
  return {0, unbounded};
}

} // namespace hetero::tool
