// Runs the tests of the model on the machine's real devices.

#include "hetero/Hetero.h"
#include "test/runtime/Support.h"

#include <map>

namespace hetero::test {

std::vector<Device> testDevices() {
  std::vector<Device> devices = Device::all();
  std::erase_if(devices, [](const Device &device) {
    return !device.info().problem.empty();
  });
  return devices;
}

Kernel productOn(const Device &device) {
  static std::map<std::string, Kernel> kernels;
  if (!kernels.contains(device.name()))
    kernels.emplace(device.name(), jit(device, Gemm{}));
  return kernels.at(device.name());
}

} // namespace hetero::test
