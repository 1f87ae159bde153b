// The CUDA back end, against the fake driver.

#include "runtime/device/Backend.h"
#include "test/runtime/Allocations.h"
#include "test/runtime/HandWritten.h"
#include "test/runtime/fake/Control.h"

#include <cuda.h>

namespace hetero::test {
namespace {

using namespace runtime;
using testing::ElementsAre;

class Cuda : public testing::Test {
protected:
  ~Cuda() override {
    driver.dropsLaunches = false;
    driver.initResult = CUDA_SUCCESS;
    driver.computeMode = CU_COMPUTEMODE_DEFAULT;
    driver.recover();
  }

  Tensor onDevice(const Floats &values, const Extents &sizes) {
    Buffer buffer(device, values.size() * sizeof(float));
    queue.write(buffer, values.data(), buffer.bytes()).wait();
    return {buffer, ElementType::F32, sizes};
  }

  /// Launches a kernel with the product's signature, on rows x 4 tensors.
  void launchOnRows(const Launch &launch, int rows) {
    Tensor a(ElementType::F32, {rows, 4}), b(ElementType::F32, {4, 4});
    Tensor c(ElementType::F32, {rows, 4});
    queue.launch(
        kernelOf(device, productSignature(), variantOf(device, {launch})),
        {a, b}, {c});
  }

  /// The tensor map that a kernel receives for this input.
  fake::MapFields mapOf(const Tensor &input, const TensorMapRecipe &recipe) {
    static fake::MapFields seen;
    driver.kernels["map"] = {[](void *const *arguments, std::int32_t,
                                std::int32_t, void *, runtime::HostPoll *) {
                               seen = argument<fake::MapFields>(arguments, 0);
                             },
                             {128}};
    Parameter parameter{.type = input.type()};
    for (std::int64_t size : input.sizes())
      parameter.sizes.push_back({size});
    Launch launch{.kernel = "map",
                  .arguments = {{Argument::Kind::TensorMap, 0, 0, recipe}}};
    queue
        .launch(kernelOf(device, {"map", {parameter}, {{}}},
                         variantOf(device, {launch})),
                {input}, {Tensor(ElementType::F32, {})})
        .wait();
    return seen;
  }

  fake::State &driver = fake::state();
  Device device = testDevices()[1];
  Queue queue{device};
  Floats values = numbers(16);
};

TEST_F(Cuda, DescribesItsDevices) {
  TargetInfo target = targetOf(device);
  EXPECT_EQ(target.name, "sm_90a");
  EXPECT_EQ(target.multiprocessors, fake::kMultiprocessors);
  EXPECT_EQ(target.sharedBytes, 227 << 10);
  EXPECT_EQ(target.gigabytesPerSecond, 3352);
  EXPECT_EQ(device.info().driver, "CUDA 12.8");
  EXPECT_EQ(Device::named("gpu"), device);
  EXPECT_THAT([] { Device::named("cuda:2"); },
              failsWith(Error::Code::Unsupported, "sm_60 is older than sm_75"));
}

TEST_F(Cuda, AProhibitedDeviceIsListedWithItsRemedy) {
  driver.computeMode = CU_COMPUTEMODE_PROHIBITED;
  DeviceInfo info = discoverCuda().devices.at(0)->info;
  EXPECT_EQ(info.problem, "its compute mode is prohibited");
  EXPECT_THAT(info.remedy, testing::HasSubstr("nvidia-smi --compute-mode"));
  driver.computeMode = CU_COMPUTEMODE_EXCLUSIVE_PROCESS;
  EXPECT_EQ(discoverCuda().devices.at(0)->info.problem, "");
}

TEST_F(Cuda, ADriverThatCannotStartSaysWhatToDo) {
  for (auto [result, remedy] :
       {std::pair(CUDA_ERROR_STUB_LIBRARY, "stubs folder"),
        {CUDA_ERROR_NO_DEVICE, "CUDA_VISIBLE_DEVICES"},
        {CUDA_ERROR_NOT_INITIALIZED, "start it with exec"},
        {CUDA_ERROR_DEVICE_UNAVAILABLE, "another process may hold"},
        {CUDA_ERROR_SYSTEM_DRIVER_MISMATCH, "reboot"}}) {
    driver.initResult = result;
    Discovery found = discoverCuda();
    EXPECT_TRUE(found.devices.empty());
    EXPECT_THAT(found.whyNone, testing::AllOf(testing::HasSubstr("cuInit"),
                                              testing::HasSubstr(remedy)));
  }
}

TEST_F(Cuda, RestoresTheCallersContext) {
  auto *other = static_cast<CUcontext>(nativeContext(testDevices()[2]));
  cuCtxPushCurrent(other);
  launchOnRows(productLaunch(0, 1, 2), 4);
  CUcontext after = nullptr;
  cuCtxPopCurrent(&after);
  EXPECT_EQ(after, other);
  cuCtxGetCurrent(&after);
  EXPECT_EQ(after, nullptr);
}

TEST_F(Cuda, PassesTheShapeOfALaunch) {
  Launch launch{.kernel = "nothing",
                .grid = {.axes = {{{.input = 0}, 8}, {{.constant = 3}}}},
                .threads = 384,
                .cluster = 2,
                .sharedBytes = 200 << 10,
                .isDependentLaunch = true};
  launchOnRows(launch, 17);
  EXPECT_THAT(driver.lastLaunch,
              testing::FieldsAre(3 * 3 * 2, 384, 200 << 10, 2, true));
}

TEST_F(Cuda, OverlapsInAGraphOnlyBehindAKernelThatAllowsIt) {
  Tensor a = onDevice(Floats(16), {4, 4}), c = onDevice(Floats(16), {4, 4});
  auto kernelThat = [&](bool isDependentLaunch) {
    Launch launch{.kernel = "nothing", .isDependentLaunch = isDependentLaunch};
    return kernelOf(device, productSignature(), variantOf(device, {launch}));
  };
  Kernel early = kernelThat(true), plain = kernelThat(false);
  std::vector<bool> overlaps;
  auto replay = record(queue, [&] {
    for (const Kernel &kernel : {early, early, plain, early, early}) {
      queue.launch(kernel, {a, a}, {c});
      overlaps.push_back(driver.lastLaunch.overlaps);
    }
  });
  EXPECT_THAT(overlaps, ElementsAre(false, true, false, false, true));
}

TEST_F(Cuda, CapsResidentGridsByWhatFits) {
  Launch launch{.kernel = "nothing",
                .grid = {.axes = {{{.input = 0}}}, .resident = 2}};
  launchOnRows(launch, 1000);
  EXPECT_EQ(driver.lastLaunch.blocks, 2 * fake::kMultiprocessors);
  launch.cluster = 2;
  launchOnRows(launch, 1000);
  EXPECT_EQ(driver.lastLaunch.blocks, 2 * fake::kActiveClusters);
  launchOnRows(launch, 5);
  EXPECT_EQ(driver.lastLaunch.blocks, 10);
}

TEST_F(Cuda, EncodesTensorMaps) {
  Buffer buffer(device, 1 << 16);
  Tensor columnMajor(buffer, ElementType::BF16, {3, 10, 20}, {0, 1, 16}, 8);
  fake::MapFields map = mapOf(columnMajor, {{1, 2, 0}, {64, 32, 1}, 128});
  EXPECT_EQ(map.address, static_cast<char *>(nativeMemory(buffer)) + 16);
  EXPECT_EQ(map.type, CU_TENSOR_MAP_DATA_TYPE_UINT16);
  EXPECT_EQ(map.swizzle, CU_TENSOR_MAP_SWIZZLE_128B);
  EXPECT_EQ(map.promotion, CU_TENSOR_MAP_L2_PROMOTION_L2_128B);
  EXPECT_THAT(map.sizes, ElementsAre(10, 20, 3, 0, 0));
  EXPECT_THAT(map.strides, ElementsAre(32, 0, 0, 0));
  EXPECT_THAT(map.box, ElementsAre(64, 32, 1, 0, 0));

  Tensor oneRow(buffer, ElementType::F32, {1, 5}, {-3, 1});
  map = mapOf(oneRow, {{1, 0}, {8, 8}, 32, /*roundToTf32=*/true});
  EXPECT_EQ(map.strides[0], 32);
  EXPECT_EQ(map.type, CU_TENSOR_MAP_DATA_TYPE_TFLOAT32);

  using enum TensorMapRecipe::Clipping;
  auto linesOf = [&](std::int64_t rows, TensorMapRecipe::Clipping clipping) {
    return mapOf(Tensor(buffer, ElementType::F32, {rows, 8}),
                 {.axes = {1, 0}, .box = {8, 64}, .clipping = clipping})
        .box[1];
  };
  EXPECT_EQ(linesOf(3, ToBuffer), 3);
  EXPECT_EQ(linesOf(70, ToBuffer), 64);
  EXPECT_EQ(linesOf(70, ToRemainder), 6);
  EXPECT_EQ(linesOf(128, ToRemainder), 64);

  Tensor images(buffer, ElementType::F16, {2, 9, 16});
  TensorMapRecipe windows{.axes = {2, 1, 0},
                          .box = {16, 64, 1},
                          .lower = {-1},
                          .upper = {-1},
                          .steps = {2}};
  EXPECT_THAT(mapOf(images, windows).box, ElementsAre(16, 64, 0, 0, 0));
  windows.upper = {-10};
  EXPECT_THAT([&] { mapOf(images, windows); },
              failsWith(Error::Code::Driver, "cuTensorMapEncodeIm2col"));

  Tensor empty(buffer, ElementType::I8, {4, 0});
  EXPECT_EQ(mapOf(empty, {{1, 0}, {16, 8}}).rank, 0);
}

TEST_F(Cuda, ReusesATensorMapOnlyForTheSameRequest) {
  Buffer buffer(device, 1 << 16);
  auto encodings = [&](const Tensor &tensor, const TensorMapRecipe &recipe) {
    int before = driver.mapsEncoded;
    mapOf(tensor, recipe);
    return driver.mapsEncoded - before;
  };
  auto rows = [&](std::int64_t count, std::int64_t stride = 16,
                  std::int64_t offset = 0) {
    return Tensor(buffer, ElementType::F32, {count, 8}, {stride, 1}, offset);
  };
  const TensorMapRecipe recipe{{1, 0}, {8, 8}, 32};
  EXPECT_EQ(encodings(rows(4), recipe), 1);
  EXPECT_EQ(encodings(rows(5), recipe), 1);
  EXPECT_EQ(encodings(rows(4, 32), recipe), 1);
  EXPECT_EQ(encodings(rows(4, 16, 4), recipe), 1);
  EXPECT_EQ(encodings(rows(4), {{1, 0}, {8, 16}, 32}), 1);
  EXPECT_EQ(encodings(rows(4), {{1, 0}, {8, 8}, 64}), 1);
  EXPECT_EQ(encodings(rows(4), {{1, 0}, {8, 8}, 32, true}), 1);
  EXPECT_EQ(encodings(rows(4), recipe), 0);
  // Enough to push the first ones out, and to find them pushed out.
  for (int round = 0; round < 2; ++round)
    for (int count = 2; count < 100; ++count)
      EXPECT_EQ(mapOf(rows(count), recipe).sizes[1], count);
}

TEST_F(Cuda, AWarmLaunchAllocatesNothingAndRecordsNoEvent) {
  Tensor a = owned(values, 4), b = onDevice(values, {4, 4});
  Tensor c(ElementType::F32, {4, 4});
  Kernel kernel = twoProductsOn(device);
  for (int warmUp = 0; warmUp < 2; ++warmUp)
    queue.launch(kernel, {a, b}, {c}).wait();
  driver.dropsLaunches = true;
  int events = driver.eventsRecorded;
  std::size_t before = allocationsOnThisThread();
  for (int count = 0; count < 100; ++count)
    queue.launch(kernel, {a, b}, {c});
  EXPECT_EQ(allocationsOnThisThread(), before);
  EXPECT_EQ(driver.eventsRecorded, events);
}

TEST_F(Cuda, AGraphOutlivesTheGrowthOfTheWorkspace) {
  Tensor a = onDevice(values, {4, 4});
  Tensor c = onDevice(Floats(16), {4, 4});
  Kernel kernel = twoProductsOn(device);
  // The first launch compiles, loads and allocates inside the capture.
  auto replay = record(queue, [&] { queue.launch(kernel, {a, a}, {c}); });
  EXPECT_EQ(c.read<float>(), Floats(16));

  Tensor tall = onDevice(Floats(4000), {1000, 4});
  Tensor result = onDevice(Floats(4000), {1000, 4});
  kernel.prepare({tall, a}, {result});
  int objects = driver.liveObjects;
  queue.launch(kernel, {tall, a}, {result});
  queue.finish();
  EXPECT_EQ(driver.liveObjects, objects + 1);
  EXPECT_NEAR(replay(), 2e-3, 1e-9);
  EXPECT_EQ(c.read<float>(), multiply(multiply(values, values, 4), values, 4));
}

TEST_F(Cuda, CapturesOnTheCallersStreamAfterWorkOnAnother) {
  auto *stream = static_cast<CUstream>(nativeStream(queue));
  Queue wrapped = Queue::wrap(device, stream);
  Queue other(device);
  Kernel kernel = productOn(device);
  Tensor a = onDevice(values, {4, 4});
  Tensor b(ElementType::F32, {4, 4}), c(ElementType::F32, {4, 4});
  other.launch(kernel, {a, a}, {b});
  auto replay = record(wrapped, [&] { wrapped.launch(kernel, {b, a}, {c}); });
  replay();
  EXPECT_EQ(c.read<float>(), multiply(multiply(values, values, 4), values, 4));
  EXPECT_THAT([&] { Queue::wrap(testDevices()[2], stream); },
              isRefusedWith("primary context of cuda:1"));
}

TEST_F(Cuda, RefusesToCaptureACopyOfHostMemory) {
  Tensor a(values, {4, 4}), c(ElementType::F32, {4, 4});
  Kernel kernel = productOn(device);
  auto launch = [&] { queue.launch(kernel, {a, a}, {c}); };
  EXPECT_THAT([&] { record(queue, launch); },
              failsWith(Error::Code::Unsupported, "cannot be captured"));
  launch();
  EXPECT_EQ(c.read<float>(), multiply(values, values, 4));
}

TEST_F(Cuda, ADriverTooOldForThePtxSaysSo) {
  Variant variant = variantOf(device, {productLaunch(0, 1, 2)});
  variant.images[0].bytes = ".version 9.0\n.target sm_90a";
  Tensor a(values, {4, 4}), c(ElementType::F32, {4, 4});
  EXPECT_THAT(
      [&] {
        kernelOf(device, productSignature(), variant).prepare({a, a}, {c});
      },
      failsWith(Error::Code::Unsupported,
                "PTX 9.0 on cuda:0, whose driver is for CUDA 12.8; install a "
                "newer NVIDIA driver"));
}

TEST_F(Cuda, ThePerThreadStreamMeansTheSameToTheQueuesThread) {
  Queue wrapped = Queue::wrap(device, CU_STREAM_PER_THREAD);
  Floats result(16);
  Tensor a = onDevice(values, {4, 4}), c(result, {4, 4});
  Tensor b(ElementType::F32, {4, 4});
  Kernel kernel = productOn(device);
  // The caller issues the first, and the queue's thread the second.
  wrapped.launch(kernel, {a, a}, {b});
  wrapped.launch(kernel, {b, a}, {c}).wait();
  EXPECT_EQ(result, multiply(multiply(values, values, 4), values, 4));
}

TEST_F(Cuda, AnotherQueueIsNotDrawnIntoACapture) {
  Tensor a = onDevice(values, {4, 4});
  Tensor b(ElementType::F32, {4, 4}), c(ElementType::F32, {4, 4});
  Kernel kernel = productOn(device);
  Queue other(device);
  record(queue, [&] {
    queue.launch(kernel, {a, a}, {b});
    EXPECT_THAT([&] { other.launch(kernel, {b, a}, {c}).wait(); },
                failsWith(Error::Code::Unsupported, "being captured"));
  });
}

TEST_F(Cuda, ATensorOutlastsItsWorkEvenIfNoEventCanBeMade) {
  Kernel kernel = productOn(device);
  Tensor a = onDevice(values, {4, 4});
  {
    Tensor c(ElementType::F32, {4, 4});
    queue.launch(kernel, {a, a}, {c});
    EXPECT_EQ(driver.unfinishedWork, 1);
    driver.failNext("cuEventCreate");
  }
  EXPECT_EQ(driver.failedCall, "cuEventCreate");
  EXPECT_EQ(driver.unfinishedWork, 0);
}

} // namespace
} // namespace hetero::test
