// The C++ description of a GEMM, and the meaning of its expressions.

#include "test/compiler/jit/JitTest.h"

#include <cmath>
#include <limits>

namespace hetero::test {
namespace {

using enum ElementType;

auto describing(const Gemm &gemm) {
  return [=] { return Program::describe(gemm); };
}

TEST(Description, OrdersItsInputsFromLeftToRight) {
  Expr late = Expr::scalar(F64), early = Expr::perRow(U8);
  Program program =
      Program::describe({.a = F16,
                         .b = I8,
                         .result = U8,
                         .rankA = 3,
                         .alpha = true,
                         .c = BF16,
                         .epilogue = gelu(Expr::acc() * early) + late * early +
                                     Expr::perElement(E4M3)});
  std::vector<std::pair<ElementType, std::size_t>> typesAndRanks;
  for (const runtime::Parameter &input : program.signature().inputs)
    typesAndRanks.emplace_back(input.type, input.sizes.size());
  using testing::Pair;
  EXPECT_THAT(typesAndRanks,
              ElementsAre(Pair(F16, 3), Pair(I8, 2), Pair(F32, 0), Pair(F32, 0),
                          Pair(BF16, 3), Pair(U8, 1), Pair(F64, 0),
                          Pair(E4M3, 3)));
  EXPECT_EQ(program.signature().outputs.at(0).type, U8);
}

TEST(Description, ThatMakesNoSenseIsRefused) {
  auto isRefused = [](const char *text) {
    return refuses(Code::InvalidArgument, text);
  };
  EXPECT_THAT(describing({.rankB = 4}), isRefused("B has rank 4"));
  EXPECT_THAT(describing({.m = -5}), isRefused("m is -5"));
  EXPECT_THAT(describing({.batch = 8}), isRefused("neither rankA nor rankB"));
  EXPECT_THAT(describing({.c = I32}), isRefused("C cannot be i32"));
  EXPECT_THAT(describing({.a = F16, .precision = Gemm::Precision::Tf32}),
              isRefused("is for f32 operands"));
  EXPECT_THAT(describing({.a = I8, .b = I8, .c = U8}), isRefused("u8"));
  EXPECT_THAT(describing({.rankA = 1, .epilogue = Expr::perRow(F32)}),
              isRefused("A is a vector"));
  EXPECT_THAT(
      [] {
        for (Expr sum = Expr::acc();;)
          sum = sum + 1;
      },
      isRefused("nests more than"));
}

class Expressions : public RunTest {
protected:
  /// The epilogue's value where the sums are `sums`.
  template <typename T, typename Sum = float>
  std::vector<T> apply(const Expr &epilogue,
                       const std::vector<std::type_identity_t<Sum>> &sums) {
    Gemm gemm = {.a = elementTypeOf<Sum>(),
                 .b = elementTypeOf<Sum>(),
                 .result = elementTypeOf<T>(),
                 .rankB = 1,
                 .epilogue = epilogue};
    return run<T>(gemm,
                  {tensor<Sum>({sums.size(), 1}, sums), tensor<Sum>({1}, {1})},
                  {sums.size()});
  }

  Expr x = Expr::acc();
};

TEST_F(Expressions, SaturateFromFloatsToIntegers) {
  using Limits = std::numeric_limits<std::int32_t>;
  std::vector<float> sums = {-1e20F, -2.9F, 200.9F, 2147483648.F, NAN};
  EXPECT_THAT(apply<std::int8_t>(x, sums), ElementsAre(-128, -2, 127, 127, 0));
  EXPECT_THAT(apply<std::uint8_t>(x, sums), ElementsAre(0, 0, 200, 255, 0));
  EXPECT_THAT(apply<std::int32_t>(x, sums),
              ElementsAre(Limits::min(), -2, 200, Limits::max(), 0));
}

TEST_F(Expressions, KeepIntegersExactUntilTheyDivide) {
  EXPECT_THAT((apply<std::int32_t, std::int32_t>(
                  clamp(-x * 3 + 1, -50331650, 9), {16777217, 20000000, -7})),
              ElementsAre(-50331650, -50331650, 9));
  EXPECT_THAT((apply<float, std::int32_t>(cast(x, U8) / 2, {-1, 3})),
              ElementsAre(127.5F, 1.5F));
}

TEST_F(Expressions, RoundWhereTheyCast) {
  EXPECT_THAT(apply<float>(cast(x, BF16) + 0.25, {257, 259}),
              ElementsAre(256.25F, 260.25F));
  EXPECT_THAT(
      apply<float>(100 * floor(x) + 10 * ceil(x) + rint(x), {2.5F, 3.5F}),
      ElementsAre(232, 344));
}

TEST_F(Expressions, FollowTheirFormulas) {
  std::vector<double> sums = {-3, -0.5, 0.25, 2};
  auto expect = [&](const Expr &epilogue, double (*formula)(double)) {
    std::vector<double> expected(sums.size());
    std::ranges::transform(sums, expected.begin(), formula);
    EXPECT_THAT((apply<double, double>(epilogue, sums)),
                testing::Pointwise(testing::DoubleNear(1e-12), expected));
  };
  expect(gelu(x), [](double v) {
    return v / 2 *
           (1 + std::tanh(std::sqrt(2 / M_PI) * (v + 0.044715 * v * v * v)));
  });
  expect(geluErf(x) - 2 * silu(x), [](double v) {
    return v / 2 * (1 + std::erf(v / std::sqrt(2))) -
           2 * v / (1 + std::exp(-v));
  });
  expect(fma(log(abs(x)), rsqrt(x * x), pow(2, x)) + sqrt(Expr(2)),
         [](double v) {
           return std::log(std::abs(v)) / std::abs(v) + std::exp2(v) +
                  std::sqrt(2);
         });
}

} // namespace
} // namespace hetero::test
