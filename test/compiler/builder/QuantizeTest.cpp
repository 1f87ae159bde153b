// Quantised weights in C++. The Python tests hold each format to its own
// package.

#include "test/compiler/builder/BuilderTest.h"

namespace hetero::test {
namespace {

using enum ElementType;
using Format = Quantization::Format;

TEST_F(Built, WeightsArePackedOnceAndThenMultiplied) {
  // Each group goes from -4 to 3.5 in halves, which its 16 levels hold exactly.
  Expr levels = (iota({64, 3}, 0) * 7 + iota({64, 3}, 1)) & 15;
  Tensor w = run({levels * 0.5 - 4}).front(), x = smallNumbers({5, 64});
  QuantizedExpr made = quantize(input(w), Format::Int4, 32);
  addOutputs(program, made);
  std::vector<Tensor> parts = launch(jit(device, program));
  EXPECT_THAT(parts[1].read<float>(), testing::Each(0.5F));
  EXPECT_THAT(parts[2].read<std::int8_t>(), testing::Each(8));

  program = ProgramBuilder();
  arguments.assign(parts.begin(), parts.end());
  QuantizedExpr weights = addInputs(program, "w", made.form);
  Expr tokens = input(x, {"tokens", 64});
  EXPECT_EQ(valuesOf(dequantize(weights)), w.read<float>());
  EXPECT_EQ(valuesOf(matmul(tokens, weights)),
            valuesOf(matmul(tokens, constant(w))));
}

TEST_F(Built, CodesLieAsTensorCoresTakeThem) {
  Expr scales = input(tensor({1, 1}, {1}));
  EXPECT_THAT(
      valuesOf<std::uint32_t>(bitcast(
          fromCodes(Format::Int8, iota({16, 1}, 0), scales).codes, U32)),
      ElementsAre(0x09010800, 0x0b030a02, 0x0d050c04, 0x0f070e06));
}

TEST_F(Built, WeightsThatDoNotFitAreRefused) {
  Expr w = program.input("w", F16, {96, 8}),
       x = program.input("x", F16, {2, 64});
  EXPECT_THAT([&] { quantize(w, Format::Int4, 64); },
              isRefused("the group size 64 does not divide the 96 rows"));
  EXPECT_THAT(
      [&] { quantize(program.input("v", F16, {"k", 8}), Format::Int4, 32); },
      isRefused("the sizes of quantised weights must be numbers"));
  QuantizedExpr weights = quantize(w, Format::Int4, 32);
  EXPECT_THAT([&] { matmul(x, weights); },
              isRefused("by quantised weights of 96 x 8"));
  weights.scales = transpose(weights.scales);
  EXPECT_THAT([&] { dequantize(weights); },
              isRefused("need scales of f16[3, 8], but have f16[8, 3]"));
}

} // namespace
} // namespace hetero::test
