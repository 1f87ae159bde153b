// Sizes: ragged, tiny, skinny, large, static, and known only at run time.

#include "runtime/Internal.h"
#include "test/device/DeviceTest.h"

namespace hetero::test {
namespace {

// A short suite for memory checkers. Each buffer ends where its tensor does, so
// that they see a stray read too.
HETERO_DEVICE_SUITE(Ragged);

TEST_P(Ragged, InEveryLayout) {
  std::vector<Case> cases;
  for (const Types &types : typesOfEachPath())
    for (const char *layout : kLayouts)
      cases.push_back(
          Case{kRagged, types, layout}.withViews({.guarded = false}));
  check(cases);
}

TEST_P(Ragged, DenseWithAnEpilogue) {
  constexpr Shape kSkinny = {3, 141, 2053, "few tiles and a long, ragged K"};
  std::vector<Case> cases;
  for (const Types &types : typesOfEachPath())
    for (const Shape &shape : {kRagged, kSkinny})
      cases.push_back(Case{
          .shape = shape, .types = types, .layout = "nt", .epilogue = "scales"}
                          .withViews(
                              {.pitch = Pitch::Dense, .guarded = false}));
  check(cases);
}

HETERO_DEVICE_SUITE(Shapes);

TEST_P(Shapes, AtTheEdgesOfTiles) {
  constexpr std::array<Shape, 12> kShapes = {{
      {1, 1, 1, "every axis lacks a stride"},
      {1, 300, 77, "one row"},
      {300, 1, 77, "one column"},
      {70, 90, 1, "an outer product: K ends inside its first step"},
      {1, 1, 5000, "a dot product"},
      {7, 5, 3, "smaller than any instruction"},
      {127, 255, 63, "one short of a tile"},
      {129, 257, 65, "one past a tile"},
      {128, 256, 64, "one whole tile, and fewer K steps than stages"},
      {40, 56, 4104, "K wraps the ring many times, and invites a split"},
      {16, 1100, 520, "a few tokens against a weight matrix"},
      {1100, 24, 136, "tall and thin"},
  }};
  std::vector<Case> cases;
  for (const Shape &shape : kShapes)
    for (const Types &types : typesOfEachPath())
      if (isGpu() || types.a != I8)
        cases.push_back({shape, types, types.a == F32 ? "nn" : "nt"});
  check(cases);
}

TEST_P(Shapes, LargeEnoughToFillTheDevice) {
  constexpr Shape kForGpus = {2200, 2312, 328,
                              "more tiles than multiprocessors"};
  constexpr Shape kForCpus = {530, 1040, 600,
                              "more than one panel on each axis"};
  std::vector<Case> cases;
  for (const Types &types : typesOfEachPath())
    cases.push_back({isGpu() ? kForGpus : kForCpus, types, "nt"});
  check(cases);
}

TEST_P(Shapes, Static) {
  std::vector<Case> cases;
  for (const Types &types : typesOfEachPath())
    for (const Shape &shape : {kEven, kRagged})
      cases.push_back(
          Case{.shape = shape, .types = types, .staticSizes = true}.withViews(
              kDense));
  check(cases);
}

TEST_P(Shapes, OneKernelServesEveryM) {
  constexpr int64_t kMaxM = 4096, kN = 72, kK = 64;
  auto programFor = [](int64_t m) {
    return programOf(Case{{m, kN, kK, "any M"}, kBf16, "nt"}.withViews(kDense));
  };
  Kernel kernel = jit(device, programFor(1).mlir);

  std::vector<int64_t> sizes = {1, kMaxM};
  for (int64_t power = 2; power < kMaxM; power *= 2)
    sizes.insert(sizes.end(), {power, power + 1, power / 2 * 3, 2 * power - 1});
  expectNoFaults(
      sizes.size(),
      [&](std::size_t index) {
        Trial trial(Queue(device), programFor(sizes[index]));
        trial.launch(kernel).wait();
        return trial.faults();
      },
      [&](std::size_t index) { return "M = " + std::to_string(sizes[index]); });

  auto matrix = [&](int64_t rows, int64_t columns) {
    return Tensor(Buffer(device, rows * columns * bytesOf(BF16)), BF16,
                  {rows, columns});
  };
  Tensor x = matrix(kMaxM, kK), weights = matrix(kN, kK), y = matrix(kMaxM, kN);
  for (int64_t m = 1; m <= kMaxM; ++m)
    kernel.prepare({x.slice(0, 0, m), weights}, {y.slice(0, 0, m)});
  EXPECT_LE(runtime::compiledVariants(kernel), 24U);
}

} // namespace
} // namespace hetero::test
