// What the JIT's tests share.

#ifndef HETERO_TEST_JIT_JITTEST_H
#define HETERO_TEST_JIT_JITTEST_H

#include "codegen/jit/Program.h"
#include "hetero/Hetero.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <fstream>
#include <optional>
#include <sstream>

namespace hetero::test {

using Code = Error::Code;
using codegen::Program;
using testing::ElementsAre;

/// Matches a function that throws an `Error` with this code and this text in
/// it.
inline auto refuses(Code code, const std::string &text) {
  return testing::Throws<Error>(testing::AllOf(
      testing::Property(&Error::code, code),
      testing::Property(&Error::what, testing::HasSubstr(text))));
}

inline std::string readFile(const std::string &path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  return bytes.str();
}

inline std::string readExample(const std::string &name) {
  return readFile(HETERO_EXAMPLES_DIR "/" + name);
}

inline runtime::Variant
compileFor(const Program &program, const std::string &target,
           const codegen::CompileOptions &options = {}) {
  return program.compile({.name = target}, program.defaultGuard(), options);
}

/// Runs kernels on HETERO_DEVICE or OpenCL; outside CI, any device will do.
class RunTest : public testing::Test {
protected:
  static Device chooseDevice() {
    try {
      const char *name = std::getenv("HETERO_DEVICE");
      return Device::named(name ? name : "opencl");
    } catch (const Error &) {
      if (std::getenv("CI"))
        throw;
      return Device::best();
    }
  }

  /// Launches a program with one result, and returns that.
  template <typename T, typename Source>
  std::vector<T> run(const Source &source, List<Input> inputs,
                     const Extents &sizes) {
    Tensor result(elementTypeOf<T>(), sizes);
    queue.launch(jit(device, source), inputs, {result}).wait();
    return result.read<T>();
  }

  /// A tensor that owns a copy of `values`.
  template <typename T = float>
  static Tensor tensor(const Extents &sizes,
                       const std::vector<std::type_identity_t<T>> &values) {
    Tensor made(elementTypeOf<T>(), sizes);
    made.write(values);
    return made;
  }

  Device device = chooseDevice();
  Queue queue{device};
};

} // namespace hetero::test

#endif // HETERO_TEST_JIT_JITTEST_H
