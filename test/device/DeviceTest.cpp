#include "test/device/DeviceTest.h"

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <dlfcn.h>
#include <sstream>

namespace hetero::test {
namespace {

std::string environment(const char *name) {
  const char *value = std::getenv(name);
  return value ? value : "";
}

bool fits(const TestProgram &program, const DeviceInfo &info) {
  std::vector<const Operand *> operands;
  operands.reserve(program.inputs.size() + program.results.size());
  for (const Operand &input : program.inputs)
    operands.push_back(&input);
  for (const Result &result : program.results)
    operands.push_back(&result.operand);
  return std::all_of(operands.begin(), operands.end(), [&](const Operand *one) {
    return bufferBytesOf(*one) <= info.maxBufferBytes &&
           (one->type != F64 || info.hasF64);
  });
}

/// The loader passes over a layer that it cannot load, and says nothing.
TEST(Devices, AreValidatedIfThatWasAskedFor) {
  if (environment("VK_INSTANCE_LAYERS").find("validation") == std::string::npos)
    GTEST_SKIP() << "no validation layer was asked for";
  (void)Device::named("vulkan");
  EXPECT_TRUE(
      dlopen("libVkLayer_khronos_validation.so", RTLD_NOW | RTLD_NOLOAD));
}

TEST(Devices, AreFound) {
  std::vector<std::string> names = namesOfDevicesToTest();
  if (environment("CI") == "true" && environment("HETERO_DEVICE").empty())
    for (const char *api : {"opencl:", "vulkan:"})
      ASSERT_THAT(names, testing::Contains(testing::StartsWith(api)));
  if (names.empty())
    GTEST_SKIP() << "no working device; see `hetero devices`";
  for (const std::string &name : names)
    EXPECT_EQ(Device::named(name).info().problem, "");
}

} // namespace

std::vector<std::string> namesOfDevicesToTest() {
  std::vector<std::string> names;
  std::istringstream chosen(environment("HETERO_DEVICE"));
  for (std::string name; std::getline(chosen, name, ',');)
    names.push_back(name);
  if (names.empty())
    for (const Device &device : Device::all())
      if (device.info().problem.empty())
        names.push_back(device.name());
  return names;
}

std::string nameOfInstance(const testing::TestParamInfo<std::string> &info) {
  std::string name = info.param;
  std::replace(name.begin(), name.end(), ':', '_');
  return name;
}

void expectNoFaults(std::size_t count,
                    const std::function<std::string(std::size_t)> &faultsOf,
                    const std::function<std::string(std::size_t)> &title) {
  EXPECT_GT(count, 0U);
  parallelFor(static_cast<int64_t>(count), [&](int64_t index) {
    std::string faults;
    try {
      faults = faultsOf(index);
    } catch (const std::exception &error) {
      faults = std::string("threw: ") + error.what();
    }
    if (!faults.empty())
      ADD_FAILURE() << title(index) << '\n' << faults;
  });
}

bool DeviceTest::isGpu() const {
  return device.info().kind == DeviceInfo::Kind::Gpu;
}

bool DeviceTest::isHost() const {
  return device.info().api == DeviceInfo::Api::Host;
}

bool DeviceTest::hasSimd() const {
  return isHost() || device.info().target == "spirv-cpu";
}

int DeviceTest::computeCapability() const {
  if (device.info().api != DeviceInfo::Api::Cuda)
    return 0;
  return std::stoi(device.info().target.substr(std::size("sm_") - 1));
}

std::vector<Types> DeviceTest::typesOfEachPath() const {
  // Every device with cooperative matrices has them for f16.
  if (device.info().api == DeviceInfo::Api::Vulkan && !isGpu())
    return {kF32, kF16, kI8};
  if (computeCapability() == 0 && device.info().api != DeviceInfo::Api::Vulkan)
    return {kF32, kBf16, kI8};
  return {kF32, kBf16, kI8, kF16, kE4m3, kTf32, kF32x, kF64, kI32};
}

std::string DeviceTest::smallTiles(const std::string &fields) const {
  // The host runs a block on one thread.
  return "tile = [16, 16, 4], workers = [4, 4], " + fields +
         (isHost() ? ", instruction = simd, vector = 4" : "");
}

std::size_t DeviceTest::check(const std::vector<Case> &cases) const {
  std::atomic<std::size_t> ran = 0;
  auto run = [&](std::size_t index) -> std::string {
    TestProgram program = programOf(cases[index]);
    if (!fits(program, device.info()))
      return "";
    ++ran;
    return faultsOf(device, std::move(program));
  };
  expectNoFaults(cases.size(), run,
                 [&](std::size_t index) { return describe(cases[index]); });
  return ran;
}

void DeviceTest::check(const std::vector<TestProgram> &programs) const {
  expectNoFaults(
      programs.size(),
      [&](std::size_t index) { return faultsOf(device, programs[index]); },
      [&](std::size_t index) { return describe(programs[index]); });
}

} // namespace hetero::test
