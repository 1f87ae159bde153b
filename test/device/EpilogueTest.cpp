// Elementwise work on a product's result.

#include "test/device/DeviceTest.h"
#include "test/device/harness/Epilogues.h"

#include <cmath>

namespace hetero::test {
namespace {

HETERO_DEVICE_SUITE(Epilogues);

TEST_P(Epilogues, OfEveryKind) {
  std::vector<Types> typeChoices = {kF32, kBf16};
  if (isGpu())
    typeChoices.insert(typeChoices.end(), {kF64, kE4m3, {I8, I8, F16}});
  std::vector<Case> cases;
  for (const Epilogue &epilogue : allEpilogues())
    for (const Types &types : typeChoices)
      cases.push_back({.shape = kRagged,
                       .types = types,
                       .layout = "nt",
                       .epilogue = epilogue.name});
  check(cases);
}

// Such shapes are swapped or split, which moves the epilogue and its indices.
TEST_P(Epilogues, OnSkinnyAndBatchedShapes) {
  constexpr std::array<Shape, 3> kShapes = {
      {{5, 530, 264, "so few rows that the product may be swapped"},
       {24, 40, 4100, "the epilogue must wait for all slices of K"},
       {67, 41, 35, "the bias is shared, and the residual is not", 3}}};
  std::vector<Case> cases;
  for (const Shape &shape : kShapes)
    for (const char *epilogue : {"row bias, relu", "causal mask", "residual"})
      cases.push_back({.shape = shape,
                       .types = kBf16,
                       .layout = "nt",
                       .epilogue = epilogue});
  check(cases);
}

TEST_P(Epilogues, ComeAfterAlphaAndBeta) {
  std::vector<Case> cases;
  for (const Types &types : typesOfEachPath()) {
    cases.push_back({.shape = kRagged,
                     .types = types,
                     .alpha = 3,
                     .beta = -2,
                     .update = Update::InPlace});
    cases.push_back({.shape = kEven,
                     .types = types,
                     .alpha = -1,
                     .beta = 2,
                     .epilogue = "row bias, relu"});
  }
  cases.push_back({.shape = kRagged, .types = kF64, .epilogue = "bias, gelu"});
  cases.push_back({.shape = kRagged,
                   .types = {I8, I8, BF16},
                   .alpha = 2,
                   .epilogue = "scales"});
  check(cases);
}

TEST_P(Epilogues, WrittenAsAnExpression) {
  TestProgram program =
      programOf({.shape = kRagged, .types = kBf16, .epilogue = "bias"});
  Result &result = program.results[0];
  const Array sums = result.operand.values;
  result.bound = Array({1, 1, 1}, 1e-5);
  result.operand.values = Array(sums.sizes(), [&](const Index &at) {
    double x = sums[at] / 64;
    return x / 2 * (1 + std::erf(x / std::sqrt(2.0)));
  });

  Gemm gemm = {.a = BF16,
               .b = BF16,
               .result = BF16,
               .epilogue = geluErf((Expr::acc() + Expr::perColumn(BF16)) / 64)};
  Trial trial(Queue(device), program);
  trial.launch(jit(device, gemm)).wait();
  EXPECT_EQ(trial.faults(), "");
}

} // namespace
} // namespace hetero::test
