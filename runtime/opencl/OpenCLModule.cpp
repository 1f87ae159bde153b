// Building OpenCL programs from SPIR-V or PTX.

#include "runtime/opencl/OpenCL.h"
#include "runtime/support/Errors.h"

#include <algorithm>

namespace hetero::runtime::opencl {
namespace {

class OpenCLModule : public Module {
public:
  explicit OpenCLModule(OpenCLOwned<cl_program> program)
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
  OpenCLOwned<cl_program> program;
};

/// Drivers before OpenCL 2.1 have the function only as an extension.
OpenCLEntry<decltype(clCreateProgramWithIL)> spirvLoader(cl_device_id device) {
  const OpenCLDriver &cl = driver();
  OpenCLEntry loader = cl.CreateProgramWithIL;
  std::string version = cl.GetDeviceInfo.text(device, CL_DEVICE_VERSION);
  if (!loader.address || version < "OpenCL 2.1") {
    loader.name = "clCreateProgramWithILKHR";
    loader.address = reinterpret_cast<decltype(loader.address)>(
        cl.GetExtensionFunctionAddressForPlatform.unchecked(
            cl.GetDeviceInfo.get<cl_platform_id>(device, CL_DEVICE_PLATFORM),
            loader.name));
  }
  if (!loader.address)
    fail(Error::Code::Unsupported,
         "the OpenCL loader has no clCreateProgramWithIL; install a newer one");
  return loader;
}

OpenCLOwned<cl_program> build(OpenCLOwned<cl_program> program,
                              cl_device_id device, const char *options) {
  cl_int status = driver().BuildProgram.unchecked(program.get(), 1, &device,
                                                  options, nullptr, nullptr);
  std::string log;
  if (status != CL_SUCCESS)
    ignoringErrors([&] {
      log = driver().GetProgramBuildInfo.text(program.get(), device,
                                              CL_PROGRAM_BUILD_LOG);
    });
  check("clBuildProgram", status, "", log);
  return program;
}

/// A program has a binary, perhaps an empty one, for each of its context's
/// devices.
std::string extractBinary(cl_program program, cl_device_id device) {
  const auto &query = driver().GetProgramInfo;
  auto devices = query.list<cl_device_id>(program, CL_PROGRAM_DEVICES);
  auto sizes = query.list<std::size_t>(program, CL_PROGRAM_BINARY_SIZES);
  std::size_t index = std::ranges::find(devices, device) - devices.begin();
  if (index >= sizes.size() || sizes[index] == 0)
    return {};
  // Null is meant to skip a device, but not every driver looks.
  std::vector<std::string> binaries(sizes.size());
  std::vector<char *> pointers;
  for (std::size_t each = 0; each < sizes.size(); ++each) {
    binaries[each].resize(sizes[each]);
    pointers.push_back(binaries[each].data());
  }
  query(program, CL_PROGRAM_BINARIES, pointers.size() * sizeof(char *),
        static_cast<void *>(pointers.data()), nullptr);
  return std::move(binaries[index]);
}

} // namespace

void OpenCLDevice::requireFormat(const Image &image) const {
  bool takesPtx = target.throughOpenCL;
  if (image.format != (takesPtx ? Image::Format::Ptx : Image::Format::Spirv))
    fail(Error::Code::Unsupported, info.name, " loads only ",
         takesPtx ? "PTX" : "SPIR-V");
}

OpenCLOwned<cl_program> OpenCLDevice::buildBinary(const std::string &binary) {
  const auto *bytes = reinterpret_cast<const unsigned char *>(binary.c_str());
  std::size_t size = binary.size();
  return build(OpenCLOwned<cl_program>(driver().CreateProgramWithBinary.create(
                   clContext(), 1, &id, &size, &bytes, nullptr)),
               id, buildOptions);
}

OpenCLOwned<cl_program> OpenCLDevice::buildSpirv(const std::string &spirv) {
  return build(OpenCLOwned<cl_program>(spirvLoader(id).create(
                   clContext(), spirv.data(), spirv.size())),
               id, buildOptions);
}

std::unique_ptr<Module> OpenCLDevice::load(const Image &image) {
  requireFormat(image);
  OpenCLOwned<cl_program> program;
  if (!image.binary.empty())
    ignoringErrors([&] { program = buildBinary(image.binary); });
  if (!program)
    program = target.throughOpenCL ? buildBinary(image.bytes)
                                   : buildSpirv(image.bytes);
  return std::make_unique<OpenCLModule>(std::move(program));
}

std::string OpenCLDevice::binaryOf(const Image &image) {
  requireFormat(image);
  // NVIDIA's binary is the PTX again.
  if (target.throughOpenCL)
    return {};
  OpenCLOwned<cl_program> program = buildSpirv(image.bytes);
  std::string binary;
  ignoringErrors([&] { binary = extractBinary(program.get(), id); });
  return binary;
}

} // namespace hetero::runtime::opencl
