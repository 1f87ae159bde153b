// Grouped products with the schedules that the compiler chooses for them.

#include "test/device/DeviceTest.h"

namespace hetero::test {
namespace {

HETERO_DEVICE_SUITE(Grouped);

// Each buffer ends where its tensor does, so that a sanitizer sees a stray
// read.
TEST_P(Grouped, AnyEndsStayInsideTheTensors) {
  const std::vector<std::vector<int64_t>> kEnds = {
      {1, 1, 130, 149},        // An empty group, and one past a tile.
      {0, 0, 0, 0},            // No row is in a group.
      {90, 20, 100, 99},       // They fall, and leave rows over.
      {-1, INT32_MIN, 7, 150}, // Negative, and one too far.
      {INT32_MAX, 3, -7, INT32_MAX}};
  std::vector<TestProgram> programs;
  for (const Types &types : typesOfEachPath())
    for (const std::vector<int64_t> &ends : kEnds)
      programs.push_back(programOf(
          Case{.shape = kRagged, .types = types, .layout = "nt"}.withViews(
              {.guarded = false}),
          {ends}));
  check(programs);
}

TEST_P(Grouped, WideEndsAreNotCut) {
  constexpr int64_t kWrap = int64_t{1} << 32;
  check({programOf({kRagged}, {{5 - kWrap, 70, kWrap + 80, 149}, I64})});
}

TEST_P(Grouped, ManyGroupsOfFewRows) {
  Groups groups;
  for (int64_t group = 1; group <= 70; ++group)
    groups.ends.push_back(group * group / 49);
  check({programOf({{100, 72, 64, "a few tokens each"}, kBf16, "nt"}, groups)});
}

TEST_P(Grouped, RowsAreContiguous) {
  check({programOf(Case{.shape = kEven,
                        .types = kBf16,
                        .staticSizes = true,
                        .beta = 1,
                        .update = Update::InPlace,
                        .epilogue = "scales"}
                       .withViews({.columnMajor = true}),
                   {{3, 130, 255}})});
}

TEST_P(Grouped, NothingToMultiply) {
  check({programOf({{9, 8, 16, "no groups"}, kBf16}, {}),
         programOf({{0, 8, 16, "no rows"}, kBf16}, {{0, 4}}),
         programOf({{9, 8, 0, "no K"}, kBf16}, {{2, 9}})});
}

} // namespace
} // namespace hetero::test
