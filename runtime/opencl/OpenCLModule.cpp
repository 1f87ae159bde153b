// Building OpenCL programs from SPIR-V or PTX.

#include "runtime/Errors.h"
#include "runtime/opencl/OpenCL.h"

namespace hetero::runtime::opencl {
namespace {

class OpenCLModule : public Module {
public:
  explicit OpenCLModule(Owned<cl_program> program)
      : program(std::move(program)) {}

  std::unique_ptr<Function> function(const Launch &launch) override {
    auto function = std::make_unique<OpenCLFunction>();
    cl_int status = CL_SUCCESS;
    function->kernel.reset(driver().CreateKernel.unchecked(
        program.get(), launch.kernel.c_str(), &status));
    check("clCreateKernel", status, launch.kernel);
    return function;
  }

private:
  Owned<cl_program> program;
};

/// Drivers before OpenCL 2.1 have the function only as an extension.
Entry<decltype(clCreateProgramWithIL)> spirvLoader(cl_device_id device) {
  const Driver &cl = driver();
  Entry loader = cl.CreateProgramWithIL;
  std::string version = cl.GetDeviceInfo.text(device, CL_DEVICE_VERSION);
  if (!loader.unchecked || version < "OpenCL 2.1") {
    loader.name = "clCreateProgramWithILKHR";
    loader.unchecked = reinterpret_cast<decltype(loader.unchecked)>(
        cl.GetExtensionFunctionAddressForPlatform.unchecked(
            cl.GetDeviceInfo.get<cl_platform_id>(device, CL_DEVICE_PLATFORM),
            loader.name));
  }
  if (!loader.unchecked)
    fail(Error::Code::Unsupported,
         "the OpenCL loader has no clCreateProgramWithIL; install a newer one");
  return loader;
}

} // namespace

Owned<cl_program> OpenCLDevice::createProgram(const Image &image) {
  bool takesPtx = target.throughOpenCL;
  if (image.format != (takesPtx ? Image::Format::Ptx : Image::Format::Spirv))
    fail(Error::Code::Unsupported, info.name, " loads only ",
         takesPtx ? "PTX" : "SPIR-V");
  const auto *bytes =
      reinterpret_cast<const unsigned char *>(image.bytes.c_str());
  std::size_t size = image.bytes.size();
  return Owned<cl_program>(
      takesPtx ? driver().CreateProgramWithBinary.create(clContext(), 1, &id,
                                                         &size, &bytes, nullptr)
               : spirvLoader(id).create(clContext(), bytes, size));
}

std::unique_ptr<Module> OpenCLDevice::load(const Image &image) {
  Owned<cl_program> program = createProgram(image);
  cl_int status = driver().BuildProgram.unchecked(program.get(), 1, &id, "",
                                                  nullptr, nullptr);
  std::string log;
  if (status != CL_SUCCESS)
    ignoringErrors([&] {
      log = driver().GetProgramBuildInfo.text(program.get(), id,
                                              CL_PROGRAM_BUILD_LOG);
    });
  check("clBuildProgram", status, log);
  return std::make_unique<OpenCLModule>(std::move(program));
}

} // namespace hetero::runtime::opencl
