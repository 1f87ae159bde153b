// What the tests of the builder share.

#ifndef HETERO_TEST_COMPILER_BUILDER_BUILDERTEST_H
#define HETERO_TEST_COMPILER_BUILDER_BUILDERTEST_H

#include "hetero/Hetero.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>

namespace hetero::test {

using testing::ElementsAre;
using testing::ElementsAreArray;

/// Matches a function that throws `InvalidArgument` with this text in it.
inline auto isRefused(const std::string &text) {
  return testing::Throws<Error>(testing::AllOf(
      testing::Property(&Error::code, Error::Code::InvalidArgument),
      testing::Property(&Error::what, testing::HasSubstr(text))));
}

inline auto isNear(const std::vector<float> &values) {
  return testing::Pointwise(testing::FloatNear(1e-5F), values);
}

/// A tensor that owns a copy of `values`.
template <typename T = float>
Tensor tensor(const Extents &sizes,
              const std::vector<std::type_identity_t<T>> &values) {
  Tensor made(elementTypeOf<T>(), sizes);
  made.write(values);
  return made;
}

/// Whole numbers from -3 to 3, in no short pattern.
inline Tensor smallNumbers(const Extents &sizes) {
  Tensor made(ElementType::F32, sizes);
  std::vector<float> values(made.elements());
  for (std::size_t index = 0; index < values.size(); ++index)
    values[index] = static_cast<float>((index * index + index / 3) % 7) - 3;
  made.write(values);
  return made;
}

/// Runs programs on HETERO_DEVICE, or else on the host.
class Built : public testing::Test {
protected:
  /// Adds an input to the program, and gives `value` to its launch.
  Expr input(const Tensor &value, const Dims &shape) {
    arguments.emplace_back(value);
    return program.input("x" + std::to_string(arguments.size()), value.type(),
                         shape);
  }
  /// The same, with static sizes.
  Expr input(const Tensor &value) {
    return input(value, {value.sizes().begin(), value.sizes().end()});
  }

  std::vector<Tensor> run(const std::vector<Expr> &outputs) {
    ProgramBuilder whole = program;
    for (const Expr &output : outputs)
      whole.output(output);
    return launch(jit(device, whole));
  }

  std::vector<Tensor> launch(const Kernel &kernel) {
    std::vector<Tensor> results;
    for (const ParameterInfo &output : kernel.outputs())
      results.emplace_back(output.type,
                           kernel.outputSizes(results.size(), arguments));
    Queue(device).launch(kernel, arguments, results).wait();
    return results;
  }

  template <typename T = float>
  std::vector<T> valuesOf(const Expr &output) {
    return run({output}).front().template read<T>();
  }

  const char *deviceName = std::getenv("HETERO_DEVICE");
  Device device = Device::named(deviceName ? deviceName : "host");
  ProgramBuilder program;
  std::vector<Input> arguments;
};

} // namespace hetero::test

#endif // HETERO_TEST_COMPILER_BUILDER_BUILDERTEST_H
