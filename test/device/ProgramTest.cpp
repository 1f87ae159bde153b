// Functions of several ops, in the hetero dialect and in linalg.

#include "test/device/DeviceTest.h"

#include <algorithm>

namespace hetero::test {
namespace {

HETERO_DEVICE_SUITE(Programs);

Array matrix(int64_t rows, int64_t columns, std::uint64_t seed) {
  return integers({1, rows, columns}, seed, -2, 2);
}

Array rounded(const Array &array, ElementType type) {
  return {array.sizes(),
          [&](const Index &at) { return roundTo(type, array[at]); }};
}

TestProgram perceptron() {
  Array x = matrix(77, 96, 1), w1 = matrix(200, 96, 2),
        bias = matrix(1, 200, 3), w2 = matrix(200, 10, 4);
  Array w1Transposed({1, 96, 200}, [&](const Index &at) {
    return w1[{0, at[Column], at[Row]}];
  });
  Array sums = product(x, w1Transposed);
  Array hidden(sums.sizes(), [&](const Index &at) {
    return std::max(sums[at] + bias[at], 0.0);
  });
  return {R"(
    #all = affine_map<(i, j) -> (i, j)>
    #column = affine_map<(i, j) -> (j)>
    !hidden = tensor<?x200xf32>
    !out = tensor<?x10xf32>
    func.func @perceptron(%x: tensor<?x96xf32>, %w1: tensor<200x96xf32>,
                          %bias: tensor<200xf32>, %w2: tensor<200x10xf32>) -> !out {
      %c0 = arith.constant 0 : index
      %zero = arith.constant 0.0 : f32
      %rows = tensor.dim %x, %c0 : tensor<?x96xf32>
      %e0 = tensor.empty() : tensor<96x200xf32>
      %w1t = linalg.transpose ins(%w1 : tensor<200x96xf32>)
          outs(%e0 : tensor<96x200xf32>) permutation = [1, 0]
      %e1 = tensor.empty(%rows) : !hidden
      %z1 = linalg.fill ins(%zero : f32) outs(%e1 : !hidden) -> !hidden
      %sums = linalg.matmul ins(%x, %w1t : tensor<?x96xf32>, tensor<96x200xf32>)
          outs(%z1 : !hidden) -> !hidden
      %h = linalg.generic {indexing_maps = [#all, #column, #all],
                           iterator_types = ["parallel", "parallel"]}
          ins(%sums, %bias : !hidden, tensor<200xf32>) outs(%e1 : !hidden) {
      ^bb0(%sum: f32, %shift: f32, %unused: f32):
        %shifted = arith.addf %sum, %shift : f32
        %relu = arith.maximumf %shifted, %zero : f32
        linalg.yield %relu : f32
      } -> !hidden
      %e2 = tensor.empty(%rows) : !out
      %z2 = linalg.fill ins(%zero : f32) outs(%e2 : !out) -> !out
      %y = linalg.matmul ins(%h, %w2 : !hidden, tensor<200x10xf32>)
          outs(%z2 : !out) -> !out
      return %y : !out
    })",
          {{F32, x}, {F32, w1}, {F32, bias, {Column}}, {F32, w2}},
          {{{F32, product(hidden, w2)}}}};
}

// The first temporary is still live when later ones could take its memory.
TestProgram diamond() {
  Array x = matrix(45, 45, 1), w = matrix(45, 45, 2);
  auto multiply = [](const Array &a, const Array &b) {
    return rounded(product(a, b), BF16);
  };
  Array first = multiply(x, w), second = multiply(first, w),
        third = multiply(w, x);
  Array fourth = multiply(third, w);
  return {R"(
    !m = tensor<?x?xbf16>
    !wide = tensor<?x?xf32>
    func.func @diamond(%x: !m, %w: !m) -> (!wide, !m) {
      %first = hetero.gemm %x, %w : !m, !m -> !m
      %second = hetero.gemm %first, %w : !m, !m -> !m
      %third = hetero.gemm %w, %x : !m, !m -> !m
      %fourth = hetero.gemm %third, %w : !m, !m -> !m
      %last = hetero.gemm %fourth, %first : !m, !m -> !wide
      return %last, %second : !wide, !m
    })",
          {{BF16, x}, {BF16, w}},
          {{{F32, product(fourth, first)}}, {{BF16, second}}}};
}

// The product is a result as well as the input of a map, which feeds a product.
TestProgram resultThatIsUsedAgain() {
  Array a = matrix(70, 33, 1), b = matrix(33, 50, 2), v = matrix(50, 1, 3);
  Array sums = product(a, b);
  return {R"(
    !m = tensor<?x?xi32>
    !v = tensor<?xi32>
    func.func @reuse(%a: !m, %b: !m, %v: !v) -> (!m, !v) {
      %sums = hetero.gemm %a, %b : !m, !m -> !m
      %sizes = hetero.map (%sums) : !m -> !m {
      ^bb0(%x: i32):
        %y = math.absi %x : i32
        hetero.yield %y : i32
      }
      %rows = hetero.gemm %sizes, %v : !m, !v -> !v
      return %sums, %rows : !m, !v
    })",
          {{I32, a}, {I32, b}, {I32, v, {Row}}},
          {{{I32, sums}}, {{I32, product(absolute(sums), v), {Row}}}}};
}

TestProgram accumulateInMemrefs() {
  Array a = integers({3, 37, 29}, 1), b = integers({3, 29, 53}, 2),
        c = integers({3, 37, 53}, 3);
  Array sums = product(a, b);
  Array total(c.sizes(), [&](const Index &at) { return sums[at] + c[at]; });
  const std::vector axes = {Batch, Row, Column};
  return {
      R"(
    !m = memref<?x?x?xf32>
    func.func @accumulate(%a: !m, %b: !m, %c: !m) {
      linalg.batch_matmul ins(%a, %b : !m, !m) outs(%c : !m)
      return
    })",
      {{F32, a, axes, kDense}, {F32, b, axes, kDense}, {F32, c, axes, kDense}},
      {{.operand = {F32, total, axes}, .inPlaceOf = 2}}};
}

TestProgram constantWeights() {
  Array x = matrix(131, 2, 1);
  Array weights({1, 2, 3},
                [](const Index &at) { return 3 * at[Row] + at[Column] + 1; });
  return {R"(
    func.func @constant(%x: tensor<?x2xf16>) -> tensor<?x3xf32> {
      %w = arith.constant dense<[[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]]> : tensor<2x3xf16>
      %y = hetero.gemm %x, %w : tensor<?x2xf16>, tensor<2x3xf16> -> tensor<?x3xf32>
      return %y : tensor<?x3xf32>
    })",
          {{F16, x}},
          {{{F32, product(x, weights)}}}};
}

TestProgram mapWithoutAProduct(const View &view) {
  Array t = integers({3, 70, 133}, 1), rows = matrix(70, 1, 2);
  Array y(t.sizes(), [&](const Index &at) {
    return t[at] * rows[at] + 5 + static_cast<double>(at[Column] - at[Batch]);
  });
  return {R"(
    func.func @map(%t: tensor<?x?x?xi8>, %rows: tensor<?xi32>, %shift: i32)
        -> tensor<?x?x?xi32> {
      %y = hetero.map (%t[0, 2, 1], %rows[1], %shift)
          : tensor<?x?x?xi8>, tensor<?xi32>, i32 -> tensor<?x?x?xi32> {
      ^bb0(%narrow: i8, %scale: i32, %offset: i32):
        %batch = hetero.index 0
        %column = hetero.index 2
        %difference = arith.subi %column, %batch : index
        %position = arith.index_cast %difference : index to i32
        %wide = arith.extsi %narrow : i8 to i32
        %scaled = arith.muli %wide, %scale : i32
        %shifted = arith.addi %scaled, %offset : i32
        %out = arith.addi %shifted, %position : i32
        hetero.yield %out : i32
      }
      return %y : tensor<?x?x?xi32>
    })",
          {{I8, t, {Batch, Column, Row}, view},
           {I32, rows, {Row}, view},
           {I32, Array({1, 1, 1}, 5), {}}},
          {{{I32, y, {Batch, Row, Column}, view}}}};
}

TEST_P(Programs, GiveEveryResult) {
  check({perceptron(), diamond(), resultThatIsUsedAgain(),
         accumulateInMemrefs(), constantWeights(), mapWithoutAProduct({}),
         mapWithoutAProduct({.pitch = Pitch::Odd, .columnMajor = true})});
}

} // namespace
} // namespace hetero::test
