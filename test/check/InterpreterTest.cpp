// The reference gives each op its meaning, on values worked out by hand.

#include "check/Reference.h"
#include "check/reference/Compare.h"
#include "check/reference/Formats.h"

#include <gmock/gmock.h>

namespace hetero::reference {
namespace {

using enum ElementType;

Array makeArray(ElementType type, const Sizes &sizes,
                const std::vector<double> &values) {
  Array array(type, sizes);
  array.store(0, values);
  return array;
}

Bounds evaluate(const std::string &source, const std::vector<Array> &inputs) {
  std::vector<ArrayLayout> layouts;
  layouts.reserve(inputs.size());
  for (const Array &input : inputs)
    layouts.push_back({input.sizes(), rowMajorStrides(input.sizes())});
  return Reference(compiler::Program::parse(source), layouts)
      .evaluate(inputs)[0];
}

Verdict judge(const Bounds &bounds, const std::vector<double> &values) {
  return compare(makeArray(bounds.low.type(), bounds.low.sizes(), values),
                 bounds);
}

/// The values pass, and each fails when it is a little off.
void expectOnly(const Bounds &bounds, std::vector<double> values) {
  EXPECT_EQ(judge(bounds, values).message, "");
  for (double &value : values)
    value = !std::isfinite(value)        ? 0
            : isFloat(bounds.low.type()) ? (value * 1.01) + 1e-3
                                         : value - (value < 0 ? -1 : 1);
  EXPECT_EQ(judge(bounds, values).wrong, values.size());
}

/// Applies `body`, which makes %r from %x and %y, to pairs of f32.
Bounds map(const std::string &body, const std::string &type,
           const std::vector<double> &x, const std::vector<double> &y) {
  std::string result = "tensor<?x" + type + ">";
  Sizes sizes = {std::ssize(x)};
  return evaluate(
      "func.func @f(%a: tensor<?xf32>, %b: tensor<?xf32>) -> " + result +
          " { %c = hetero.map (%a, %b) : tensor<?xf32>, tensor<?xf32> -> " +
          result + " { ^bb0(%x: f32, %y: f32):\n" + body +
          "\n hetero.yield %r : " + type + " } return %c : " + result + " }",
      {makeArray(F32, sizes, x), makeArray(F32, sizes, y)});
}

TEST(Interpreter, FollowsIeeeArithmetic) {
  expectOnly(map("%r = arith.divf %x, %y : f32", "f32", {1, 1, 0}, {4, 0, 0}),
             {0.25, kInfinity, kNaN});
  expectOnly(map("%r = arith.mulf %x, %y : f32", "f32", {-3, 1e30}, {2, 1e30}),
             {-6, kInfinity});
  expectOnly(map("%r = arith.maximumf %x, %y : f32", "f32", {1, 1}, {2, kNaN}),
             {2, kNaN});
  expectOnly(map("%r = arith.maxnumf %x, %y : f32", "f32", {1, 1}, {2, kNaN}),
             {2, 1});
  expectOnly(
      map("%r = math.powf %x, %y : f32", "f32", {-2, 9, -2}, {3, 0.5, 0.5}),
      {-8, 3, kNaN});
  expectOnly(map("%r = math.log %x : f32", "f32", {1, 0, -1}, {0, 0, 0}),
             {0, -kInfinity, kNaN});
}

TEST(Interpreter, SaturatesCasts) {
  expectOnly(map("%r = arith.fptosi %x : f32 to i8", "i8",
                 {-2.9, 300, -300, kNaN}, {0, 0, 0, 0}),
             {-2, 127, -128, 0});
  Bounds bounds = map("%r = arith.truncf %x : f32 to f8E4M3FN", "f8E4M3FN",
                      {1000, 17}, {0, 0});
  EXPECT_EQ(judge(bounds, {448, 16}).wrong, 0);
  EXPECT_EQ(judge(bounds, {kNaN, 18}).wrong, 2);
}

TEST(Interpreter, TellsSignedFromUnsigned) {
  auto apply = [](const std::string &op) {
    return map("%i = arith.fptosi %x : f32 to i8\n"
               "%j = arith.fptosi %y : f32 to i8\n"
               "%r = " +
                   op + " %i, %j : i8",
               "i8", {-7, 100}, {2, 3});
  };
  expectOnly(apply("arith.divsi"), {-3, 33});
  expectOnly(apply("arith.floordivsi"), {-4, 33});
  expectOnly(apply("arith.divui"), {124, 33});
  expectOnly(apply("arith.shrsi"), {-2, 12});
  expectOnly(apply("arith.shrui"), {62, 12});
  expectOnly(apply("arith.maxui"), {-7, 100});
  expectOnly(apply("arith.muli"), {-14, 44});
}

TEST(Interpreter, AllowsBothSidesOfAStepThatRoundingDecides) {
  Bounds bounds = map("%q = arith.divf %x, %y : f32\n"
                      "%r = arith.fptosi %q : f32 to i32",
                      "i32", {6, 7}, {3, 3});
  EXPECT_EQ(judge(bounds, {1, 2}).wrong, 0);
  EXPECT_EQ(judge(bounds, {2, 2}).wrong, 0);
  EXPECT_EQ(judge(bounds, {3, 1}).wrong, 2);
}

TEST(Interpreter, CountsWhatItCannotBound) {
  Bounds bounds = map("%q = arith.divf %x, %y : f32\n"
                      "%d = arith.subf %q, %x : f32\n"
                      "%r = arith.divf %x, %d : f32",
                      "f32", {3, 4}, {1, 2});
  EXPECT_EQ(judge(bounds, {kNaN, -2}).wrong, 0);
  EXPECT_EQ(judge(bounds, {kNaN, -2}).unbounded, 1);
}

TEST(Interpreter, FollowsBlasForAlphaAndBeta) {
  auto run = [](double alpha, double a, double beta, double c) {
    return evaluate(R"(
      !m = tensor<1x1xf32>
      func.func @f(%a: !m, %s: f32, %t: f32, %c: !m) -> !m {
        %r = hetero.gemm %a, %a alpha %s beta %t c %c : !m, !m, !m -> !m
        return %r : !m
      })",
                    {makeArray(F32, {1, 1}, {a}), makeArray(F32, {}, {alpha}),
                     makeArray(F32, {}, {beta}), makeArray(F32, {1, 1}, {c})});
  };
  expectOnly(run(2, 3, 5, 7), {53});
  expectOnly(run(2, 3, 0, kNaN), {18});
  expectOnly(run(0, kNaN, 5, 7), {35});
  expectOnly(run(1, kNaN, 5, 7), {kNaN});
}

TEST(Interpreter, ReadsBatchesVectorsAndUnsignedBytes) {
  expectOnly(evaluate(R"(
      func.func @f(%a: tensor<2x2x3xi8>, %b: tensor<2xi8>) -> tensor<2x3xi32> {
        %r = hetero.gemm %a transposed, %b unsigned
            : tensor<2x2x3xi8>, tensor<2xi8> -> tensor<2x3xi32>
        return %r : tensor<2x3xi32>
      })",
                      {makeArray(I8, {2, 2, 3},
                                 {1, 2, 3, 4, 5, 6, 0, 0, 0, -1, -2, -3}),
                       makeArray(I8, {2}, {1, -56})}),
             {801, 1002, 1203, -200, -400, -600});
}

TEST(Interpreter, CarriesBoundsThroughAChainOfProducts) {
  expectOnly(evaluate(R"(
      !m = tensor<2x2xf16>
      func.func @f(%a: !m) -> !m {
        %b = hetero.gemm %a, %a : !m, !m -> !m
        %c = hetero.gemm %b, %a : !m, !m -> !m
        return %c : !m
      })",
                      {makeArray(F16, {2, 2}, {1, 2, 3, 4})}),
             {37, 54, 81, 118});
}

} // namespace
} // namespace hetero::reference
