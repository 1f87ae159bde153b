// An artifact is refused, or is written and read back unchanged. It is then
// loaded on a fake GPU, where a launch is planned and checked but runs no code.

#include "hetero/Load.h"
#include "runtime/Internal.h"
#include "runtime/artifact/Format.h"
#include "test/fuzz/Fuzz.h"
#include "test/runtime/fake/Control.h"

#include <algorithm>
#include <utility>

namespace hetero::fuzz {
namespace {

using runtime::Artifact;
namespace fake = test::fake;

/// What needs more is refused, which keeps the rounds quick.
constexpr std::size_t kTensorBytes = 1 << 15, kLargestAllocation = 1 << 20;

/// Says whether `step` succeeded. It may refuse, but not blame Hetero itself.
bool attempt(const std::function<void()> &step) {
  try {
    step();
    return true;
  } catch (const Error &error) {
    require(error.code() != Error::Code::Internal,
            std::string("the file is to blame for: ") + error.what());
    return false;
  }
}

/// A tensor whose sizes are the parameter's, or else `freeSize`.
Tensor makeTensor(const Device &device, const ParameterInfo &parameter,
                  std::int64_t freeSize, std::int64_t offset) {
  std::vector<std::int64_t> sizes(parameter.sizes.begin(),
                                  parameter.sizes.end());
  std::ranges::replace(sizes, -1, freeSize);
  return {Buffer(device, kTensorBytes), parameter.type, sizes, {}, offset};
}

void launch(const Queue &queue, const Kernel &kernel, std::int64_t freeSize,
            std::int64_t offset) {
  std::vector<Input> inputs;
  for (const ParameterInfo &input : kernel.inputs())
    inputs.push_back(input.isScalar
                         ? Input(1)
                         : makeTensor(queue.device(), input, freeSize, offset));
  std::vector<Tensor> outputs;
  for (ParameterInfo output : kernel.outputs()) {
    output.sizes = kernel.outputSizes(outputs.size(), inputs);
    outputs.push_back(makeTensor(queue.device(), output, 0, offset));
  }

  fake::state().lastLaunch = {};
  queue.launch(kernel, inputs, outputs).wait();
  const fake::LaunchSeen &seen = fake::state().lastLaunch;
  const runtime::Variant &variant =
      runtime::variantFor(kernel, inputs, outputs);
  auto wasSeen = [&](const runtime::Launch &launch) {
    return std::cmp_equal(launch.threads, seen.threads);
  };
  require(seen.blocks == 0 || std::ranges::any_of(variant.launches, wasSeen),
          "the driver gets a launch of the chosen variant");
  require(variant.target.starts_with("sm_"), "the variant suits the device");
}

void run(const Artifact &artifact, std::string_view file) {
  static const Queue queue(Device::named("cuda:0"));
  fake::State &driver = fake::state();
  driver.dropsLaunches = true;
  driver.largestAllocation = kLargestAllocation;
  driver.kernels.clear();
  for (const runtime::Variant &variant : artifact.variants)
    for (const runtime::Launch &launch : variant.launches)
      driver.kernels[launch.kernel] = {};

  attempt([&] {
    Kernel kernel = load(queue.device(), std::as_bytes(std::span(file)));
    attempt([&] { launch(queue, kernel, 16, 0); });
    attempt([&] { launch(queue, kernel, 3, 1); });
    attempt([&] { launch(queue, kernel, 0, 0); });
  });
}

} // namespace

void checkInput(std::string_view bytes) {
  Artifact artifact;
  if (!attempt([&] { artifact = runtime::decodeArtifact(bytes); }))
    return;
  std::string file = runtime::encodeArtifact(artifact);
  require(runtime::encodeArtifact(runtime::decodeArtifact(file)) == file,
          "what is written reads back");
  run(artifact, bytes);
}

} // namespace hetero::fuzz
