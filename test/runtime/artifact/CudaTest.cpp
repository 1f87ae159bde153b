// What an artifact launches on the fake CUDA driver, whose chips are sm_90.

#include "hetero/Load.h"
#include "linear.h"
#include "runtime/Internal.h"
#include "test/runtime/Allocations.h"
#include "test/runtime/Support.h"
#include "test/runtime/artifact/Golden.h"
#include "test/runtime/fake/Control.h"

namespace hetero::test {
namespace {

using namespace runtime;

class OnFakeCuda : public testing::Test {
protected:
  Tensor tensor(ElementType type, const Extents &sizes,
                std::int64_t offset = 0) const {
    Tensor shape(type, sizes);
    return {Buffer(device, (shape.elements() + offset) * bytesOf(type)),
            type,
            sizes,
            {},
            offset};
  }

  /// The fake runs no PTX, but must know the kernels' names.
  const Variant &launch(const Kernel &kernel, List<Input> inputs,
                        const Tensor &output) const {
    fake::state().dropsLaunches = true;
    for (const char *suffix : {"_0", "_1", "_2"})
      fake::state().kernels["hetero_" + signatureOf(kernel).name + suffix] = {};
    queue.launch(kernel, inputs, {output}).wait();
    const Variant &variant = variantFor(kernel, inputs, {output});
    EXPECT_EQ(fake::state().lastLaunch.sharedBytes,
              variant.launches.back().sharedBytes);
    return variant;
  }

  Device device = Device::named("cuda:0");
  Queue queue{device};
};

TEST_F(OnFakeCuda, TheNewestTargetThatTheChipRunsIsChosen) {
  Tensor x = tensor(ElementType::F32, {64, 64});
  Tensor y = tensor(ElementType::F32, {64, 64});
  Tensor bias = tensor(ElementType::F32, {64});
  EXPECT_EQ(launch(embedded::linear(device), {x, x, bias}, y).target, "sm_80");
}

TEST_F(OnFakeCuda, AHopperFileOfVersion1PicksAVariantForEachView) {
  Kernel kernel = loadFile(device, goldenPath("hopper-v1.hetero"));
  Tensor a = tensor(ElementType::BF16, {256, 256});
  Tensor c = tensor(ElementType::BF16, {256, 256});
  int maps = fake::state().mapsEncoded;
  const Variant &fast = launch(kernel, {a, a.transposed()}, c);
  EXPECT_THAT(fast.images.at(0).bytes, testing::HasSubstr("wgmma"));
  EXPECT_GT(fake::state().mapsEncoded, maps);

  Tensor shifted = tensor(ElementType::BF16, {256, 256}, 1);
  EXPECT_EQ(launch(kernel, {shifted, a.transposed()}, c).guard.views.at(0),
            ViewClass{.unitAxis = 1});
  const Variant &general = launch(kernel, {a.transposed(), a}, c);
  EXPECT_EQ(general.guard.views, std::vector<ViewClass>(3));
  EXPECT_TRUE(general.temporaries.empty());
}

TEST_F(OnFakeCuda, AWarmLaunchAllocatesNothing) {
  Kernel kernel = loadFile(device, goldenPath("hopper-v1.hetero"));
  Tensor a = tensor(ElementType::BF16, {256, 256});
  Tensor b = a.transposed();
  Tensor c = tensor(ElementType::BF16, {256, 256});
  for (int turn = 0; turn < 4; ++turn)
    launch(kernel, {a, b}, c);
  std::size_t before = allocationsOnThisThread();
  queue.launch(kernel, {a, b}, {c});
  EXPECT_EQ(allocationsOnThisThread(), before);
}

} // namespace
} // namespace hetero::test
