// What the runtime's tests share.

#ifndef HETERO_TEST_RUNTIME_SUPPORT_H
#define HETERO_TEST_RUNTIME_SUPPORT_H

#include "runtime/Internal.h"
#include "runtime/device/Backend.h"
#include "runtime/support/Handles.h"

#include <gmock/gmock.h>

#include <algorithm>

namespace hetero::test {

/// The devices that the tests of the model run on, and C = A B in f32 for one.
/// One program defines these with hand-written kernels on the host and fake
/// drivers, and another with the JIT on the machine's real devices.
std::vector<Device> testDevices();
Kernel productOn(const Device &device);
/// The same, but sharing nothing with an earlier one.
Kernel newProductOn(const Device &device);
/// How many of those a test can afford.
int cyclesInCi();

/// The first of those devices for each API, for tests that take long.
inline std::vector<Device> oneDeviceOfEachApi() {
  std::vector<Device> devices = testDevices();
  auto repeats = std::ranges::unique(
      devices, {}, [](const Device &device) { return device.info().api; });
  devices.erase(repeats.begin(), repeats.end());
  return devices;
}

/// The `CUcontext` or `cl_context`; null for the host.
inline void *nativeContext(const Device &device) {
  return runtime::Handles::impl(device)->context();
}

using Floats = std::vector<float>;

/// Small integers, so that products are exact.
inline Floats numbers(std::size_t count, std::size_t seed = 0) {
  Floats values(count);
  for (std::size_t index = 0; index < count; ++index)
    values[index] = static_cast<float>((index * 7 + seed * 3) % 5) - 2;
  return values;
}

/// Of two dense n x n matrices.
inline Floats multiply(const Floats &a, const Floats &b, std::size_t n) {
  Floats c(n * n);
  for (std::size_t row = 0; row < n; ++row)
    for (std::size_t k = 0; k < n; ++k)
      for (std::size_t column = 0; column < n; ++column)
        c[row * n + column] += a[row * n + k] * b[k * n + column];
  return c;
}

/// A tensor in the runtime's memory that holds an n x n matrix.
inline Tensor owned(const Floats &values, std::size_t n) {
  Tensor tensor(ElementType::F32, {n, n});
  tensor.write(values);
  return tensor;
}

/// Matches a function that throws `Error` with this code and part of a message.
inline auto failsWith(Error::Code code, const std::string &text) {
  using namespace testing;
  return Throws<Error>(AllOf(Property(&Error::code, code),
                             Property(&Error::what, HasSubstr(text))));
}
inline auto isRefusedWith(const std::string &text) {
  return failsWith(Error::Code::InvalidArgument, text);
}

/// Counts the copies made for tensors since it was created.
class CopyCounter {
public:
  [[nodiscard]] std::int64_t toDevice() const {
    return runtime::copyCounts().toDevice - start.toDevice;
  }
  [[nodiscard]] std::int64_t toHost() const {
    return runtime::copyCounts().toHost - start.toHost;
  }
  [[nodiscard]] std::int64_t bytes() const {
    return runtime::copyCounts().bytes - start.bytes;
  }

private:
  runtime::CopyCounts start = runtime::copyCounts();
};

/// Runs a test on each of `testDevices`.
class OnEachDevice : public testing::TestWithParam<Device> {
protected:
  [[nodiscard]] bool isHost() const {
    return device.info().api == DeviceInfo::Api::Host;
  }
  /// Whether it uses borrowed views that have no gaps where they lie.
  [[nodiscard]] bool worksInPlace() const {
    return isHost() || runtime::Handles::impl(device)->sharesHostMemory;
  }

  Device device = GetParam();
  Queue queue{device};
};

inline std::string testNameOf(const testing::TestParamInfo<Device> &info) {
  std::string name = info.param.name();
  std::erase(name, ':');
  return name;
}

} // namespace hetero::test

#endif // HETERO_TEST_RUNTIME_SUPPORT_H
