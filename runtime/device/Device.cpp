#include "runtime/Internal.h"
#include "runtime/device/Backend.h"
#include "runtime/support/Errors.h"
#include "runtime/support/Handles.h"
#include "runtime/support/Shield.h"

#include <cstdlib>

namespace hetero {

using namespace runtime;

namespace {

using Backends = std::vector<std::shared_ptr<Backend>>;
using Score = std::function<double(const DeviceInfo &)>;

/// The APIs other than the host's, in the order of preference for a GPU.
struct DriverApi {
  std::string_view prefix, title;
  const Discovery &(*discover)();
};
constexpr std::array<DriverApi, 3> kDriverApis{
    {{"cuda", "CUDA", cudaDevices},
     {"vulkan", "Vulkan", vulkanDevices},
     {"opencl", "OpenCL", openCLDevices}}};

Backends allBackends() {
  Backends backends;
  for (const DriverApi &api : kDriverApis)
    std::ranges::copy(api.discover().devices, std::back_inserter(backends));
  backends.push_back(hostDevice());
  return backends;
}

/// GPUs come before CPUs. Then comes the API: on a GPU those that reach tensor
/// cores, and on a CPU the host, with Vulkan's software drivers last. Then
/// size.
double speedOf(const DeviceInfo &info) {
  using enum DeviceInfo::Api;
  bool isGpu = info.kind == DeviceInfo::Kind::Gpu;
  int rank = info.api == Cuda || info.api == Host ? 2
             : (info.api == Vulkan) == isGpu      ? 1
                                                  : 0;
  return (isGpu ? 3e6 : 0) + rank * 1e6 +
         static_cast<double>(info.computeUnits);
}

std::shared_ptr<Backend> highest(const Backends &backends, const Score &score) {
  std::shared_ptr<Backend> best;
  double bestScore = 0;
  for (const auto &backend : backends) {
    if (!backend->info.problem.empty())
      continue;
    double value = score(backend->info);
    if (best ? value > bestScore : value >= 0) {
      best = backend;
      bestScore = value;
    }
  }
  return best;
}

/// A CUDA device outscores all others, and other drivers are slow to load.
std::shared_ptr<Backend> fastest(const Score &score) {
  std::shared_ptr<Backend> best = highest(cudaDevices().devices, score);
  return best ? best : highest(allBackends(), score);
}

/// Loads only the drivers that the name may refer to.
std::shared_ptr<Backend> find(std::string_view name) {
  // The host outscores all other ways to the CPU.
  if (name == "host" || name == "cpu")
    return hostDevice();
  if (name == "gpu")
    return fastest([](const DeviceInfo &info) {
      return info.kind == DeviceInfo::Kind::Gpu ? speedOf(info) : -1;
    });
  const auto *api = std::ranges::find(
      kDriverApis, name.substr(0, name.find(':')), &DriverApi::prefix);
  if (api == kDriverApis.end())
    return nullptr;
  const Discovery &found = api->discover();
  if (name == api->prefix)
    return highest(found.devices, speedOf);
  for (const auto &backend : found.devices)
    if (backend->info.name == name)
      return backend;
  return nullptr;
}

std::string inventory() {
  std::string text;
  for (const auto &backend : allBackends()) {
    const DeviceInfo &info = backend->info;
    text += concat("\n  ", info.name, ": ", info.model);
    if (!info.problem.empty())
      text += concat(" (unusable: ", info.problem, "; ", info.remedy, ")");
  }
  for (const DriverApi &api : kDriverApis)
    if (api.discover().devices.empty())
      text += concat("\n  no ", api.title, " device: ", api.discover().whyNone);
  return text;
}

Device deviceOf(std::shared_ptr<Backend> backend, std::string_view wanted) {
  if (!backend)
    fail(Error::Code::DeviceNotFound, "there is no usable device ", wanted,
         "; found:", inventory());
  backend->requireUsable();
  return Handles::make<Device>(std::move(backend));
}

} // namespace

std::vector<Device> Device::all() {
  std::vector<Device> devices;
  for (auto &backend : allBackends())
    devices.push_back(Device(std::move(backend)));
  return devices;
}

std::vector<Device> Device::distinct() {
  const Backends all = allBackends();
  std::vector<Device> devices;
  for (const auto &backend : all) {
    const std::string &hardware = backend->info.hardware;
    auto score = [&](const DeviceInfo &info) {
      bool isSame = hardware.empty() ? &info == &backend->info
                                     : info.hardware == hardware;
      return isSame ? speedOf(info) : -1;
    };
    if (highest(all, score) == backend)
      devices.push_back(Device(backend));
  }
  return devices;
}

Device Device::best() {
  const char *name = std::getenv("HETERO_DEVICE");
  if (name && *name != '\0')
    return deviceOf(find(name), concat("'", name, "' (from HETERO_DEVICE)"));
  return deviceOf(fastest(speedOf), "at all");
}

Device Device::best(const Score &score) {
  return deviceOf(highest(allBackends(), score), "with a score of 0 or more");
}

Device Device::named(std::string_view name) {
  return deviceOf(find(name), concat("'", name, "'"));
}

Device Device::wrapOpenCL(void *context, void *device) {
  return deviceOf(shielded([&] { return wrapOpenCLDevice(context, device); }),
                  "in that context");
}

const DeviceInfo &Device::info() const { return impl->info; }

TargetInfo runtime::targetOf(const Device &device) {
  Handles::impl(device)->requireUsable();
  return Handles::impl(device)->target;
}

std::string runtime::driverBinary(const Device &device, const Image &image) {
  Handles::impl(device)->requireUsable();
  return Handles::impl(device)->binaryOf(image);
}

void runtime::withContext(const Device &device,
                          const std::function<void()> &body) {
  Handles::impl(device)->withContext(body);
}

} // namespace hetero
