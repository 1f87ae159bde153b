// Finding OpenCL devices, and deciding what to compile for each.

#include "runtime/Errors.h"
#include "runtime/opencl/OpenCL.h"

#include <algorithm>

namespace hetero::runtime {
namespace opencl {
namespace {

constexpr cl_uint kOldestNvidiaChip = 75;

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

bool takesSpirv(cl_device_id device) {
  std::string languages;
  // Before OpenCL 2.1 the question itself is an error.
  ignoringErrors([&] {
    languages = driver().GetDeviceInfo.text(device, CL_DEVICE_IL_VERSION);
  });
  return languages.find("SPIR-V") != std::string::npos;
}

std::vector<cl_device_id> devicesOf(cl_platform_id platform) {
  cl_uint count = 0;
  driver().GetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 0, nullptr, &count);
  std::vector<cl_device_id> devices(count);
  if (count != 0)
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

Discovery discover() {
  Discovery found{.whyNone = "no driver is registered in /etc/OpenCL/vendors, "
                             "or in the folder that OCL_ICD_VENDORS names"};
  // One broken driver must not hide the others.
  auto attempt = [&](auto &&step) {
    try {
      step();
    } catch (const Error &error) {
      found.whyNone = error.what();
    }
  };
  attempt([&] {
    for (cl_platform_id platform : platforms())
      attempt([&] {
        for (cl_device_id device : devicesOf(platform))
          found.devices.push_back(std::make_shared<OpenCLDevice>(
              concat("opencl:", found.devices.size()), device, nullptr));
      });
  });
  return found;
}

} // namespace

OpenCLDevice::OpenCLDevice(std::string name, cl_device_id device,
                           Owned<cl_context> context)
    : id(device), ownContext(std::move(context)) {
  info.name = std::move(name);
  describe();
  chooseTarget();
  info.target = target.name;
}

void OpenCLDevice::describe() {
  const Driver &cl = driver();
  auto type = cl.GetDeviceInfo.get<cl_device_type>(id, CL_DEVICE_TYPE);
  auto *platform = cl.GetDeviceInfo.get<cl_platform_id>(id, CL_DEVICE_PLATFORM);
  info.model = cl.GetDeviceInfo.text(id, CL_DEVICE_NAME);
  info.driver = concat(cl.GetPlatformInfo.text(platform, CL_PLATFORM_NAME), " ",
                       cl.GetDeviceInfo.text(id, CL_DRIVER_VERSION));
  info.api = DeviceInfo::Api::OpenCL;
  info.kind = (type & CL_DEVICE_TYPE_GPU) != 0   ? DeviceInfo::Kind::Gpu
              : (type & CL_DEVICE_TYPE_CPU) != 0 ? DeviceInfo::Kind::Cpu
                                                 : DeviceInfo::Kind::Other;
  info.computeUnits = number<cl_uint>(id, CL_DEVICE_MAX_COMPUTE_UNITS);
  info.memoryBytes = number<cl_ulong>(id, CL_DEVICE_GLOBAL_MEM_SIZE);
  info.maxBufferBytes = number<cl_ulong>(id, CL_DEVICE_MAX_MEM_ALLOC_SIZE);
  info.hasF64 = hasExtension(id, "cl_khr_fp64");

  target.hasF64 = info.hasF64;
  target.multiprocessors = info.computeUnits;
  target.sharedBytes = number<cl_ulong>(id, CL_DEVICE_LOCAL_MEM_SIZE);
  target.maxThreads = number<std::size_t>(id, CL_DEVICE_MAX_WORK_GROUP_SIZE);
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
  auto ruleOut = [&](std::string problem, std::string remedy) {
    info.problem = std::move(problem);
    info.remedy = std::move(remedy);
  };
  bool isCpu = info.kind == DeviceInfo::Kind::Cpu;
  if (hasExtension(id, "cl_nv_device_attribute_query")) {
    // NVIDIA's OpenCL refuses SPIR-V, but takes PTX as a program binary.
    std::int64_t chip =
        number<cl_uint>(id, CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV) * 10 +
        number<cl_uint>(id, CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV);
    target.name = concat("sm_", chip);
    target.throughOpenCL = true;
    if (chip < kOldestNvidiaChip)
      ruleOut(concat(target.name, " is older than sm_", kOldestNvidiaChip),
              "use a Turing GPU or a later one");
  } else if (takesSpirv(id)) {
    target.name = isCpu ? "spirv-cpu" : "spirv-gpu";
  } else {
    ruleOut("its driver takes neither SPIR-V nor PTX",
            isCpu ? "use the host device, or install PoCL with SPIR-V support "
                    "(conda-forge's pocl-cpu)"
                  : "install a driver with cl_khr_il_program, such as Intel's "
                    "compute runtime or Mesa's Rusticl");
  }
  if (number<cl_uint>(id, CL_DEVICE_ADDRESS_BITS) != 64)
    ruleOut("it has 32-bit addresses", "use a driver with 64-bit ones");
  if (number<cl_bool>(id, CL_DEVICE_AVAILABLE) == 0)
    ruleOut("its driver reports it as unavailable",
            "check that it is attached and that no other process holds it");
}

cl_context OpenCLDevice::clContext() {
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

const Discovery &openCLDevices() {
  static const auto *found = new Discovery(opencl::discover());
  return *found;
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
                                        Owned<cl_context>(theirs));
}

} // namespace hetero::runtime
