// Working in an OpenCL context, queue and buffers that the caller made.

#include "runtime/opencl/Driver.h"
#include "test/runtime/Support.h"

#include <dlfcn.h>

namespace hetero::test {
namespace {

/// The loader is in the process already, and the tests link to no driver.
#define HETERO_CL(name)                                                        \
  reinterpret_cast<decltype(&(name))>(                                         \
      dlsym(dlopen("libOpenCL.so.1", RTLD_NOW | RTLD_NOLOAD), #name))

std::vector<Device> openCLDevices() {
  std::vector<Device> devices = testDevices();
  std::erase_if(devices, [](const Device &device) {
    return device.info().api != DeviceInfo::Api::OpenCL;
  });
  return devices;
}

class CallersContext : public OnEachDevice {
protected:
  CallersContext() {
    HETERO_CL(clGetContextInfo)(static_cast<cl_context>(nativeContext(device)),
                                CL_CONTEXT_DEVICES, sizeof(void *), &id,
                                nullptr);
    context =
        HETERO_CL(clCreateContext)(nullptr, 1, &id, nullptr, nullptr, nullptr);
    stream = HETERO_CL(clCreateCommandQueue)(context, id, 0, nullptr);
    memory = HETERO_CL(clCreateBuffer)(context, CL_MEM_COPY_HOST_PTR, kBytes,
                                       values.data(), nullptr);
  }
  ~CallersContext() override {
    HETERO_CL(clReleaseMemObject)(memory);
    HETERO_CL(clReleaseCommandQueue)(stream);
    HETERO_CL(clReleaseContext)(context);
  }

  static constexpr std::size_t kBytes = 8192;
  Floats values = numbers(kBytes / sizeof(float));
  cl_device_id id = nullptr;
  cl_context context;
  cl_command_queue stream;
  cl_mem memory;
};

INSTANTIATE_TEST_SUITE_P(Each, CallersContext,
                         testing::ValuesIn(openCLDevices()), testNameOf);
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(CallersContext);

TEST_P(CallersContext, ALaunchIsInTheCallersQueueWhenItReturns) {
  Device theirs = Device::wrapOpenCL(context, id);
  Queue wrapped = Queue::wrap(theirs, stream);
  Buffer whole = Buffer::wrap(theirs, memory, kBytes);
  cl_buffer_region upperHalf{kBytes / 2, kBytes / 2};
  cl_mem part = HETERO_CL(clCreateSubBuffer)(
      memory, 0, CL_BUFFER_CREATE_TYPE_REGION, &upperHalf, nullptr);
  Tensor alias(Buffer::wrap(theirs, part, 576), ElementType::F32, {12, 12});
  HETERO_CL(clReleaseMemObject)(part);
  Tensor a(whole, ElementType::F32, {12, 12});
  Tensor c(whole, ElementType::F32, {12, 12}, {}, 1024);

  Kernel product = productOn(theirs);
  EXPECT_THAT([&] { wrapped.launch(product, {a, alias}, {c}); },
              isRefusedWith("overlaps input 1"));
  wrapped.launch(product, {a, a}, {c});
  Floats result(144);
  HETERO_CL(clEnqueueReadBuffer)(stream, memory, CL_TRUE, kBytes / 2, 576,
                                 result.data(), 0, nullptr, nullptr);
  EXPECT_EQ(result, multiply(values, values, 12));
}

TEST_P(CallersContext, ForeignObjectsAreRefused) {
  EXPECT_THAT([&] { Queue::wrap(device, stream); },
              isRefusedWith("Device::wrapOpenCL"));
  EXPECT_THAT([&] { Buffer::wrap(device, memory, 4); },
              isRefusedWith("another context"));
  EXPECT_THAT(
      [&] {
        Buffer::wrap(Device::wrapOpenCL(context, id), memory, kBytes + 1);
      },
      isRefusedWith("that has 8192"));
}

TEST_P(CallersContext, TheDriversBinaryStandsInForTheImage) {
  using namespace runtime;
  Device theirs = Device::wrapOpenCL(context, id);
  Tensor a = owned(numbers(144), 12), c(ElementType::F32, {12, 12});
  Kernel product = productOn(device);
  Variant variant = variantFor(product, {a, a}, {c});
  for (Image &image : variant.images) {
    image.binary = driverBinary(theirs, image);
    ASSERT_EQ(image.binary.empty(), image.format == Image::Format::Ptx);
    if (!image.binary.empty())
      image.bytes = "not a program...";
  }
  Kernel kernel = makeKernel(theirs, signatureOf(product),
                             [&](const Guard &) { return variant; });
  Queue(theirs).launch(kernel, {a, a}, {c});
  EXPECT_EQ(c.read<float>(), multiply(values, values, 12));
}

TEST_P(CallersContext, ABadImageIsADriverErrorThatNamesTheCall) {
  using runtime::Image;
  Image image{runtime::targetOf(device).throughOpenCL ? Image::Format::Ptx
                                                      : Image::Format::Spirv,
              "not a program..."};
  Kernel kernel = runtime::makeKernel(
      device, {"bad", {}, {{}}}, [&](const runtime::Guard &) {
        return runtime::Variant{.images = {image}};
      });
  EXPECT_THAT([&] { kernel.prepare({}, {Tensor(ElementType::F32, {})}); },
              failsWith(Error::Code::Driver, " failed with CL_"));
}

} // namespace
} // namespace hetero::test
