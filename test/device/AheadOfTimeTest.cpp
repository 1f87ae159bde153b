// An artifact has few variants, so most launches run code that was compiled for
// other sizes, and that assumes less than the arguments offer.

#include "compiler/aot/Aot.h"
#include "runtime/Internal.h"
#include "runtime/artifact/Choose.h"
#include "runtime/artifact/Format.h"
#include "test/device/DeviceTest.h"

namespace hetero::test {
namespace {

HETERO_DEVICE_SUITE(AheadOfTime);

constexpr Shape kShapes[] = {
    kRagged,
    {264, 136, 520, "aligned, and larger than the smallest samples"},
    {1, 72, 40, "one row, whose stride is made up"},
    {40, 1, 24, "one column, which passes for column-major"},
    {24, 40, 1, "operands with two unit strides"},
    {1, 1, 1, "no strides at all"},
    {16, 16, 0, "empty operands"},
    {0, 16, 16, "an empty result"},
};

constexpr View kViews[] = {
    kDense,
    {.pitch = Pitch::Aligned},
    {.pitch = Pitch::Odd, .offset = 1},
    {.columnMajor = true},
    {.step = 3, .reversed = true},
};

/// Variations on `model` that leave its program the same.
std::vector<Case> variationsOf(const Case &model) {
  std::vector<Case> cases;
  for (const Shape &shape : kShapes) {
    Case test = model;
    test.shape = shape;
    test.shape.batch = model.shape.batch;
    for (const View &view : kViews)
      cases.push_back(test.withViews(view));
    test = test.withViews(kDense);
    test.b.columnMajor = true;
    cases.push_back(test);
    test.workspace = Workspace::None;
    cases.push_back(test);
    // On a GPU, these inputs are packed.
    test.workspace = model.workspace;
    test.a = {.step = 3, .reversed = true};
    cases.push_back(test);
  }
  return cases;
}

Kernel loadOn(const Device &device, const runtime::Artifact &artifact) {
  std::string file = runtime::encodeArtifact(artifact);
  return load(device, std::as_bytes(std::span(file)));
}

void checkArtifact(const Device &device, const Case &model,
                   const aot::AotRequest &request) {
  runtime::Artifact artifact =
      aot::compile(compiler::Program::parse(programOf(model).mlir), request);
  // Without its own code, lavapipe runs that of the GPUs.
  std::erase_if(artifact.variants, [](const runtime::Variant &variant) {
    return variant.target == runtime::kSoftwareVulkan;
  });
  Kernel kernel = loadOn(device, artifact);
  std::vector<Case> cases = variationsOf(model);
  expectNoFaults(
      cases.size(),
      [&](std::size_t index) {
        Trial trial(Queue(device), programOf(cases[index]));
        trial.launch(kernel).wait();
        return trial.faults();
      },
      [&](std::size_t index) { return describe(cases[index]); });
}

std::string targetOf(const Device &device) {
  return runtime::artifactTargetOf(runtime::targetOf(device));
}

TEST_P(AheadOfTime, TheUsualVariantsServeEverySizeAndView) {
  checkArtifact(device, {.shape = kEven, .types = isGpu() ? kBf16 : kF32},
                {.targets = {targetOf(device)}});
}

TEST_P(AheadOfTime, VariantsForOneRowServeABatchOfAnySizeInPlace) {
  checkArtifact(
      device,
      {.shape = {8, 8, 8, "", 3},
       .alpha = 2,
       .beta = -1,
       .update = Update::InPlace},
      {.targets = {targetOf(device)}, .sizes = {{0, 1, {1}}}, .views = {"n"}});
}

// These have loads that all threads share, in branches that none takes.
TEST_P(AheadOfTime, AGroupedProductReadsNothingThatItSkips) {
  for (const TestProgram &program :
       {programOf({.shape = {9, 8, 16, "no groups"}}, {}),
        programOf({.shape = kRagged, .staticSizes = true},
                  {{-1, INT32_MIN, 7, 150}})}) {
    runtime::Artifact artifact =
        aot::compile(compiler::Program::parse(program.mlir),
                     {.targets = {targetOf(device)}, .views = {"n"}});
    Trial trial(Queue(device), program);
    trial.launch(loadOn(device, artifact)).wait();
    EXPECT_EQ(trial.faults(), "");
  }
}

TEST_P(AheadOfTime, CodeForOlderDevicesIsRightToo) {
  std::vector<std::string> targets{"spirv-gpu"};
  if (isHost())
    targets = {"x86-64"};
  else if (device.info().target == "vulkan")
    targets = {"vulkan"};
  else if (computeCapability() >= 80)
    targets = {"sm_75", "sm_80"};
  else if (!device.info().target.starts_with("spirv"))
    targets = {computeCapability() > 0 ? "sm_75" : "sm_75-opencl"};
  for (const std::string &target : targets)
    checkArtifact(
        device, {.shape = kEven, .types = kF16},
        {.targets = {target}, .sizes = {{0, 0, {512}}}, .views = {"n"}});
}

} // namespace
} // namespace hetero::test
