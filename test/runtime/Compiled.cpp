// Runs the tests of the model on the machine's real devices.

#include "hetero/Hetero.h"
#include "test/runtime/Support.h"

#include <algorithm>

namespace hetero::test {

std::vector<Device> testDevices() {
  std::vector<Device> devices = Device::all();
  std::erase_if(devices, [](const Device &device) {
    return !device.info().problem.empty();
  });
  return devices;
}

Kernel productOn(const Device &device) {
  // Sharing kernels spares the tests from compiling the same variants again.
  static std::vector<Kernel> kernels;
  auto found = std::ranges::find(kernels, device, &Kernel::device);
  return found != kernels.end() ? *found
                                : kernels.emplace_back(jit(device, Gemm{}));
}

Kernel newProductOn(const Device &device) {
  return jit(device, Gemm{}, {.useTuningRecords = false, .useCache = false});
}

int cyclesInCi() { return 20; }

} // namespace hetero::test
