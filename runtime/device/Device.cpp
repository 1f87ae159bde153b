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

Backends allBackends() {
  Backends backends = cudaDevices().devices;
  const Backends &openCL = openCLDevices().devices;
  backends.insert(backends.end(), openCL.begin(), openCL.end());
  backends.push_back(hostDevice());
  return backends;
}

/// GPUs before CPUs; then native back ends, which reach tensor cores and need
/// no copies, before OpenCL; then by size.
double speedOf(const DeviceInfo &info) {
  return (info.kind == DeviceInfo::Kind::Gpu ? 2e6 : 0) +
         (info.api != DeviceInfo::Api::OpenCL ? 1e6 : 0) +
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

/// A CUDA device outscores all others, and OpenCL's drivers are slow to load.
std::shared_ptr<Backend> fastest(const Score &score) {
  std::shared_ptr<Backend> best = highest(cudaDevices().devices, score);
  return best ? best : highest(allBackends(), score);
}

/// Loads only the drivers that the name may refer to.
std::shared_ptr<Backend> find(std::string_view name) {
  // The host outscores OpenCL's CPUs.
  if (name == "host" || name == "cpu")
    return hostDevice();
  if (name == "gpu")
    return fastest([](const DeviceInfo &info) {
      return info.kind == DeviceInfo::Kind::Gpu ? speedOf(info) : -1;
    });
  std::string_view api = name.substr(0, name.find(':'));
  if (api != "cuda" && api != "opencl")
    return nullptr;
  const Discovery &found = api == "cuda" ? cudaDevices() : openCLDevices();
  if (name == api)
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
  if (cudaDevices().devices.empty())
    text += concat("\n  no CUDA device: ", cudaDevices().whyNone);
  if (openCLDevices().devices.empty())
    text += concat("\n  no OpenCL device: ", openCLDevices().whyNone);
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
