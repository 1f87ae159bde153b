// The fixture that runs scalar code over vectors of numbers, on every device.

#ifndef HETERO_TEST_DEVICE_MATH_MATHTEST_H
#define HETERO_TEST_DEVICE_MATH_MATHTEST_H

#include "hetero/Hetero.h"

#include <gtest/gtest.h>

namespace hetero::test {

/// As MLIR spells it.
std::string nameOf(ElementType type);

/// The working devices, or those in the comma-separated HETERO_DEVICE.
std::vector<std::string> devicesToTest();
std::string nameOfDevice(const testing::TestParamInfo<std::string> &info);

class MathTest : public testing::TestWithParam<std::string> {
protected:
  /// Runs `body`, which computes `%r` from `%x` and `%y`, on each element.
  /// Narrow floats are held as their bits.
  template <typename Out, typename In>
  std::vector<Out> map(const std::string &body, ElementType from,
                       ElementType to, const std::vector<In> &x,
                       const std::vector<In> &y) const {
    std::vector<Out> result(x.size());
    run(body, Tensor(x.data(), from, {x.size()}),
        Tensor(y.data(), from, {y.size()}),
        Tensor(result.data(), to, {result.size()}));
    return result;
  }

  /// The same for one of C++'s own types, which `body` may call `!T`.
  template <typename T>
  std::vector<T> map(const std::string &body, const std::vector<T> &x,
                     const std::vector<T> &y) const {
    return map<T>(body, elementTypeOf<T>(), elementTypeOf<T>(), x, y);
  }

  /// OpenCL lets a GPU flush f32 subnormals and round divisions loosely.
  [[nodiscard]] bool isIeee() const;

  Device device = Device::named(GetParam());

private:
  void run(const std::string &body, const Tensor &x, const Tensor &y,
           const Tensor &result) const;
};

#define HETERO_MATH_SUITE(Suite)                                               \
  GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(Suite);                        \
  INSTANTIATE_TEST_SUITE_P(, Suite, testing::ValuesIn(devicesToTest()),        \
                           nameOfDevice)

} // namespace hetero::test

#endif // HETERO_TEST_DEVICE_MATH_MATHTEST_H
