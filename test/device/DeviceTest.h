// The fixture that runs a test on every device, and the tables that tests
// share.

#ifndef HETERO_TEST_DEVICE_DEVICETEST_H
#define HETERO_TEST_DEVICE_DEVICETEST_H

#include "hetero/Hetero.h"
#include "test/device/harness/Case.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace hetero::test {

inline constexpr View kDense = {.pitch = Pitch::Dense};

inline constexpr Shape kRagged = {149, 141, 157,
                                  "primes just past a tile of 128, or nearly"};
inline constexpr Shape kEven = {256, 256, 256, "whole tiles of every size"};

/// The working devices, or those in the comma-separated HETERO_DEVICE.
std::vector<std::string> namesOfDevicesToTest();
std::string nameOfInstance(const testing::TestParamInfo<std::string> &info);

/// Calls `faultsOf(0)` to `faultsOf(count - 1)` in parallel, and fails the test
/// for each that throws or gives some text, after what `title` gives.
void expectNoFaults(std::size_t count,
                    const std::function<std::string(std::size_t)> &faultsOf,
                    const std::function<std::string(std::size_t)> &title);

class DeviceTest : public testing::TestWithParam<std::string> {
protected:
  [[nodiscard]] bool isGpu() const;
  [[nodiscard]] bool isHost() const;
  /// Whether it is compiled for as a CPU, which a software Vulkan driver is
  /// not.
  [[nodiscard]] bool hasSimd() const;
  /// 90 for `sm_90a`, and 0 for a device that is not reached through CUDA.
  [[nodiscard]] int computeCapability() const;
  [[nodiscard]] bool hasWgmma() const { return computeCapability() == 90; }

  /// One choice of types for each kind of kernel that the device has.
  [[nodiscard]] std::vector<Types> typesOfEachPath() const;

  /// A schedule with tiles of 16x16 and the further `fields`.
  [[nodiscard]] std::string smallTiles(const std::string &fields) const;

  /// Runs the cases in parallel, and fails the test for each one that is wrong.
  /// Gives the number that ran, without those too large for the device.
  std::size_t check(const std::vector<Case> &cases) const;
  void check(const std::vector<TestProgram> &programs) const;

  Device device = Device::named(GetParam());
};

/// Matches a callable that throws an Error with this code and these words.
inline auto throwsError(Error::Code code, const std::string &words) {
  return testing::Throws<Error>(testing::AllOf(
      testing::Property(&Error::code, code),
      testing::Property(&Error::what, testing::HasSubstr(words))));
}

/// Names the suite's `TEST_P`s `Suite.Test/cuda_0` and so on.
#define HETERO_INSTANTIATE_ON_DEVICES(Suite)                                   \
  GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(Suite);                        \
  INSTANTIATE_TEST_SUITE_P(, Suite, testing::ValuesIn(namesOfDevicesToTest()), \
                           nameOfInstance)

#define HETERO_DEVICE_SUITE(Suite)                                             \
  using Suite = DeviceTest;                                                    \
  HETERO_INSTANTIATE_ON_DEVICES(Suite)

} // namespace hetero::test

#endif // HETERO_TEST_DEVICE_DEVICETEST_H
