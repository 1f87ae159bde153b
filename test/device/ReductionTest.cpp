// Reductions with the schedules that the compiler chooses for them.

#include "test/device/harness/Reduction.h"
#include "test/device/DeviceTest.h"

namespace hetero::test {
namespace {

using enum ReductionCase::Kind;

HETERO_DEVICE_SUITE(Reductions);

std::vector<TestProgram> programsOf(const std::vector<ReductionCase> &cases) {
  std::vector<TestProgram> programs;
  programs.reserve(cases.size());
  for (const ReductionCase &test : cases)
    programs.push_back(programOf(test));
  return programs;
}

TEST_P(Reductions, RowsOfAnyLength) {
  check(programsOf({{TwoPhases, {1, 700, 3}},
                    {TwoPhases, {2, 37, 197}},
                    {TwoPhases, {1, 5, 4096}},
                    // Too long for any tile.
                    {TwoPhases, {1, 2, 70001}},
                    {ArgMax, {1, 3, 50257}, {Column}, BF16}}));
}

TEST_P(Reductions, LeadingAxes) {
  check(programsOf({{Sum, {1, 3001, 130}, {Row}},
                    {ArgMax, {1, 100000, 3}, {Row}},
                    {Max, {5, 40, 33}, {Batch, Row}, F16},
                    {TwoPhases, {2, 300, 70}, {Row}},
                    {Horner, {3, 50, 21}, {Batch, Column}, I32}}));
}

TEST_P(Reductions, WholeTensors) {
  std::vector<Axis> all = {Batch, Row, Column};
  check(programsOf({{Sum, {1, 1, 1000003}, all, F32, true},
                    {Sum, {7, 20011, 3}, all, I32, true},
                    {TwoPhases, {3, 200, 301}, all}}));
}

// Summed in bf16 itself, the total would stop growing at a few thousand.
TEST_P(Reductions, NarrowFloatsAccumulateInF32) {
  check(programsOf({{Sum, {1, 2, 30000}, {Column}, BF16},
                    {Sum, {1, 5000, 40}, {Row}, F16}}));
}

TEST_P(Reductions, NoElementsGiveTheInit) {
  check(programsOf({{ArgMax, {2, 3, 0}},
                    {Horner, {2, 0, 5}, {Row, Column}, I32},
                    {Max, {2, 3, 0}, {Column}, F32, true},
                    {TwoPhases, {2, 0, 9}}}));
}

TEST_P(Reductions, ResultOverwritesInput) {
  check(programsOf(
      {{.kind = TwoPhases, .sizes = {1, 9, 77}, .inPlace = true},
       {.kind = TwoPhases, .sizes = {1, 2, 70001}, .inPlace = true}}));
}

TEST_P(Reductions, RoundedSumsAreRepeatable) {
  TestProgram program = programOf({Sum, {1, 3, 400001}});
  program.inputs[0].values = normals(program.inputs[0].values.sizes(), 1, F32);
  Kernel kernel = kernelFor(device, program);
  Queue queue(device);
  std::vector<Array> sums;
  for (int run = 0; run < 4; ++run) {
    Trial trial(queue, program);
    trial.launch(kernel).wait();
    sums.push_back(trial.result());
  }
  EXPECT_THAT(sums, testing::Each(sums.front()));
}

} // namespace
} // namespace hetero::test
