#include "bindings/c/Boundary.h"
#include "hetero/Load.h"

#include <algorithm>

using namespace hetero;
using namespace hetero::capi;
using runtime::refuse;

namespace {

const Tensor &tensorFrom(const hetero_tensor *tensor, const char *role,
                         size_t index) {
  if (!tensor)
    refuse("the tensor of ", role, " ", index, " is null");
  return tensor->value;
}

Input inputFrom(const hetero_input &input, size_t index) {
  switch (input.kind) {
  case HETERO_INPUT_TENSOR:
    return tensorFrom(input.as.tensor, "input", index);
  case HETERO_INPUT_REAL:
    return input.as.real;
  case HETERO_INPUT_INTEGER:
    return input.as.integer;
  default:
    refuse("input ", index, " has kind ", input.kind,
           ", which is no HETERO_INPUT_ value");
  }
}

std::vector<Input> inputsFrom(const hetero_input *inputs, size_t count) {
  std::vector<Input> values;
  for (const hetero_input &input : arrayOf(inputs, count, "inputs"))
    values.push_back(inputFrom(input, values.size()));
  return values;
}

std::vector<Tensor> outputsFrom(hetero_tensor *const *outputs, size_t count) {
  std::vector<Tensor> values;
  for (const hetero_tensor *output : arrayOf(outputs, count, "outputs"))
    values.push_back(tensorFrom(output, "output", values.size()));
  return values;
}

} // namespace

hetero_status hetero_load(const hetero_device *device, const void *artifact,
                          size_t bytes, hetero_kernel **kernel) {
  return create(__func__, kernel, [&] {
    const auto *first = static_cast<const std::byte *>(artifact);
    return load(unwrap(device, "device"), arrayOf(first, bytes, "artifact"));
  });
}

hetero_status hetero_load_file(const hetero_device *device, const char *path,
                               hetero_kernel **kernel) {
  return create(__func__, kernel, [&] {
    return loadFile(unwrap(device, "device"), nonNull(path, "path"));
  });
}

hetero_status hetero_kernel_describe(const hetero_kernel *kernel,
                                     const hetero_signature **signature) {
  return guarded(__func__, [&] {
    *nonNull(signature, "signature") = &nonNull(kernel, "kernel")->signature;
  });
}

hetero_status hetero_kernel_output_sizes(const hetero_kernel *kernel,
                                         size_t output,
                                         const hetero_input *inputs,
                                         size_t input_count, size_t rank,
                                         int64_t *sizes) {
  return guarded(__func__, [&] {
    Extents found = unwrap(kernel, "kernel")
                        .outputSizes(output, inputsFrom(inputs, input_count));
    if (found.size() != rank)
      refuse("output ", output, " has rank ", found.size(), ", not ", rank);
    std::ranges::copy(found, arrayOf(sizes, rank, "sizes").begin());
  });
}

hetero_status hetero_launch(const hetero_queue *queue,
                            const hetero_kernel *kernel,
                            const hetero_input *inputs, size_t input_count,
                            hetero_tensor *const *outputs, size_t output_count,
                            hetero_event **done) {
  auto launch = [&] {
    return unwrap(queue, "queue")
        .launch(unwrap(kernel, "kernel"), inputsFrom(inputs, input_count),
                outputsFrom(outputs, output_count));
  };
  return done ? create(__func__, done, launch) : guarded(__func__, launch);
}

void hetero_kernel_release(hetero_kernel *kernel) { delete kernel; }
