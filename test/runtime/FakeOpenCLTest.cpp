// The OpenCL back end, against the replies that drivers may give.

#include "runtime/device/Backend.h"
#include "runtime/support/SharedLibrary.h"
#include "test/runtime/HandWritten.h"
#include "test/runtime/fake/Control.h"
#include "test/runtime/fake/Platforms.h"

namespace hetero::test {
namespace {

using namespace runtime;
using fake::reply;
using testing::HasSubstr;

class FakeOpenCL : public testing::Test {
protected:
  using Replies = std::map<cl_device_info, std::string>;

  static Discovery discover(std::vector<_cl_platform_id> platforms) {
    fake::platforms().swap(platforms);
    Discovery found = discoverOpenCL();
    fake::platforms().swap(platforms);
    return found;
  }

  /// Of a usual device, but for these replies.
  static DeviceInfo infoWith(Replies replies, const char *platform = "Fake") {
    replies.merge(fake::usualDevice().replies);
    return discover({{platform, {{replies}}}}).devices.at(0)->info;
  }

  Device device = Device::named("opencl:0");
  Floats x = numbers(16);
  Tensor a = owned(x, 4), c{ElementType::F32, {4, 4}};
};

TEST_F(FakeOpenCL, DescribesItsDevices) {
  TargetInfo target = targetOf(device);
  EXPECT_EQ(target.name, "spirv-gpu");
  EXPECT_EQ(target.maxThreads, 256); // The lesser of two limits.
  EXPECT_EQ(target.sharedBytes, 32 << 10);
  EXPECT_EQ(target.maxParameterBytes, 1024);
  EXPECT_EQ(device.info().driver, "Fake 1.0");
  EXPECT_FALSE(infoWith({{CL_DEVICE_EXTENSIONS, "cl_khr_fp64_not"}}).hasF64);
}

TEST_F(FakeOpenCL, EmptyRepliesAreNoErrors) {
  EXPECT_THAT(discover({}).whyNone, HasSubstr("no driver is registered"));
  EXPECT_EQ(discover({{"Bare"}}).whyNone, "the platform Bare has no devices");
  DeviceInfo info = infoWith({{CL_DEVICE_NAME, ""},
                              {CL_DRIVER_VERSION, ""},
                              {CL_DEVICE_EXTENSIONS, ""},
                              {CL_DEVICE_MAX_WORK_ITEM_SIZES, ""}});
  EXPECT_EQ(info.model, "unnamed");
  EXPECT_EQ(info.problem, "");
  EXPECT_EQ(infoWith({{CL_DEVICE_NAME, reply("  A CPU ")}}).model, "A CPU");
}

TEST_F(FakeOpenCL, ABrokenDeviceOrPlatformHidesNoOther) {
  Discovery found = discover({{"Bare"}, {"Fake", {{}, fake::usualDevice()}}});
  ASSERT_EQ(found.devices.size(), 1);
  EXPECT_EQ(found.devices[0]->info.name, "opencl:0");
}

TEST_F(FakeOpenCL, AnUnfitDeviceIsListedWithItsProblem) {
  const std::string no = reply<cl_bool>(CL_FALSE);
  for (const auto &[replies, problem] :
       std::vector<std::pair<Replies, std::string>>{
           {{{CL_DEVICE_IL_VERSION, ""}}, "neither SPIR-V nor PTX"},
           {{{CL_DEVICE_IL_VERSION, "SPIR-V_1.0 SPIR-V_1.1"}},
            "only SPIR-V_1.1, not SPIR-V_1.2"},
           {{{CL_DEVICE_ADDRESS_BITS, reply<cl_uint>(32)}}, "32-bit"},
           {{{CL_DEVICE_ENDIAN_LITTLE, no}}, "big-endian"},
           {{{CL_DEVICE_COMPILER_AVAILABLE, no}}, "no compiler"},
           {{{CL_DEVICE_AVAILABLE, no}}, "unavailable"},
           {{{CL_DEVICE_PROFILE, "EMBEDDED_PROFILE"}}, "64-bit integers"}}) {
    DeviceInfo info = infoWith(replies);
    EXPECT_THAT(info.problem, HasSubstr(problem));
    EXPECT_NE(info.remedy, "");
  }
  _cl_device_id old = fake::usualDevice();
  old.replies.erase(CL_DEVICE_IL_VERSION);
  EXPECT_THAT(discover({{"Old", {old}}}).devices.at(0)->info.problem,
              HasSubstr("neither"));
}

TEST_F(FakeOpenCL, OnlyNvidiasDriverGetsPlainPtx) {
  auto chip = [](cl_uint major, const char *platform) {
    return infoWith({{CL_DEVICE_EXTENSIONS, "cl_nv_device_attribute_query"},
                     {CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV, reply(major)},
                     {CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV, reply(0U)}},
                    platform);
  };
  EXPECT_EQ(chip(9, "NVIDIA CUDA").target, "sm_90");
  EXPECT_EQ(chip(7, "NVIDIA CUDA").problem, "sm_70 is older than sm_75");
  EXPECT_EQ(chip(9, "Portable Computing Language").target, "spirv-gpu");
}

TEST_F(FakeOpenCL, CorrectDivisionIsRequestedWhereTheDeviceHasIt) {
  _cl_device_id &id = fake::platforms()[0].devices[0];
  const _cl_device_id usual = id;
  for (bool hasIt : {true, false}) {
    id = usual;
    if (hasIt)
      id.replies[CL_DEVICE_SINGLE_FP_CONFIG] =
          reply<cl_device_fp_config>(CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT);
    std::shared_ptr<Backend> backend = discoverOpenCL().devices.at(0);
    std::string wanted = hasIt ? "-cl-fp32-correctly-rounded-divide-sqrt" : "";
    Image image = variantOf(device, {}).images[0];
    image.binary = backend->binaryOf(image);
    EXPECT_EQ(std::exchange(id.lastBuildOptions, "none"), wanted);
    // A driver's binary may be intermediate code, which is compiled again.
    backend->load(image);
    EXPECT_EQ(id.lastBuildOptions, wanted);
  }
}

TEST_F(FakeOpenCL, TheBinaryIsThatOfTheRightDeviceAndIsBuiltOnce) {
  std::vector<_cl_device_id> &all = fake::platforms()[0].devices;
  std::array ids{&all[0], &all[1]};
  cl_context context =
      clCreateContext(nullptr, 2, ids.data(), nullptr, nullptr, nullptr);
  Device second = Device::wrapOpenCL(context, ids[1]);
  clReleaseContext(context);

  int builds = fake::state().builds;
  Variant variant = variantOf(second, {productLaunch(0, 1, 2)});
  Image &image = variant.images[0];
  image.binary = driverBinary(second, image);
  EXPECT_EQ(image.binary, fake::kBinaryMark + image.bytes);
  Queue(second).launch(kernelOf(second, productSignature(), variant), {a, a},
                       {c});
  EXPECT_EQ(c.read<float>(), multiply(x, x, 4));
  EXPECT_EQ(fake::state().builds, builds + 1);
}

TEST_F(FakeOpenCL, TooLargeAGroupSaysWhatToChange) {
  Launch launch{.kernel = "nothing", .threads = 512};
  Kernel kernel =
      kernelOf(device, productSignature(), variantOf(device, {launch}));
  EXPECT_THAT([&] { Queue(device).launch(kernel, {a, a}, {c}).wait(); },
              failsWith(Error::Code::Driver,
                        "1 groups of 512; choose a schedule with smaller"));
}

TEST_F(FakeOpenCL, TheCallersQueueMustSuitItsUse) {
  auto wrap = [&](cl_command_queue_properties properties) {
    std::unique_ptr<_cl_command_queue, decltype(&clReleaseCommandQueue)> queue(
        clCreateCommandQueue(static_cast<cl_context>(nativeContext(device)),
                             fake::platforms()[0].devices.data(), properties,
                             nullptr),
        clReleaseCommandQueue);
    return Queue::wrap(device, queue.get());
  };
  EXPECT_THAT([&] { Queue::wrap(device, nullptr); }, isRefusedWith("null"));
  EXPECT_THAT([&] { wrap(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE); },
              isRefusedWith("out-of-order"));
  Event timed = wrap(0).launch(productOn(device), {a, a}, {c}, {.timed = true});
  EXPECT_THAT([&] { (void)timed.seconds(); },
              failsWith(Error::Code::Unsupported, "CL_QUEUE_PROFILING_ENABLE"));
}

TEST_F(FakeOpenCL, AnImageCannotBeWrapped) {
  Buffer buffer(device, 64);
  auto wrap = [&] { Buffer::wrap(device, nativeMemory(buffer), 64); };
  fake::state().buffersAreImages = true;
  EXPECT_THAT(wrap, isRefusedWith("an image"));
  fake::state().buffersAreImages = false;
  EXPECT_NO_THROW(wrap());
}

// The fake runs only the work that something waits for.
TEST_F(FakeOpenCL, QueuesTakeTurnsAtABufferThatOneChanges) {
  Queue one(device), two(device);
  Buffer buffer(device, 256), other(device, 128);
  Buffer front = buffer.slice(0, 128), back = buffer.slice(128, 128);
  const int &unfinished = fake::state().unfinishedWork;
  const int before = unfinished;

  one.fill(front, 1);
  two.fill(other, 2).wait();
  EXPECT_GT(unfinished, before);
  two.fill(back, 2).wait();
  EXPECT_EQ(unfinished, before);

  one.fill(front, 3);
  two.copy(other, back).wait();
  EXPECT_EQ(unfinished, before);

  one.fill(front, 4);
  Mapping mapping = back.map();
  EXPECT_EQ(unfinished, before);
}

TEST_F(FakeOpenCL, AMissingLibraryOrSymbolIsNamed) {
  EXPECT_THAT([] { SharedLibrary("libabsent.so.1", ""); },
              failsWith(Error::Code::DeviceNotFound, "libabsent.so.1"));
  void (*function)() = nullptr;
  EXPECT_THAT(
      [&] {
        SharedLibrary("libOpenCL.so.1", "version 9").require("clNew", function);
      },
      failsWith(Error::Code::DeviceNotFound,
                "libOpenCL.so.1 lacks clNew; install version 9 or later"));
}

} // namespace
} // namespace hetero::test
