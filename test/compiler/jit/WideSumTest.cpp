// A described GEMM sums in a type that holds its result.

#include "test/compiler/jit/JitTest.h"

namespace hetero::test {
namespace {

using enum ElementType;
using testing::Each;
using testing::HasSubstr;
using testing::Not;

constexpr std::int64_t kRows = 3;

/// The product of two matrices whose elements all have the same value.
template <typename Result, typename Factor>
std::vector<Result> square(const Kernel &kernel, Factor value, std::int64_t k) {
  std::vector<Factor> values(kRows * k, value);
  std::vector<Result> result(kRows * kRows);
  Tensor a(values, {kRows, k});
  Queue(kernel.device())
      .launch(kernel, {a, a.transposed()}, {Tensor(result, {kRows, kRows})})
      .wait();
  return result;
}

TEST(WideSums, OneKernelIsRightOnBothSidesOfTheLongestNarrowK) {
  Kernel kernel =
      jit(Device::named("host"), Gemm{.a = I8, .b = I8, .result = I64});
  for (std::int64_t k : {5, 131071, 131072, 200000, 7})
    EXPECT_THAT(square<std::int64_t>(kernel, std::int8_t{-128}, k),
                Each(k * 128 * 128));
}

TEST(WideSums, TheLongestNarrowKNeedsNoF64AndNoWorkspace) {
  Device host = Device::named("host");
  Gemm gemm{.a = I8, .b = I8, .result = F32};
  Kernel kernel = jit(host, gemm);
  auto withoutWorkspace = [&](std::int64_t k) {
    std::vector<std::int8_t> values(kRows * k, -128);
    std::vector<float> result(kRows * kRows);
    Tensor a(values, {kRows, k}), c(result, {kRows, kRows});
    Queue(host)
        .launch(kernel, {a, a.transposed()}, {c},
                {.workspace = Buffer(host, 0)})
        .wait();
    return result;
  };
  EXPECT_THAT(withoutWorkspace(131071), Each(131071.0F * 128 * 128));
  // The product in f64 widens its operands on their way in.
  EXPECT_THAT(withoutWorkspace(131072), Each(131072.0F * 128 * 128));

  gemm.k = 131071;
  Program program = Program::describe(gemm);
  EXPECT_THAT(program.print(compiler::Stage::Gpu, {.name = "sm_80"},
                            defaultGuard(program), {}),
              Not(HasSubstr("f64")));
}

TEST(WideSums, ASumThatBecomesAFloatDoesNotWrapInAnIntegerResult) {
  Expr acc = Expr::acc();
  for (const Expr &epilogue : {acc * 0.5 / 1e8, cast(rint((acc + 1) / 2e8), I8),
                               cast(cast(acc, I64), F32) / 2e8}) {
    Kernel kernel =
        jit(Device::named("host"),
            Gemm{.a = I16, .b = I16, .result = I8, .epilogue = epilogue});
    // The sum is 3.6e9 and a little more.
    EXPECT_THAT(square<std::int8_t>(kernel, std::int16_t{30001}, 4), Each(18));
  }
}

TEST(WideSums, AStaticKGetsItsAccumulatorAtOnce) {
  constexpr std::int32_t value = -(1 << 29) + 1;
  Kernel kernel = jit(Device::named("host"),
                      Gemm{.a = I32, .b = I32, .result = I64, .k = 31});
  EXPECT_THAT(square<std::int64_t>(kernel, value, 31),
              Each(std::int64_t{31} * value * value));
}

TEST(WideSums, AlphaAndBetaDoNotWrap) {
  Device host = Device::named("host");
  Kernel kernel = jit(
      host, Gemm{.a = I16, .b = I16, .result = I64, .alpha = true, .c = I64});
  for (std::int64_t k : {1, 4}) {
    std::vector<std::int16_t> values(kRows * k, 30000);
    std::vector<std::int64_t> sums(kRows * kRows, std::int64_t{1} << 40);
    Tensor a(values, {kRows, k}), c(sums, {kRows, kRows});
    Queue(host).launch(kernel, {a, a.transposed(), 1000, -3, c}, {c}).wait();
    EXPECT_THAT(sums, Each(k * 900'000'000'000 - (std::int64_t{3} << 40)));
  }
}

} // namespace
} // namespace hetero::test
