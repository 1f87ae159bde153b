// Maps and epilogues with more inputs than one kernel has parameters for.

#include "compiler/program/Program.h"
#include "runtime/Internal.h"
#include "test/device/DeviceTest.h"

#include <sstream>

namespace hetero::test {
namespace {

constexpr std::int64_t kElements = 2 * 3 * 5 * 5;

/// `%y = op (%x0, ..., %x<count - 1>)`, whose body first squares each element,
/// and then takes `v = 3 v + square` over them forwards and backwards. So the
/// order counts, and all squares are live at once. `v` starts as the
/// accumulator of `%x0 %x0` in an epilogue, and otherwise as the column.
std::string source(int count, const std::string &shape, bool isEpilogue) {
  std::ostringstream arguments, inputs, types, elements, body;
  for (int i = 0; i < count; ++i) {
    const char *comma = i > 0 ? ", " : "";
    arguments << comma << "%x" << i << ": !t";
    inputs << comma << "%x" << i;
    types << comma << "!t";
    elements << comma << "%e" << i << ": i32";
    body << "%s" << i << " = arith.muli %e" << i << ", %e" << i << " : i32\n";
  }
  body << "%three = arith.constant 3 : i32\n";
  if (!isEpilogue)
    body << "%j = hetero.index 3\n%v0 = arith.index_cast %j : index to i32\n";
  for (int step = 0; step < 2 * count; ++step)
    body << "%m" << step << " = arith.muli %v" << step << ", %three : i32\n"
         << "%v" << step + 1 << " = arith.addi %m" << step << ", %s"
         << std::min(step, 2 * count - 1 - step) << " : i32\n";

  std::ostringstream text;
  text << "!t = tensor<" << shape << "xi32>\n"
       << "func.func @f(" << arguments.str() << ") -> !t {\n%y = "
       << (isEpilogue ? "hetero.gemm %x0, %x0 : !t, !t -> !t epilogue"
                      : "hetero.map")
       << " (" << inputs.str() << ") : " << types.str()
       << (isEpilogue ? " { ^bb0(%v0: i32, " : " -> !t { ^bb0(")
       << elements.str() << "):\n"
       << body.str() << "hetero.yield %v" << 2 * count
       << " : i32 }\nreturn %y : !t }";
  return text.str();
}

std::uint32_t elementOf(int input, std::int64_t index) {
  return (input * 31 + index * 7) % 23;
}

std::vector<std::int32_t> expected(int count, bool isEpilogue) {
  std::vector<std::int32_t> values;
  for (std::int64_t index = 0; index < kElements; ++index) {
    std::int64_t column = index % 5, row = index - column,
                 matrix = index - index % 25;
    std::uint32_t v = isEpilogue ? 0 : column;
    for (std::int64_t k = 0; isEpilogue && k < 5; ++k)
      v += elementOf(0, row + k) * elementOf(0, matrix + 5 * k + column);
    for (int step = 0; step < 2 * count; ++step) {
      std::uint32_t x = elementOf(std::min(step, 2 * count - 1 - step), index);
      v = 3 * v + x * x;
    }
    values.push_back(static_cast<std::int32_t>(v));
  }
  return values;
}

class ManyInputs : public DeviceTest {
protected:
  void expectExact(int count, bool isEpilogue) const {
    expectExact(jit(device, source(count, isEpilogue ? "?x?x?" : "?x?x?x?",
                                   isEpilogue)),
                count, isEpilogue);
  }

  void expectExact(const Kernel &kernel, int count, bool isEpilogue) const {
    Extents sizes = isEpilogue ? Extents{6, 5, 5} : Extents{2, 3, 5, 5};
    std::vector<Input> inputs;
    for (int input = 0; input < count; ++input) {
      std::vector<std::int32_t> values;
      values.reserve(kElements);
      for (std::int64_t index = 0; index < kElements; ++index)
        values.push_back(static_cast<std::int32_t>(elementOf(input, index)));
      Tensor tensor(ElementType::I32, sizes);
      tensor.write(values);
      inputs.emplace_back(tensor);
    }
    Tensor result(ElementType::I32, sizes);
    Queue(device).launch(kernel, inputs, {result}).wait();
    EXPECT_EQ(result.read<std::int32_t>(), expected(count, isEpilogue))
        << count << " inputs";
  }
};
HETERO_INSTANTIATE_ON_DEVICES(ManyInputs);

TEST_P(ManyInputs, OfAMap) {
  expectExact(32, /*isEpilogue=*/false);
  expectExact(200, /*isEpilogue=*/false);
}

TEST_P(ManyInputs, FitTheLeastRoomThatOpenCLAllowsADevice) {
  using namespace runtime;
  TargetInfo target = targetOf(device);
  target.maxParameterBytes = 256;
  auto program = compiler::Program::parse(source(12, "?x?x?x?", false));
  Compiler compile = [&](const Guard &guard) {
    Variant variant = program.compile(target, guard);
    for (const Launch &launch : variant.launches) {
      std::int64_t bytes = 0;
      for (const Argument &argument : launch.arguments)
        bytes += argument.kind == Argument::Kind::Size ? 4 : 8;
      EXPECT_LE(bytes, target.maxParameterBytes);
    }
    return variant;
  };
  expectExact(makeKernel(device, program.signature(), compile), 12, false);
}

TEST_P(ManyInputs, OfAnEpilogue) {
  expectExact(32, /*isEpilogue=*/true);
  expectExact(70, /*isEpilogue=*/true);
}

} // namespace
} // namespace hetero::test
