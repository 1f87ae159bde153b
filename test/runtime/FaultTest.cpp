// What the user sees when a driver fails, shown with the fake ones.

#include "runtime/cuda/Driver.h"
#include "runtime/device/Backend.h"
#include "runtime/opencl/Driver.h"
#include "runtime/support/Handles.h"
#include "runtime/vulkan/Driver.h"
#include "test/runtime/Footprint.h"
#include "test/runtime/HandWritten.h"
#include "test/runtime/fake/Control.h"

#include <numeric>
#include <set>

namespace hetero::test {
namespace {

using namespace runtime;
using fake::Fault;

bool isCuda(const Device &device) {
  return device.info().api == DeviceInfo::Api::Cuda;
}

bool isVulkan(const Device &device) {
  return device.info().api == DeviceInfo::Api::Vulkan;
}

template <typename Result, typename... Parameters>
constexpr bool givesStatus(Result (*)(Parameters...)) {
  return std::is_same_v<Result, VkResult>;
}

/// A program that makes every call that the runtime has for a driver.
class Scenario {
public:
  explicit Scenario(const Device &device) : device(device) {}

  void run() {
    moveBytes();
    launchOnTwoQueues();
    useNativeObjects();
    if (isCuda(device))
      launchAsOnHopper();
  }

private:
  void moveBytes() {
    Buffer pinned(device, 64, Buffer::Kind::Pinned);
    first.fill(pinned, std::int8_t{1});
    first.fill(pinned, std::int16_t{2});
    first.fill(pinned, std::int64_t{3});
    first.write(pinned, x.data(), 64);
    first.copy(buffer, pinned);
    buffer.map().as<float>()[0] = 5;
    x[0] = 5;
    first.read(buffer, result.data(), 64).wait();
    EXPECT_EQ(result, x);
  }

  void launchOnTwoQueues() {
    Variant variant = variantOf(device, {productLaunch(0, 1, 2)});
    variant.images[0].binary = driverBinary(device, variant.images[0]);
    Kernel kernel = kernelOf(device, productSignature(), variant);
    Tensor b(ElementType::F32, {4, 4}), c(ElementType::F32, {4, 4});
    first.launch(kernel, {a, a}, {b});
    Event done = second.launch(kernel, {b, a}, {c});
    while (!done.isDone())
      std::this_thread::yield();
    Tensor borrowed(x, {4, 4}), d(result, {4, 4});
    EXPECT_GT(
        first.launch(kernel, {c, borrowed}, {d}, {.timed = true}).seconds(), 0);
    EXPECT_EQ(result, multiply(cube(), x, 4));
  }

  void useNativeObjects() {
    Device same = device;
    if (device.info().api == DeviceInfo::Api::OpenCL) {
      auto *context = static_cast<cl_context>(nativeContext(device));
      same = Device::wrapOpenCL(
          context, opencl::driver().GetContextInfo.get<cl_device_id>(
                       context, CL_CONTEXT_DEVICES));
    }
    Queue wrapped = Queue::wrap(same, nativeStream(first));
    Tensor b(Buffer::wrap(same, nativeMemory(buffer), 64), ElementType::F32,
             {4, 4});
    Tensor c(ElementType::F32, {4, 4});
    Kernel kernel = twoProductsOn(same);
    record(wrapped, [&] { wrapped.launch(kernel, {b, b}, {c}); })();
    // Short of memory, it runs the variant with no workspace.
    EXPECT_THAT(c.read<float>(), testing::AnyOf(cube(), multiply(x, x, 4)));
  }

  void launchAsOnHopper() {
    Launch launch{
        .kernel = "nothing",
        .grid = {.resident = 1},
        .cluster = 2,
        .sharedBytes = 64 << 10,
        .arguments = {{Argument::Kind::TensorMap, 0, 0, {{1, 0}, {4, 4}}}}};
    first.launch(
        kernelOf(device, productSignature(), variantOf(device, {launch})),
        {a, a}, {Tensor(ElementType::F32, {4, 4})});
    launch.arguments[0].buffer = 3;
    launch.arguments[0].recipe = {.axes = {2, 1, 0},
                                  .box = {4, 4, 1},
                                  .lower = {0},
                                  .upper = {0},
                                  .steps = {1}};
    Variant windows = variantOf(device, {launch});
    windows.temporaries = {{ElementType::F32, {{2}, {4}, {4}}, 2}};
    first.launch(kernelOf(device, productSignature(), windows), {a, a},
                 {Tensor(ElementType::F32, {4, 4})});
    first.finish();
  }

  [[nodiscard]] Floats cube() const {
    return multiply(multiply(x, x, 4), x, 4);
  }

  Floats x = numbers(16), result = Floats(16);
  Device device;
  Queue first{device}, second{device};
  Buffer buffer{device, 64};
  Tensor a{buffer, ElementType::F32, {4, 4}};
};

class Faults : public OnEachDevice {
protected:
  ~Faults() override {
    driver.recover();
    driver.largestAllocation = SIZE_MAX;
  }

  /// Runs the scenario from the discovery of the devices on, and gives its
  /// error.
  std::optional<Error> runScenario() {
    std::weak_ptr<Backend> used;
    std::optional<Error> error;
    try {
      Discovery found = isCuda(device)     ? discoverCuda()
                        : isVulkan(device) ? discoverVulkan()
                                           : discoverOpenCL();
      if (found.devices.size() < (isCuda(device) ? 3 : 2))
        throw Error(Error::Code::DeviceNotFound, found.whyNone);
      used = found.devices[0];
      Scenario(Handles::make<Device>(found.devices[0])).run();
    } catch (const Error &thrown) {
      error = thrown;
    }
    EXPECT_TRUE(used.expired());
    return error;
  }

  void expectExplained(const Error &error, Error::Code code) const {
    // A step that can do without a call goes on, and then meets the lost
    // device.
    if (driver.fault != Fault::LostDevice)
      EXPECT_THAT(error.what(), testing::StartsWith(driver.failedCall));
    // OpenCL's waits have no status of their own for a lost device.
    if (code == Error::Code::Driver && (driver.failedCall == "clFinish" ||
                                        driver.failedCall == "clWaitForEvents"))
      code = Error::Code::DeviceLost;
    if (error.code() != Error::Code::DeviceNotFound &&
        !(driver.isLost && driver.failedCall == "clCreateContext"))
      EXPECT_EQ(error.code(), code) << error.what();
  }

  /// Fails each call of the scenario in turn, and gives their names.
  std::set<std::string> failEachCall(Fault fault, Error::Code code) {
    EXPECT_FALSE(runScenario());
    std::int64_t leaked = 0;
    std::set<std::string> failed;
    for (int call = 1; !HasFailure(); ++call) {
      int objects = driver.liveObjects;
      driver.recover();
      driver.fault = fault;
      driver.callsUntilFailure = call;
      std::int64_t heap = Footprint::heap();
      std::optional<Error> error = runScenario();
      if (driver.callsUntilFailure != 0)
        break;
      if (error)
        expectExplained(*std::exchange(error, std::nullopt), code);
      EXPECT_EQ(driver.unfinishedWork, 0);
      // Nothing can be freed without the calls that set up a thread.
      if (!driver.failedCall.starts_with("cuCtx") &&
          driver.failedCall != "cuThreadExchangeStreamCaptureMode") {
        EXPECT_EQ(driver.liveObjects, objects);
        leaked += Footprint::heap() - heap;
      }
      failed.insert(driver.failedCall);
      if (HasFailure())
        ADD_FAILURE() << "at call " << call << ", " << driver.failedCall;
    }
    EXPECT_LT(leaked, Footprint::noise());
    return failed;
  }

  /// All that the runtime can call, but those that cannot fail or go unused.
  [[nodiscard]] std::set<std::string> fallibleCalls() const {
    if (isVulkan(device)) {
      std::set<std::string> calls = {
          "vkCreateInstance",
          "vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR"};
#define HETERO_ADD(name)                                                       \
  if (givesStatus(PFN_vk##name()))                                             \
    calls.insert("vk" #name);
      HETERO_VULKAN_FUNCTIONS(HETERO_ADD)
#undef HETERO_ADD
      calls.erase("vkQueueWaitIdle"); // It only follows another failure.
      return calls;
    }
    std::string prefix = isCuda(device) ? "cu" : "cl";
    std::vector<std::string> all;
#define HETERO_ADD(name, ...) all.push_back(prefix + #name);
    if (isCuda(device)) {
      HETERO_CUDA_FUNCTIONS(HETERO_ADD)
      HETERO_ADD(StreamGetGreenCtx)
    } else {
      HETERO_OPENCL_FUNCTIONS(HETERO_ADD)
      HETERO_ADD(CreateProgramWithIL)
    }
#undef HETERO_ADD
    // The report uses the last two, and CudaStreamTest.cpp fails the third
    // last.
    for (const char *part :
         {"Destroy", "Free", "Release", "Unload", "Pop", "GetError", "Address",
          "BuildInfo", "CtxGetDevice", "FuncGetAttribute", "MaxActiveBlocks"})
      std::erase_if(all, [&](const std::string &name) {
        return name.find(part) != std::string::npos;
      });
    return {all.begin(), all.end()};
  }

  void load(const std::string &code, const std::string &binary = "") {
    Variant variant = variantOf(device, {productLaunch(0, 1, 2)});
    variant.images[0].bytes = code;
    variant.images[0].binary = binary;
    kernelOf(device, productSignature(), variant).prepare({a, a}, {c});
  }

  fake::State &driver = fake::state();
  Floats x = numbers(16);
  Tensor a = owned(x, 4), c{ElementType::F32, {4, 4}};
};

std::vector<Device> oneOfEachFake() {
  std::vector<Device> devices = oneDeviceOfEachApi();
  std::erase(devices, Device::named("host"));
  return devices;
}

INSTANTIATE_TEST_SUITE_P(Each, Faults, testing::ValuesIn(oneOfEachFake()),
                         testNameOf);

// Vulkan has no build log, and few buffers are allocations of their own there.
// FakeVulkanTest.cpp has its forms of these tests.
using FaultsOutsideVulkan = Faults;
std::vector<Device> fakesOutsideVulkan() {
  std::vector<Device> devices = oneOfEachFake();
  std::erase_if(devices, isVulkan);
  return devices;
}
INSTANTIATE_TEST_SUITE_P(Each, FaultsOutsideVulkan,
                         testing::ValuesIn(fakesOutsideVulkan()), testNameOf);

TEST_P(Faults, EachFailingCallIsNamedAndLeaksNothing) {
  EXPECT_EQ(failEachCall(Fault::Unknown, Error::Code::Driver), fallibleCalls());
}

TEST_P(Faults, EachCallMayRunOutOfMemory) {
  EXPECT_EQ(failEachCall(Fault::OutOfMemory, Error::Code::OutOfMemory),
            fallibleCalls());
}

TEST_P(Faults, TheDeviceMayBeLostAtEachCall) {
  std::set<std::string> failed =
      failEachCall(Fault::LostDevice, Error::Code::DeviceLost);
  // Three of CUDA's calls concern only the thread.
  EXPECT_EQ(failed.size() + (isCuda(device) ? 3 : 0), fallibleCalls().size());
}

TEST_P(FaultsOutsideVulkan, RunningOutOfMemorySaysWhatToDo) {
  Kernel kernel = twoProductsOn(device);
  driver.largestAllocation = 64;
  EXPECT_THAT([&] { Buffer(device, 65); },
              failsWith(Error::Code::OutOfMemory,
                        "65 bytes on " + device.name() + "; free some"));
  // Nor is there room for a workspace, so the variant without one runs.
  queue.launch(kernel, {a, a}, {c});
  EXPECT_EQ(c.read<float>(), multiply(x, x, 4));
}

TEST_P(FaultsOutsideVulkan, AFailedBuildShowsItsLog) {
  load("good code");
  int objects = driver.liveObjects;
  EXPECT_THAT([&] { load(fake::kBadCode); },
              failsWith(Error::Code::Driver,
                        std::string("or a newer driver, and report this to "
                                    "Hetero\n") +
                            fake::kBuildLog));
  EXPECT_EQ(driver.liveObjects, objects);
}

TEST_P(FaultsOutsideVulkan, ABinaryIsPreferredUnlessTheDriverRefusesIt) {
  int builds = driver.builds;
  load(fake::kBadCode, std::string(fake::kBinaryMark) + "good code");
  EXPECT_EQ(driver.builds, builds);
  load("good code", fake::kStaleBinary);
  EXPECT_EQ(driver.builds, builds + 1);
}

TEST_P(Faults, LostWorkStaysFailedAfterItsQueueIsGone) {
  Kernel kernel = productOn(device);
  queue.launch(kernel, {a, a}, {c}).wait();
  std::optional<Queue> doomed(device);
  Event before = doomed->launch(kernel, {a, a}, {c});
  before.wait();
  Event lost = doomed->launch(kernel, {a, a}, {c});
  driver.failNext("", Fault::LostDevice);
  doomed.reset();
  // Not every driver repeats its complaint.
  driver.recover();
  auto isLost = failsWith(Error::Code::DeviceLost, "restart the process");
  EXPECT_THAT([&] { lost.wait(); }, isLost);
  EXPECT_THAT([&] { (void)c.read<float>(); }, isLost);
  EXPECT_NO_THROW(before.wait());
}

TEST_P(Faults, ALargeCopyIsWholeEvenWithNoPinnedMemory) {
  std::vector<int> sent((9 << 18) + 1);
  std::size_t bytes = sent.size() * sizeof(int);
  Buffer buffer(device, bytes);
  for (std::size_t largest : {std::size_t{64}, SIZE_MAX}) {
    driver.largestAllocation = largest;
    std::iota(sent.begin(), sent.end(), sent.back());
    Tensor tensor(buffer, ElementType::I32, {std::ssize(sent)});
    tensor.write(sent);
    EXPECT_TRUE(tensor.read<int>() == sent);
  }
}

TEST_P(Faults, AFailedReadDoesNotSpoilItsAddressForEver) {
  Buffer buffer(device, 64);
  driver.failNext(isCuda(device)     ? "cuMemcpyDtoHAsync"
                  : isVulkan(device) ? "vkQueueSubmit"
                                     : "clEnqueueReadBuffer");
  EXPECT_THROW(Queue(device).read(buffer, x.data(), 64).wait(), Error);
  EXPECT_NO_THROW(queue.write(buffer, x.data(), 64).wait());
}

TEST_P(Faults, AMappingThatIsNotWrittenBackSpoilsItsBuffer) {
  Buffer buffer(device, 64);
  std::optional<Mapping> mapping = buffer.map();
  mapping->as<float>()[0] = 1;
  driver.failNext(isCuda(device)     ? "cuMemcpyHtoDAsync"
                  : isVulkan(device) ? "vkQueueSubmit"
                                     : "clEnqueueUnmapMemObject");
  mapping.reset();
  auto isSpoilt = failsWith(Error::Code::Driver, driver.failedCall);
  EXPECT_THAT([&] { queue.read(buffer, x.data(), 64); }, isSpoilt);
  EXPECT_THAT([&] { (void)buffer.map(); }, isSpoilt);
}

} // namespace
} // namespace hetero::test
