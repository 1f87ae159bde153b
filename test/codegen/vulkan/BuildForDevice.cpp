// `hetero-build-for-device FILE...` compiles each program for the Vulkan
// device, and has its driver build the kernels. It runs nothing, so the device
// may be absent.

#include "compiler/program/Program.h"
#include "hetero/Device.h"
#include "runtime/Internal.h"

#include <fstream>
#include <iostream>
#include <sstream>

using namespace hetero;

int main(int argc, char **argv) try {
  Device device = Device::named("vulkan");
  for (const char *path : std::span(argv + 1, argc - 1)) {
    std::ostringstream text;
    text << std::ifstream(path).rdbuf();
    auto program = compiler::Program::parse(text.str());
    std::vector<Extents> sizes;
    for (const runtime::Parameter &input : program.signature().inputs) {
      std::vector<std::int64_t> own;
      own.reserve(input.sizes.size());
      for (const runtime::Size &size : input.sizes)
        own.push_back(size.isConstant() ? size.constant : 257);
      sizes.emplace_back(own);
    }
    runtime::Variant variant =
        program.compile(runtime::targetOf(device),
                        runtime::denseGuard(program.signature(), sizes));
    (void)runtime::driverBinary(device, variant.images.front());
    std::cout << "built " << variant.launches.size() << " launches for "
              << device.info().model << '\n';
  }
} catch (const std::exception &error) {
  std::cerr << error.what() << '\n';
  return 1;
}
