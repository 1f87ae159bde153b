// Products with quantised weights, under the schedules that unpack them.
// PropertyTest.cpp draws the same programs with any schedule.

#include "test/device/DeviceTest.h"
#include "test/device/harness/RandomWeights.h"
#include "test/device/harness/Simulation.h"

namespace hetero::test {
namespace {

constexpr std::array kWgmma = {
    "tile = [64, 16, 128], workers = [1, 1], stages = 3, specialize = true, "
    "resident = 2",
    "tile = [128, 16, 256], workers = [2, 1], stages = 3, specialize = true, "
    "split_k = 2",
    "tile = [128, 32, 64], workers = [1, 1], stages = 4, specialize = true, "
    "cluster = [2, 1]",
    "tile = [192, 48, 32], workers = [3, 1], stages = 5",
    "tile = [64, 32, 64], workers = [1, 2], stages = 3, specialize = true, "
    "teams = 2",
    "tile = [64, 16, 128], workers = [1, 1], stages = 2, flush = true"};
constexpr std::array kMmaSync = {
    "tile = [64, 16, 128], workers = [4, 1], stages = 3",
    "tile = [128, 32, 64], workers = [4, 2], stages = 4, split_k = 2",
    "tile = [32, 16, 32], workers = [2, 1], stages = 2"};
constexpr std::array kSimd = {
    "tile = [16, 1, 256], workers = [4, 1], vector = 16, swap = true",
    "tile = [6, 4, 128], workers = [2, 2], vector = 8, swap = true, promote = "
    "true, split_k = 2",
    "tile = [12, 32, 64], workers = [2, 2], vector = 8, promote = true",
    "tile = [8, 16, 96], workers = [2, 1], vector = 4, swap = true, promote = "
    "true",
    "tile = [2, 32, 32], workers = [1, 1], vector = 16"};

/// Those for a CUDA device of this compute `capability`, or else for a CPU.
std::vector<std::string> unpackingSchedules(int capability) {
  std::vector<std::string> schedules;
  auto add = [&](const auto &list, const std::string &common) {
    for (const char *fields : list)
      schedules.push_back(common + ", " + fields);
  };
  const std::string onGpu =
      "vector = 16, swap = true, promote = true, pack = true, ";
  if (capability == 0)
    add(kSimd, "instruction = simd");
  else if (capability == 90)
    add(kWgmma, onGpu + "instruction = wgmma, copy = tma");
  else if (capability >= 80)
    add(kMmaSync, onGpu + "instruction = mma_sync, copy = cp_async");
  return schedules;
}

std::vector<TestProgram> drawFor(const std::vector<std::string> &schedules,
                                 std::uint64_t each, int64_t largestSize,
                                 bool onCpu) {
  std::vector<TestProgram> programs;
  for (std::uint64_t seed = 0; seed < each * schedules.size(); ++seed) {
    Dice dice(seed);
    ElementType type = onCpu && !dice.oneIn(3) ? F32 : dice.oneOf({BF16, F16});
    programs.push_back(drawQuantizedLayer(dice, type, largestSize));
    programs.back().options.schedule = schedules[seed % schedules.size()];
  }
  return programs;
}

class Quantized : public DeviceTest {
protected:
  /// Any other GPU chooses its own schedules.
  [[nodiscard]] std::vector<TestProgram> draw(std::uint64_t each) const {
    std::vector<std::string> schedules =
        unpackingSchedules(computeCapability());
    if (computeCapability() == 90)
      std::ranges::copy(unpackingSchedules(80), std::back_inserter(schedules));
    if (!isHost() && computeCapability() == 0)
      schedules.clear();
    schedules.emplace_back();
    return drawFor(schedules, each, 200, !isGpu());
  }
};
HETERO_INSTANTIATE_ON_DEVICES(Quantized);

TEST_P(Quantized, WithEachWayToUnpack) { check(draw(isGpu() ? 4 : 3)); }

// For memory checkers, as the suite `Ragged` is.
TEST_P(Quantized, WithoutGuardBands) {
  std::vector<TestProgram> programs = draw(isGpu() ? 2 : 1);
  for (TestProgram &program : programs) {
    for (Operand &input : program.inputs)
      input.view.guarded = false;
    program.results.front().operand.view.guarded = false;
  }
  check(programs);
}

using SimulatedWeights = testing::TestWithParam<std::string>;
INSTANTIATE_TEST_SUITE_P(, SimulatedWeights, testing::Values("sm_80", "sm_90a"),
                         nameOfInstance);

TEST_P(SimulatedWeights, WithEachWayToUnpack) {
  std::vector<TestProgram> programs = drawFor(
      unpackingSchedules(GetParam() == "sm_80" ? 80 : 90), 1, 100, false);
  expectNoFaults(
      programs.size(),
      [&](std::size_t index) {
        return faultsInSimulation({.name = GetParam(), .multiprocessors = 4},
                                  withPlainResults(programs[index]));
      },
      [&](std::size_t index) { return describe(programs[index]); });
}

} // namespace
} // namespace hetero::test
