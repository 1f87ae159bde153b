// Finding OpenCL devices, and deciding what to compile for each.

#include "runtime/opencl/OpenCL.h"
#include "runtime/support/Errors.h"

#include <algorithm>
#include <sstream>

namespace hetero::runtime {
namespace opencl {
namespace {

/// What the compiler writes. Versions of one digit each compare as text.
constexpr std::string_view kSpirvVersion = "SPIR-V_1.2";

template <typename T>
std::int64_t number(cl_device_id device, cl_device_info query) {
  return static_cast<std::int64_t>(
      driver().GetDeviceInfo.get<T>(device, query));
}

bool hasExtension(cl_device_id device, std::string_view name) {
  std::string all = driver().GetDeviceInfo.text(device, CL_DEVICE_EXTENSIONS);
  return concat(" ", all, " ").find(concat(" ", name, " ")) !=
         std::string::npos;
}

/// Like `SPIR-V_1.4`, or empty. A driver may list only its newest version.
std::string newestSpirv(cl_device_id device) {
  const auto &query = driver().GetDeviceInfo;
  // Before OpenCL 2.1 the question itself may be an error.
  std::size_t bytes = 0;
  cl_int status =
      query.unchecked(device, CL_DEVICE_IL_VERSION, 0, nullptr, &bytes);
  if (status == CL_INVALID_VALUE)
    return "";
  check(query.name, status);
  std::istringstream languages(query.text(device, CL_DEVICE_IL_VERSION));
  std::string newest;
  for (std::string language; languages >> language;)
    if (language.starts_with("SPIR-V"))
      newest = std::max(newest, language);
  return newest;
}

bool hasUnifiedMemory(cl_device_id device) {
  const auto &query = driver().GetDeviceInfo;
  // OpenCL 2.0 deprecated the question, so it may be an error.
  cl_bool answer = CL_FALSE;
  cl_int status = query.unchecked(device, CL_DEVICE_HOST_UNIFIED_MEMORY,
                                  sizeof answer, &answer, nullptr);
  if (status != CL_INVALID_VALUE)
    check(query.name, status);
  return answer != CL_FALSE;
}

/// Drivers pad their names with spaces, or give none.
std::string trimmed(const std::string &name) {
  std::size_t first = name.find_first_not_of(' ');
  if (first == std::string::npos)
    return "unnamed";
  return name.substr(first, name.find_last_not_of(' ') + 1 - first);
}

std::string nameOf(cl_platform_id platform) {
  return trimmed(driver().GetPlatformInfo.text(platform, CL_PLATFORM_NAME));
}

/// The extension alone does not tell: PoCL's CUDA device has it too.
bool isNvidiasDriver(cl_device_id device) {
  auto *platform =
      driver().GetDeviceInfo.get<cl_platform_id>(device, CL_DEVICE_PLATFORM);
  return nameOf(platform).starts_with("NVIDIA") &&
         hasExtension(device, "cl_nv_device_attribute_query");
}

std::vector<cl_device_id> devicesOf(cl_platform_id platform) {
  cl_uint count = 0;
  cl_int status = driver().GetDeviceIDs.unchecked(platform, CL_DEVICE_TYPE_ALL,
                                                  0, nullptr, &count);
  if (status == CL_DEVICE_NOT_FOUND || (status == CL_SUCCESS && count == 0))
    fail(Error::Code::DeviceNotFound, "the platform ", nameOf(platform),
         " has no devices");
  check("clGetDeviceIDs", status);
  std::vector<cl_device_id> devices(count);
  driver().GetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, count, devices.data(),
                        nullptr);
  return devices;
}

std::vector<cl_platform_id> platforms() {
  cl_uint count = 0;
  cl_int status = driver().GetPlatformIDs.unchecked(0, nullptr, &count);
  if (status == CL_PLATFORM_NOT_FOUND_KHR ||
      (status == CL_SUCCESS && count == 0))
    return {};
  check("clGetPlatformIDs", status);
  std::vector<cl_platform_id> all(count);
  driver().GetPlatformIDs(count, all.data(), nullptr);
  return all;
}

} // namespace

OpenCLDevice::OpenCLDevice(std::string name, cl_device_id device,
                           OpenCLOwned<cl_context> context)
    : id(device), ownContext(std::move(context)) {
  info.name = std::move(name);
  describe();
  chooseTarget();
  checkFitness();
}

void OpenCLDevice::describe() {
  const OpenCLDriver &cl = driver();
  auto type = cl.GetDeviceInfo.get<cl_device_type>(id, CL_DEVICE_TYPE);
  auto *platform = cl.GetDeviceInfo.get<cl_platform_id>(id, CL_DEVICE_PLATFORM);
  info.model = trimmed(cl.GetDeviceInfo.text(id, CL_DEVICE_NAME));
  info.driver = concat(nameOf(platform), " ",
                       cl.GetDeviceInfo.text(id, CL_DRIVER_VERSION));
  info.api = DeviceInfo::Api::OpenCL;
  info.kind = (type & CL_DEVICE_TYPE_GPU) != 0   ? DeviceInfo::Kind::Gpu
              : (type & CL_DEVICE_TYPE_CPU) != 0 ? DeviceInfo::Kind::Cpu
                                                 : DeviceInfo::Kind::Other;
  info.computeUnits = number<cl_uint>(id, CL_DEVICE_MAX_COMPUTE_UNITS);
  info.memoryBytes = number<cl_ulong>(id, CL_DEVICE_GLOBAL_MEM_SIZE);
  info.maxBufferBytes = number<cl_ulong>(id, CL_DEVICE_MAX_MEM_ALLOC_SIZE);
  info.hasF64 = hasExtension(id, "cl_khr_fp64");
  if (info.kind == DeviceInfo::Kind::Cpu)
    info.hardware = kProcessorHardware;
  else if (hasExtension(id, "cl_khr_device_uuid"))
    info.hardware = hardwareOf(
        cl.GetDeviceInfo.get<std::array<unsigned char, CL_UUID_SIZE_KHR>>(
            id, CL_DEVICE_UUID_KHR));
  sharesHostMemory = hasUnifiedMemory(id);

  target.hasF64 = info.hasF64;
  target.multiprocessors = info.computeUnits;
  target.sharedBytes = number<cl_ulong>(id, CL_DEVICE_LOCAL_MEM_SIZE);
  target.maxThreads = number<std::size_t>(id, CL_DEVICE_MAX_WORK_GROUP_SIZE);
  target.maxParameterBytes =
      number<std::size_t>(id, CL_DEVICE_MAX_PARAMETER_SIZE);
  auto limits =
      cl.GetDeviceInfo.list<std::size_t>(id, CL_DEVICE_MAX_WORK_ITEM_SIZES);
  if (!limits.empty())
    target.maxThreads =
        std::min(target.maxThreads, static_cast<std::int64_t>(limits[0]));
  if (info.kind == DeviceInfo::Kind::Cpu) {
    target.cacheBytes = number<cl_ulong>(id, CL_DEVICE_GLOBAL_MEM_CACHE_SIZE);
    target.simdBytes =
        std::max(4 * number<cl_uint>(id, CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT),
                 kVectorBytes);
  }
}

void OpenCLDevice::chooseTarget() {
  if (isNvidiasDriver(id)) {
    // NVIDIA's OpenCL refuses SPIR-V, but takes PTX as a program binary.
    target.throughOpenCL = true;
    return targetChip(
        number<cl_uint>(id, CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV),
        number<cl_uint>(id, CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV));
  }
  // PTX states each instruction's rounding; SPIR-V leaves it to this option,
  // which is an error on a device that lacks the feature.
  if ((number<cl_device_fp_config>(id, CL_DEVICE_SINGLE_FP_CONFIG) &
       CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) != 0)
    buildOptions = "-cl-fp32-correctly-rounded-divide-sqrt";
  bool isCpu = info.kind == DeviceInfo::Kind::Cpu;
  std::string spirv = newestSpirv(id);
  if (spirv.empty())
    ruleOut("its driver takes neither SPIR-V nor PTX",
            isCpu ? "use the host device, or install PoCL with SPIR-V support "
                    "(conda-forge's pocl-cpu)"
                  : "install a driver with cl_khr_il_program, such as Intel's "
                    "compute runtime or Mesa's Rusticl");
  else if (spirv < kSpirvVersion)
    ruleOut(concat("its driver takes only ", spirv, ", not ", kSpirvVersion),
            "install a newer driver");
  else
    info.target = target.name = isCpu ? "spirv-cpu" : "spirv-gpu";
}

void OpenCLDevice::checkFitness() {
  if (number<cl_bool>(id, CL_DEVICE_ENDIAN_LITTLE) == 0)
    ruleOut("it is big-endian", "use another device");
  if (number<cl_bool>(id, CL_DEVICE_COMPILER_AVAILABLE) == 0)
    ruleOut("its driver has no compiler", "install the driver's compiler");
  if (driver().GetDeviceInfo.text(id, CL_DEVICE_PROFILE) ==
          "EMBEDDED_PROFILE" &&
      !hasExtension(id, "cles_khr_int64"))
    ruleOut("it has no 64-bit integers", "use a driver with cles_khr_int64");
  if (number<cl_uint>(id, CL_DEVICE_ADDRESS_BITS) != 64)
    ruleOut("it has 32-bit addresses", "use a driver with 64-bit ones");
  if (number<cl_bool>(id, CL_DEVICE_AVAILABLE) == 0)
    ruleOut("its driver reports it as unavailable",
            "check that it is attached and that no other process holds it");
}

cl_context OpenCLDevice::clContext() {
  birthplace.requireHere(info.name);
  std::scoped_lock lock(mutex);
  if (!ownContext) {
    auto *platform =
        driver().GetDeviceInfo.get<cl_platform_id>(id, CL_DEVICE_PLATFORM);
    std::array<cl_context_properties, 3> properties{
        CL_CONTEXT_PLATFORM, reinterpret_cast<cl_context_properties>(platform),
        0};
    ownContext.reset(driver().CreateContext.create(properties.data(), 1, &id,
                                                   nullptr, nullptr));
  }
  return ownContext.get();
}

cl_command_queue OpenCLDevice::transferQueue() {
  cl_context context = clContext();
  std::scoped_lock lock(mutex);
  if (!transfers)
    transfers.reset(driver().CreateCommandQueue.create(context, id, 0));
  return transfers.get();
}

void OpenCLDevice::requireOwnContext(cl_context other,
                                     std::string_view object) {
  if (other != clContext())
    refuse("the ", object, " belongs to another context than ", info.name,
           "; get its device from Device::wrapOpenCL");
}

} // namespace opencl

Discovery discoverOpenCL() {
  using namespace opencl;
  Discovery found{.whyNone = "no driver is registered in /etc/OpenCL/vendors, "
                             "or in the folder that OCL_ICD_VENDORS names"};
  std::vector<cl_platform_id> all;
  found.attempt([&] { all = platforms(); });
  for (cl_platform_id platform : all) {
    std::vector<cl_device_id> devices;
    found.attempt([&] { devices = devicesOf(platform); });
    for (cl_device_id device : devices)
      found.attempt([&] {
        found.devices.push_back(std::make_shared<OpenCLDevice>(
            concat("opencl:", found.devices.size()), device, nullptr));
      });
  }
  return found;
}

std::shared_ptr<Backend> wrapOpenCLDevice(void *context, void *device) {
  using namespace opencl;
  if (!context || !device)
    refuse("cannot wrap a null OpenCL context or device");
  auto *theirs = static_cast<cl_context>(context);
  auto members =
      driver().GetContextInfo.list<cl_device_id>(theirs, CL_CONTEXT_DEVICES);
  if (std::ranges::find(members, device) == members.end())
    refuse("the OpenCL device is not one of the context's ", members.size());
  driver().RetainContext(theirs);
  return std::make_shared<OpenCLDevice>("opencl:wrapped",
                                        static_cast<cl_device_id>(device),
                                        OpenCLOwned<cl_context>(theirs));
}

} // namespace hetero::runtime
