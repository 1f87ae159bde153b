// A described GEMM sums in a type that holds its result.

#include "hetero/Hetero.h"

#include <gmock/gmock.h>

namespace hetero::test {
namespace {

using enum ElementType;
using testing::Each;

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
