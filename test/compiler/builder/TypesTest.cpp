// Booleans, 4-bit, unsigned and 64-bit integers and complex numbers, from the
// builder and from MLIR.

#include "test/compiler/builder/BuilderTest.h"

#include <complex>

namespace hetero::test {
namespace {

using enum ElementType;
using namespace std::complex_literals;
using Complex = std::complex<float>;
using Bytes = std::vector<std::int8_t>;
using Types = Built;

Tensor bytesAs(ElementType type, const Extents &sizes, const Bytes &bytes) {
  Tensor made(type, sizes);
  made.write(bytes.data(), bytes.size());
  return made;
}

Bytes bytesOf(const Tensor &tensor) {
  Bytes bytes(tensor.elements());
  tensor.read(bytes.data(), bytes.size());
  return bytes;
}

Tensor complexMatrix() {
  return tensor<Complex>({2, 2}, {1.F + 2if, 3if, -1, 2.F - 1if});
}

TEST_F(Types, Of64BitsWrapThere) {
  constexpr std::uint64_t kOdd = 0xfedcba9876543211, kTop = 1ULL << 63;
  Expr x = input(tensor<std::uint64_t>({2}, {kOdd, kTop}), {"k"});
  Expr y = input(tensor<std::uint32_t>({2}, {0xffffffff, 3}), {"k"});
  std::vector<Tensor> results =
      run({matmul(x, x), matmul(y, x), cast(max(x, 1), F64)});
  EXPECT_THAT(results[0].read<std::uint64_t>(), ElementsAre(kOdd * kOdd));
  EXPECT_THAT(results[1].read<std::uint64_t>(),
              ElementsAre(kOdd * 0xffffffff + kTop));
  EXPECT_THAT(results[2].read<double>(),
              ElementsAre(static_cast<double>(kOdd), 0x1p63));
}

TEST_F(Types, BelowAByteUseItsLowBits) {
  Expr x = input(bytesAs(I4, {3}, {0x0f, 0x78, 7}));
  Expr mask = input(bytesAs(Bool, {3}, {1, 1, 0}));
  std::vector<Tensor> results = run(
      {matmul(x, mask), cast(x + 1, I4), cast(x * 1.5, I4), mask ^ (x == -1)});
  EXPECT_THAT(results[0].read<int>(), ElementsAre(-9));
  EXPECT_THAT(bytesOf(results[1]), ElementsAre(0, -7, -8));
  EXPECT_THAT(bytesOf(results[2]), ElementsAre(-1, -8, 7));
  EXPECT_EQ(results[3].type(), Bool);
  EXPECT_THAT(bytesOf(results[3]), ElementsAre(0, 1, 0));

  arguments[0] = bytesAs(I8, {3}, {0, 0, 0});
  EXPECT_THAT([&] { return run({x}); }, isRefused("must be a tensor of 3xi4"));
}

TEST_F(Types, ComplexNumbersMultiplyAndConjugate) {
  Expr a = input(complexMatrix(), {"n", "n"}), v = at(a, 0, 0);
  std::vector<Tensor> results =
      run({matmul(a, a), matmul(conj(transpose(a)), v), matmul(imag(a), v),
           reduceSum(a / 2 * makeComplex(0, 1), {0}), abs(exp(v) * 5 / v)});
  EXPECT_THAT(results[0].read<Complex>(),
              ElementsAre(-3.F + 1if, -3.F + 9if, -3.F - 1if, 3.F - 7if));
  EXPECT_THAT(results[1].read<Complex>(), ElementsAre(5.F - 3if, 3.F + 3if));
  EXPECT_THAT(results[2].read<Complex>(), ElementsAre(2.F + 13if, -3if));
  EXPECT_THAT(results[3].read<Complex>(), ElementsAre(-1.F, -1.F + 1if));
  EXPECT_THAT(results[4].read<float>(),
              isNear({std::exp(1.F) * std::sqrt(5.F), 5.F / 3}));
}

TEST_F(Types, AComplexGemmFollowsBlas) {
  Kernel kernel = jit(device, Gemm{.a = C64,
                                   .b = C64,
                                   .result = C64,
                                   .alpha = true,
                                   .c = C64,
                                   .conjugateB = true});
  Tensor a = complexMatrix(),
         nans = tensor<Complex>({}, {NAN}).broadcast({2, 2});
  arguments = {a, a.transposed(), tensor<Complex>({}, {1if}),
               tensor<Complex>({}, {0}), nans};
  EXPECT_THAT(launch(kernel)[0].read<Complex>(),
              ElementsAre(14if, -4.F - 4if, 4.F - 4if, 6if));
}

TEST_F(Types, OfComplexMlirGoThroughViewsAndConstants) {
  Kernel kernel = jit(device, R"(
    !c = complex<f32>
    #same = affine_map<(i) -> (i)>
    func.func @f(%a: tensor<?x2x!c>) -> (tensor<2x!c>, tensor<2xf32>) {
      %v = arith.constant dense<[(0.0, 1.0), (2.0, 0.0)]> : tensor<2x!c>
      %start = arith.constant dense<(1.0, -1.0)> : tensor<2x!c>
      %s = tensor.extract_slice %a[0, 0] [2, 2] [1, 1] : tensor<?x2x!c> to tensor<2x2x!c>
      %e = tensor.empty() : tensor<2x2x!c>
      %t = linalg.transpose ins(%s : tensor<2x2x!c>) outs(%e : tensor<2x2x!c>) permutation = [1, 0]
      %y = linalg.matvec ins(%t, %v : tensor<2x2x!c>, tensor<2x!c>) outs(%start : tensor<2x!c>) -> tensor<2x!c>
      %reals = tensor.empty() : tensor<2xf32>
      %z:2 = linalg.generic {indexing_maps = [#same, #same, #same, #same], iterator_types = ["parallel"]}
          ins(%y, %v : tensor<2x!c>, tensor<2x!c>) outs(%start, %reals : tensor<2x!c>, tensor<2xf32>) {
      ^bb0(%p: !c, %q: !c, %old: !c, %unused: f32):
        %bar = complex.conj %p : !c
        %ratio = complex.div %bar, %q : !c
        %sum = complex.add %ratio, %old : !c
        %size = complex.abs %p : !c
        linalg.yield %sum, %size : !c, f32
      } -> (tensor<2x!c>, tensor<2xf32>)
      return %z#0, %z#1 : tensor<2x!c>, tensor<2xf32>
    })");
  EXPECT_EQ(kernel.inputs()[0].type, C64);
  EXPECT_EQ(kernel.inputs()[0].sizes, Extents(-1, 2));
  arguments = {complexMatrix()};
  std::vector<Tensor> results = launch(kernel);
  EXPECT_THAT(results[0].read<Complex>(), ElementsAre(1.F + 2if, 2.F + 0.5if));
  EXPECT_THAT(results[1].read<float>(), isNear({3, std::sqrt(13.F)}));
}

TEST_F(Types, OfComplexMemrefsAreUpdatedInPlace) {
  Kernel kernel = jit(device, R"(
    !m = memref<?x?xcomplex<f32>>
    func.func @f(%a: !m, %c: !m) {
      linalg.matmul ins(%a, %a : !m, !m) outs(%c : !m)
      return
    })");
  Tensor c = complexMatrix();
  Queue(device).launch(kernel, {complexMatrix(), c}, {}).wait();
  EXPECT_THAT(c.read<Complex>(),
              ElementsAre(-2.F + 3if, -3.F + 12if, -4.F - 1if, 5.F - 8if));
}

TEST_F(Types, OfNarrowMlirSumInTheirOwnWidth) {
  Kernel kernel = jit(device, R"(
    func.func @f(%x: tensor<2x2xi4>, %p: tensor<2x2xi1>)
        -> (tensor<2x2xi4>, tensor<2x2xi32>, tensor<2x2xf32>, tensor<2x2xi1>) {
      %nibbles = arith.constant dense<0> : tensor<2x2xi4>
      %words = arith.constant dense<0> : tensor<2x2xi32>
      %bits = arith.constant dense<false> : tensor<2x2xi1>
      %y = linalg.matmul ins(%x, %x : tensor<2x2xi4>, tensor<2x2xi4>) outs(%nibbles : tensor<2x2xi4>) -> tensor<2x2xi4>
      %z = linalg.matmul ins(%x, %y : tensor<2x2xi4>, tensor<2x2xi4>) outs(%words : tensor<2x2xi32>) -> tensor<2x2xi32>
      %u = arith.uitofp %y : tensor<2x2xi4> to tensor<2x2xf32>
      %q = linalg.matmul ins(%p, %p : tensor<2x2xi1>, tensor<2x2xi1>) outs(%bits : tensor<2x2xi1>) -> tensor<2x2xi1>
      return %y, %z, %u, %q : tensor<2x2xi4>, tensor<2x2xi32>, tensor<2x2xf32>, tensor<2x2xi1>
    })");
  arguments = {bytesAs(I4, {2, 2}, {3, 0x0f, 0x70, 5}),
               bytesAs(Bool, {2, 2}, {1, 1, 0, 1})};
  std::vector<Tensor> results = launch(kernel);
  EXPECT_THAT(bytesOf(results[0]), ElementsAre(-7, -8, 0, -7));
  EXPECT_THAT(results[1].read<int>(), ElementsAre(-21, -17, 0, -35));
  EXPECT_THAT(results[2].read<float>(), ElementsAre(9, 8, 0, 9));
  EXPECT_THAT(bytesOf(results[3]), ElementsAre(1, 1, 0, 1));
}

} // namespace
} // namespace hetero::test
