#include "codegen/measure/Workload.h"

#include "codegen/measure/Random.h"
#include "runtime/Internal.h"

namespace hetero::measure {

reference::Layout Operand::layout() const {
  reference::Layout seen = view.value_or(
      reference::Layout{sizes, reference::rowMajorStrides(sizes)});
  if (isTransposed)
    for (reference::Sizes *axes : {&seen.sizes, &seen.strides})
      std::swap(axes->rbegin()[0], axes->rbegin()[1]);
  return seen;
}

std::vector<reference::Array> Workload::makeInputs() const {
  std::vector<reference::Array> arrays;
  arrays.reserve(inputs.size());
  for (std::size_t i = 0; i < inputs.size(); ++i)
    arrays.push_back(givenInputs.contains(i)
                         ? givenInputs.at(i)
                         : randomArray(inputs[i].type, inputs[i].sizes, i));
  return arrays;
}

reference::Reference
Workload::makeReference(const std::optional<Device> &device) const {
  std::vector<reference::Layout> layouts;
  layouts.reserve(inputs.size());
  for (const Operand &input : inputs)
    layouts.push_back(input.layout());
  bool isGpu = device && device->info().kind == DeviceInfo::Kind::Gpu;
  return {source(), layouts, isGpu ? device : std::nullopt};
}

int Workload::countSets(const Device &device) const {
  constexpr double kMaxSets = 256;
  if (device.info().kind != DeviceInfo::Kind::Gpu)
    return 1;
  double bytes = 1;
  for (const auto *operands : {&inputs, &outputs})
    for (const Operand &operand : *operands)
      bytes += static_cast<double>(reference::countElements(operand.sizes) *
                                   runtime::bytesOf(operand.type));
  // OpenCL drivers tell of no L2, or of the wrong cache.
  auto cache = static_cast<double>(
      std::max<std::int64_t>(runtime::targetOf(device).cacheBytes, 48 << 20));
  if (bytes > 8 * cache)
    return 1;
  return static_cast<int>(std::min((2 * cache / bytes) + 2, kMaxSets));
}

} // namespace hetero::measure
