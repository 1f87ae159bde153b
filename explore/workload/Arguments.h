// A workload's inputs and results in a device's memory.

#ifndef HETERO_EXPLORE_WORKLOAD_ARGUMENTS_H
#define HETERO_EXPLORE_WORKLOAD_ARGUMENTS_H

#include "check/reference/Compare.h"
#include "check/reference/DeviceArray.h"
#include "explore/workload/Workload.h"

namespace hetero::explore {

using reference::Array;
using reference::DeviceArray;

/// There may be several equal sets, so that launches need not find their inputs
/// in the cache. Results are read from set 0.
class HETERO_API Arguments {
public:
  /// The memory is uninitialised until `write`, which `prepare` does not need.
  Arguments(const Workload &workload, const Queue &queue, int sets = 1);

  void write(std::vector<Array> arrays);
  /// Poisons the results, and restores inputs that a launch has updated.
  void reset() const;

  /// Compiles the kernel's variant for these arguments, and gives its class.
  runtime::Guard prepare(const Kernel &kernel) const;
  /// Gives their class without compiling.
  runtime::Guard guard() const;
  void launch(const Kernel &kernel, int set = 0) const;
  std::vector<Array> readResults() const;

  int sets() const { return static_cast<int>(launches.size()); }
  const Queue &queue() const { return stream; }
  const std::vector<Array> &hostInputs() const { return values; }
  const DeviceArray &input(int index) const { return inputs[index]; }
  const DeviceArray &output(int index) const { return outputs[index]; }

private:
  struct ArgumentSet {
    std::vector<Input> inputs;
    std::vector<Tensor> outputs;
  };

  runtime::Signature signature;
  Queue stream;
  std::vector<Array> values;
  std::vector<DeviceArray> inputs;
  std::vector<DeviceArray> outputs;
  std::vector<reference::ArrayLayout> outputLayouts;
  std::vector<ArgumentSet> launches;
};

/// The class of these arguments, found without compiling.
HETERO_API runtime::Guard guardOf(const Device &device,
                                  const runtime::Signature &signature,
                                  List<Input> inputs, List<Tensor> outputs);

/// All results as one; the message is about the first that is wrong.
HETERO_API reference::Verdict
compareAll(const std::vector<Array> &results,
           const std::vector<reference::Bounds> &bounds);

} // namespace hetero::explore

#endif // HETERO_EXPLORE_WORKLOAD_ARGUMENTS_H
