#include "explore/workload/Workload.h"

#include "compiler/records/Records.h"
#include "explore/workload/GroupEnds.h"
#include "explore/workload/Random.h"
#include "runtime/Internal.h"

namespace hetero::explore {

reference::ArrayLayout ArrayShape::layout() const {
  reference::ArrayLayout seen = view.value_or(
      reference::ArrayLayout{sizes, reference::rowMajorStrides(sizes)});
  if (isTransposed)
    for (reference::Sizes *axes : {&seen.sizes, &seen.strides})
      std::swap(axes->rbegin()[0], axes->rbegin()[1]);
  return seen;
}

template <typename T>
static std::vector<T> swapLastTwo(std::vector<T> values, bool swaps = true) {
  if (swaps)
    std::swap(values.rbegin()[0], values.rbegin()[1]);
  return values;
}

runtime::Guard Workload::guard() const {
  // Classify the arrays as they are stored, then turn the transposed ones back.
  runtime::Signature stored = program.signature();
  std::vector<Extents> sizes;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    stored.inputs[i].sizes =
        swapLastTwo(stored.inputs[i].sizes, inputs[i].isTransposed);
    sizes.emplace_back(inputs[i].sizes);
  }
  runtime::Guard guard = runtime::denseGuard(stored, sizes);
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    int last = static_cast<int>(inputs[i].sizes.size()) - 1;
    int &unit = guard.views[i].unitAxis;
    if (inputs[i].isTransposed && unit >= last - 1)
      unit = unit == last ? last - 1 : last;
    guard.views[i].joins &= !inputs[i].isTransposed;
  }
  return guard;
}

std::vector<reference::Array> Workload::makeInputs() const {
  std::vector<reference::Array> arrays;
  arrays.reserve(inputs.size());
  for (std::size_t i = 0; i < inputs.size(); ++i)
    arrays.push_back(givenInputs.contains(i)
                         ? givenInputs.at(i)
                         : randomArray(inputs[i].type, inputs[i].sizes, i));
  drawGroupEnds(*this, arrays);
  return arrays;
}

reference::Reference
Workload::makeReference(const std::optional<Device> &device) const {
  std::vector<reference::ArrayLayout> layouts;
  layouts.reserve(inputs.size());
  for (const ArrayShape &input : inputs)
    layouts.push_back(input.layout());
  bool isGpu = device && device->info().kind == DeviceInfo::Kind::Gpu;
  return {source(), layouts, isGpu ? device : std::nullopt,
          reference::Reference::kLargeProduct, givenInputs};
}

int Workload::countSets(const Device &device) const {
  constexpr double kMaxSets = 256;
  if (device.info().kind != DeviceInfo::Kind::Gpu)
    return 1;
  double bytes = 1;
  for (const auto *operands : {&inputs, &outputs})
    for (const ArrayShape &operand : *operands)
      bytes += static_cast<double>(reference::countElements(operand.sizes) *
                                   runtime::bytesOf(operand.type));
  // OpenCL drivers tell of no L2, or of the wrong cache.
  auto cache = static_cast<double>(
      std::max<std::int64_t>(runtime::targetOf(device).cacheBytes, 48 << 20));
  if (bytes > 8 * cache)
    return 1;
  return static_cast<int>(std::min((2 * cache / bytes) + 2, kMaxSets));
}

Workload makeWorkload(const GemmProblem &problem, DynamicSizes dynamic) {
  Gemm gemm = problem.toGemm();
  auto program = compiler::Program::describe(gemm);
  const runtime::Signature fixed = program.signature();
  if (dynamic == DynamicSizes::All)
    gemm.batch = gemm.n = gemm.k = Gemm::kDynamic;
  if (dynamic != DynamicSizes::None) {
    gemm.m = Gemm::kDynamic;
    program = compiler::Program::describe(gemm);
  }
  auto operandsOf = [](const std::vector<runtime::Parameter> &parameters) {
    std::vector<ArrayShape> operands;
    for (const runtime::Parameter &parameter : parameters) {
      operands.push_back({parameter.type});
      for (const runtime::Size &size : parameter.sizes)
        operands.back().sizes.push_back(size.constant);
    }
    return operands;
  };
  Workload workload = {.program = program,
                       .inputs = operandsOf(fixed.inputs),
                       .outputs = operandsOf(fixed.outputs),
                       .gemm = problem};
  workload.inputs[0].isTransposed = problem.transposesA();
  workload.inputs[1].isTransposed = problem.transposesB();
  for (ArrayShape &input : workload.inputs)
    input.sizes = swapLastTwo(input.sizes, input.isTransposed);
  return workload;
}

std::vector<std::string> schedulesOn(const Device &device,
                                     const Workload &workload,
                                     const runtime::Guard &guard,
                                     const compiler::CompileOptions &settings) {
  return workload.program.schedules(
      runtime::targetOf(device), guard,
      tuning::withRecord(settings, workload.program, device, guard));
}

} // namespace hetero::explore
