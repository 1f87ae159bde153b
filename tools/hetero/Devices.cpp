// `hetero devices`

#include "hetero/Device.h"
#include "tools/hetero/Commands.h"
#include "tools/hetero/Json.h"

#include <iomanip>
#include <iostream>

namespace hetero::tool {

static void print(const DeviceInfo &info, const std::vector<Device> &distinct) {
  constexpr int kIndent = 10;
  std::cout << std::left << std::setw(kIndent) << info.name << info.model
            << '\n'
            << std::setw(kIndent) << "";
  if (info.problem.empty())
    std::cout << info.target << ", " << info.computeUnits << " compute units, "
              << (info.memoryBytes >> 20) << " MiB, " << info.driver << '\n';
  else
    std::cout << "cannot be used: " << info.problem << '\n'
              << std::setw(kIndent) << "" << info.remedy << '\n';
  for (const Device &other : distinct)
    if (info.problem.empty() && !info.hardware.empty() &&
        other.info().hardware == info.hardware && other.name() != info.name)
      std::cout << std::setw(kIndent) << "" << "the same hardware as "
                << other.name() << '\n';
}

int devicesCommand(const Options &options) {
  std::vector<Device> devices = Device::all();
  if (options.json) {
    JsonArray array(std::cout);
    for (const Device &device : devices)
      array.add(device.info());
    return 0;
  }
  for (const Device &device : devices)
    print(device.info(), Device::distinct());
  if (devices.empty())
    std::cerr << "hetero: no device was found; install NVIDIA's driver, or an "
                 "OpenCL driver that takes SPIR-V\n";
  return 0;
}

} // namespace hetero::tool
