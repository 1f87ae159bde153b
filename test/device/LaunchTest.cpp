// What must hold from one launch to the next, and between queues.

#include "test/device/DeviceTest.h"

namespace hetero::test {
namespace {

HETERO_DEVICE_SUITE(Launches);

/// Cases that would like a workspace, in order to split K or to pack operands.
std::vector<Case> casesWithWorkspace(const std::vector<Types> &typeChoices) {
  constexpr Shape kDeep = {24, 40, 8200, "few tiles, so K is worth splitting"};
  constexpr Shape kOdd = {331, 301, 397, "rows that TMA cannot read"};
  std::vector<Case> cases;
  for (const Types &types : typeChoices) {
    cases.push_back({kDeep, types, "nt"});
    cases.push_back(Case{kOdd, types}.withViews(kDense));
  }
  return cases;
}

TEST_P(Launches, GiveTheSameBitsEveryTime) {
  std::vector<Case> cases = casesWithWorkspace({kF32, {BF16, BF16, F32}});
  cases.push_back({.shape = kRagged, .schedule = smallTiles("split_k = 5")});
  for (Case &test : cases)
    test.data = Data::Normal;
  expectNoFaults(
      cases.size(),
      [&](std::size_t index) -> std::string {
        TestProgram program = programOf(cases[index]);
        Kernel kernel = kernelFor(device, program);
        Trial trial(Queue(device), program);
        trial.launch(kernel).wait();
        Array first = trial.result();
        for (int run = 0; run < 5; ++run) {
          trial.launch(kernel).wait();
          if (trial.result() != first)
            return "a later launch gave other bits";
        }
        return trial.faults();
      },
      [&](std::size_t index) { return describe(cases[index]); });
}

TEST_P(Launches, OnTwoQueuesShareNoWorkspace) {
  Case test = {
      .shape = {96, 80, 2100, "long enough for the launches to overlap"},
      .schedule = smallTiles("split_k = 4"),
      .workspace = Workspace::Queue};
  Kernel kernel = kernelFor(device, programOf(test));
  std::array queues = {Queue(device), Queue(device)};
  std::vector<Trial> trials;
  for (int i = 0; i < 8; ++i) {
    test.edit = [i](Array &a, Array &, Array &) {
      a = integers(a.sizes(), 100 + i);
    };
    trials.emplace_back(queues[i % 2], programOf(test));
  }
  for (Trial &trial : trials)
    trial.launch(kernel);
  for (const Queue &queue : queues)
    queue.finish();
  for (const Trial &trial : trials)
    EXPECT_EQ(trial.faults(), "");
}

TEST_P(Launches, RunWithTheQueuesWorkspaceOrWithNone) {
  std::vector<Case> cases;
  for (Case test : casesWithWorkspace(typesOfEachPath()))
    for (Workspace workspace : {Workspace::Queue, Workspace::None}) {
      test.workspace = workspace;
      cases.push_back(test);
    }
  check(cases);
}

// Each launch reads what the one before it wrote, with no wait in between.
TEST_P(Launches, SeeTheResultOfTheOneBefore) {
  constexpr int64_t kSize = 200, kSteps = 12;
  constexpr Index kSizes = {1, kSize, kSize};
  Array start = integers(kSizes, 1);
  Array shift(kSizes, [](const Index &at) {
    return (at[Row] + 1) % kSize == at[Column];
  });
  Array expected(kSizes, [&](const Index &at) {
    return start[{0, (at[Row] + kSteps) % kSize, at[Column]}];
  });

  using Contents = GuardedTensor::Contents;
  Queue queue(device);
  GuardedTensor left(queue, {BF16, shift}, Contents::Values);
  std::array sides = {GuardedTensor(queue, {BF16, start}, Contents::Values),
                      GuardedTensor(queue, {BF16, start}, Contents::Poison)};
  Kernel kernel = jit(device, Gemm{.a = BF16, .b = BF16, .result = BF16});
  for (int64_t step = 0; step < kSteps; ++step)
    queue.launch(kernel, {left.tensor(), sides[step % 2].tensor()},
                 {sides[(step + 1) % 2].tensor()});
  EXPECT_EQ(compare(sides[kSteps % 2].read().values, {{BF16, expected}}), "");
}

TEST_P(Launches, WriteOnlyTheViewOfHostMemory) {
  std::vector<float> a = {1, 2, 3, 4, 5, 6}, b = {1, 0, 0, 1, 1, 1}, c(7, -1);
  Tensor left(a, {2, 3}), right(b, {3, 2}), result(&c[1], {2, 2}, {3, 1});
  Queue(device)
      .launch(jit(device, Gemm::like(left, right, result)), {left, right},
              {result})
      .wait();
  EXPECT_THAT(c, testing::ElementsAre(-1, 4, 5, -1, 10, 11, -1));
}

} // namespace
} // namespace hetero::test
