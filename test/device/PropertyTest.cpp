// Random programs with random legal schedules: on each device, and in the
// simulator for NVIDIA's targets. See docs/testing.md for other seeds.

#include "runtime/Internal.h"
#include "test/device/DeviceTest.h"
#include "test/device/harness/RandomCase.h"
#include "test/device/harness/RandomChain.h"
#include "test/device/harness/RandomSchedule.h"
#include "test/device/harness/RandomWeights.h"
#include "test/device/harness/Reduction.h"
#include "test/device/harness/Simulation.h"

#include <cstdlib>
#include <cstring>

namespace hetero::test {
namespace {

struct Drawn {
  TestProgram program;
  Types types;
};

Drawn drawProduct(Dice &dice, int64_t largestSize) {
  Case test = drawCase(dice, largestSize);
  return {programOf(test), test.types};
}

/// Most ends rise, and a few are any number at all.
Drawn drawGroups(Dice &dice, int64_t largestSize) {
  Case test = drawCase(dice, largestSize);
  test.shape.batch.reset();
  test.form = Form::Matrices;
  int64_t rows = test.shape.m, count = dice.between(1, 5), end = 0;
  Groups groups{.type = dice.oneOf({I32, I32, I64})};
  while (std::ssize(groups.ends) < count) {
    end += dice.oneIn(4) ? 0 : dice.between(0, 3 * rows / count);
    groups.ends.push_back(dice.oneIn(6) ? dice.between(-rows, 2 * rows) : end);
  }
  return {programOf(test, groups), test.types};
}

Drawn drawSeveralOps(Dice &dice, int64_t largestSize) {
  Types types =
      dice.oneOf({kF32, kBf16, kBf16, kF16, kF64, kTf32, kF32x, kI8, kI32});
  return {drawChain(dice, types, largestSize), types};
}

Drawn drawFusedLayer(Dice &dice, int64_t largestSize) {
  Types types = dice.oneOf(
      {kF32, kBf16, kBf16, kF16, kE4m3, kE4m3, kF64, kTf32, kF32x, kI8, kI32});
  return {drawLayer(dice, types, largestSize), types};
}

Drawn drawWeights(Dice &dice, int64_t largestSize) {
  Types types = dice.oneOf({kF32, kBf16, kF16});
  return {drawQuantizedLayer(dice, types.a, largestSize), types};
}

Drawn drawRows(Dice &dice, int64_t largestSize) {
  ReductionCase test = drawReduction(dice, largestSize);
  return {programOf(test), {test.type, test.type, test.type}};
}

std::uint64_t numberFromEnvironment(const char *name, std::uint64_t usual) {
  const char *text = std::getenv(name);
  return text ? std::stoull(text) : usual;
}

/// Each draw has a seed of its own, so that one can be run again alone. `run`
/// gives the program's faults.
void checkDraws(std::uint64_t usualCount,
                const std::function<Drawn(Dice &)> &draw,
                const runtime::TargetInfo &target,
                const std::function<std::string(const TestProgram &)> &run) {
  std::uint64_t first = numberFromEnvironment("HETERO_TEST_SEED", 1);
  std::vector<std::string> descriptions(
      numberFromEnvironment("HETERO_TEST_DRAWS", usualCount));
  auto faultsOfDraw = [&](std::size_t index) -> std::string {
    Dice dice(first + index);
    auto [program, types] = draw(dice);
    if (types.a == F64 && !target.hasF64)
      return "";
    descriptions[index] = describe(program);
    if (!dice.oneIn(4))
      program.options.schedule = drawSchedules(dice, program, types, target);
    descriptions[index] = describe(program);
    try {
      return run(program);
    } catch (const Error &error) {
      // No rule says beforehand how much a reduction's threads exchange.
      if (program.mlir.find("\"reduction\"") == std::string::npos ||
          !std::strstr(error.what(), "bytes of shared memory"))
        throw;
    }
    program.options.schedule = "";
    return run(program);
  };
  expectNoFaults(descriptions.size(), faultsOfDraw, [&](std::size_t index) {
    return "HETERO_TEST_SEED=" + std::to_string(first + index) +
           " HETERO_TEST_DRAWS=1\n" + descriptions[index];
  });
}

class OnDevice : public DeviceTest {
protected:
  void check(std::uint64_t count, Drawn (*draw)(Dice &, int64_t)) const {
    constexpr int64_t kLargestSize = 300;
    checkDraws(
        count, [&](Dice &dice) { return draw(dice, kLargestSize); },
        runtime::targetOf(device),
        [&](const TestProgram &program) { return faultsOf(device, program); });
  }
};

using Property = OnDevice;
HETERO_INSTANTIATE_ON_DEVICES(Property);

TEST_P(Property, AnyProductIsRight) { check(isGpu() ? 128 : 40, drawProduct); }

TEST_P(Property, AnyGroupsAreRight) { check(isGpu() ? 96 : 12, drawGroups); }

TEST_P(Property, AnyChainIsRight) { check(isGpu() ? 48 : 12, drawSeveralOps); }

TEST_P(Property, AnyLayerIsRight) { check(isGpu() ? 96 : 12, drawFusedLayer); }

TEST_P(Property, AnyQuantizedLayerIsRight) {
  check(isGpu() ? 48 : 8, drawWeights);
}

TEST_P(Property, AnyReductionIsRight) { check(isGpu() ? 128 : 16, drawRows); }

class Simulated : public testing::TestWithParam<std::string> {
protected:
  static void check(std::uint64_t count, Drawn (*draw)(Dice &, int64_t)) {
    constexpr int64_t kLargestSize = 140;
    // So few that the heuristic treats a small problem as a large one.
    runtime::TargetInfo target = {.name = GetParam(), .multiprocessors = 4};
    auto drawPlain = [&](Dice &dice) {
      Drawn drawn = draw(dice, kLargestSize);
      return Drawn{withPlainResults(std::move(drawn.program)), drawn.types};
    };
    checkDraws(count, drawPlain, target, [&](const TestProgram &program) {
      return faultsInSimulation(target, program);
    });
  }
};

INSTANTIATE_TEST_SUITE_P(, Simulated,
                         testing::Values("sm_80", "sm_90a", "vulkan"),
                         nameOfInstance);

TEST_P(Simulated, AnyProductIsRight) { check(12, drawProduct); }

TEST_P(Simulated, AnyGroupsAreRight) { check(6, drawGroups); }

TEST_P(Simulated, AnyChainIsRight) { check(4, drawSeveralOps); }

TEST_P(Simulated, AnyLayerIsRight) { check(6, drawFusedLayer); }

TEST_P(Simulated, AnyQuantizedLayerIsRight) { check(2, drawWeights); }

TEST_P(Simulated, AnyReductionIsRight) { check(8, drawRows); }

TEST_P(Simulated, OneWrongElementIsSeen) {
  TestProgram program =
      withPlainResults(programOf({{9, 10, 11, "any"}, kBf16}));
  program.results[0].operand.values[{0, 8, 9}] += 64;
  EXPECT_THAT(faultsInSimulation({GetParam()}, program),
              testing::HasSubstr("1 of 90 elements are wrong"));
}

} // namespace
} // namespace hetero::test
