#include "test/device/math/MathTest.h"

#include <algorithm>
#include <cstdlib>
#include <sstream>

namespace hetero::test {

std::string nameOf(ElementType type) {
  constexpr std::array kNames = {"f64",      "f32",    "f16", "bf16",
                                 "f8E4M3FN", "f8E5M2", "i8",  "i8",
                                 "i16",      "i32",    "i64"};
  return kNames.at(static_cast<std::size_t>(type));
}

std::vector<std::string> devicesToTest() {
  std::vector<std::string> names;
  if (const char *chosen = std::getenv("HETERO_DEVICE")) {
    std::istringstream list(chosen);
    for (std::string name; std::getline(list, name, ',');)
      names.push_back(name);
    return names;
  }
  for (const Device &device : Device::all())
    if (device.info().problem.empty())
      names.push_back(device.name());
  return names;
}

std::string nameOfDevice(const testing::TestParamInfo<std::string> &info) {
  std::string name = info.param;
  std::ranges::replace(name, ':', '_');
  return name;
}

bool MathTest::isIeee() const {
  const DeviceInfo &info = device.info();
  return info.target != "spirv-gpu" && info.target != "vulkan";
}

void MathTest::run(const std::string &body, const Tensor &x, const Tensor &y,
                   const Tensor &result) const {
  std::string source = "!T = " + nameOf(x.type()) +
                       "\n!R = " + nameOf(result.type()) + R"(
    func.func @scalar(%xs: tensor<?x!T>, %ys: tensor<?x!T>) -> tensor<?x!R> {
      %rs = hetero.map (%xs, %ys) : tensor<?x!T>, tensor<?x!T> -> tensor<?x!R> {
      ^bb0(%x: !T, %y: !T):
        )" + body + R"(
        hetero.yield %r : !R
      }
      return %rs : tensor<?x!R>
    })";
  Queue(device).launch(jit(device, source), {x, y}, {result}).wait();
}

} // namespace hetero::test
