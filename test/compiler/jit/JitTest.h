// What the JIT's tests share.

#ifndef HETERO_TEST_COMPILER_JIT_JITTEST_H
#define HETERO_TEST_COMPILER_JIT_JITTEST_H

#include "compiler/program/Program.h"
#include "explore/ladder/Explain.h"
#include "hetero/Hetero.h"
#include "runtime/Internal.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <fstream>
#include <optional>
#include <sstream>

namespace hetero::test {

using Code = Error::Code;
using compiler::Program;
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

/// The guard of dense row-major arguments whose free sizes are all 4096.
inline runtime::Guard defaultGuard(const Program &program) {
  std::vector<Extents> inputSizes;
  for (const runtime::Parameter &input : program.signature().inputs) {
    std::vector<std::int64_t> sizes;
    sizes.reserve(input.sizes.size());
    for (const runtime::Size &size : input.sizes)
      sizes.push_back(size.input < 0 ? size.constant : 4096);
    inputSizes.emplace_back(sizes);
  }
  return runtime::denseGuard(program.signature(), inputSizes);
}

/// Lowers to the GPU dialect. Each pass gets only the text that the one before
/// it printed.
inline std::string lowerPassByPass(Program program, const std::string &target) {
  std::istringstream passes(explore::defaultPipeline());
  std::string text;
  for (std::string pass; std::getline(passes, pass, ',');) {
    text = program.print(compiler::Stage::Gpu, {.name = target},
                         defaultGuard(program), {.pipeline = pass});
    program = Program::parse(text);
  }
  return text;
}

inline runtime::Variant
compileFor(const Program &program, const std::string &target,
           const compiler::CompileOptions &options = {}) {
  return program.compile({.name = target}, defaultGuard(program), options);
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

#endif // HETERO_TEST_COMPILER_JIT_JITTEST_H
