// Imported programs give the values that were worked out for them.

#include "test/compiler/jit/JitTest.h"

namespace hetero::test {
namespace {

using Import = RunTest;

TEST_F(Import, TransposedResult) {
  EXPECT_THAT(run<float>(R"(
    func.func @f(%a: tensor<2x2xf32>, %b: tensor<2x3xf32>, %c: tensor<3x2xf32>) -> tensor<3x2xf32> {
      %y = linalg.contract indexing_maps = [affine_map<(m, n, k) -> (m, k)>,
               affine_map<(m, n, k) -> (k, n)>, affine_map<(m, n, k) -> (n, m)>]
          ins(%a, %b : tensor<2x2xf32>, tensor<2x3xf32>) outs(%c : tensor<3x2xf32>) -> tensor<3x2xf32>
      return %y : tensor<3x2xf32>
    })",
                         {tensor({2, 2}, {1, 2, 3, 4}),
                          tensor({2, 3}, {1, 0, 1, 0, 1, 1}),
                          tensor({3, 2}, {10, 20, 30, 40, 50, 60})},
                         {3, 2}),
              ElementsAre(11, 23, 32, 44, 53, 67));
}

TEST_F(Import, BatchOfVectors) {
  EXPECT_THAT(run<float>(R"(
    func.func @f(%a: tensor<?x?x?xf32>, %v: tensor<?x?xf32>, %c: tensor<?x?xf32>) -> tensor<?x?xf32> {
      %y = linalg.batch_matvec ins(%a, %v : tensor<?x?x?xf32>, tensor<?x?xf32>)
          outs(%c : tensor<?x?xf32>) -> tensor<?x?xf32>
      return %y : tensor<?x?xf32>
    })",
                         {tensor({2, 2, 2}, {1, 2, 3, 4, 5, 6, 7, 8}),
                          tensor({2, 2}, {1, 10, 100, 1000}),
                          tensor({2, 2}, {0, 0, 1, 2})},
                         {2, 2}),
              ElementsAre(21, 43, 6501, 8702));
}

TEST_F(Import, OneMatrixTimesABatch) {
  EXPECT_THAT(
      run<float>(R"(
    func.func @f(%a: tensor<2x1xf32>, %b: tensor<1x2x2xf32>) -> tensor<2x2x2xf32> {
      %z = arith.constant dense<0.0> : tensor<2x2x2xf32>
      %y = linalg.contract indexing_maps = [affine_map<(m, p, q, k) -> (m, k)>,
               affine_map<(m, p, q, k) -> (k, p, q)>, affine_map<(m, p, q, k) -> (m, p, q)>]
          ins(%a, %b : tensor<2x1xf32>, tensor<1x2x2xf32>) outs(%z : tensor<2x2x2xf32>) -> tensor<2x2x2xf32>
      return %y : tensor<2x2x2xf32>
    })",
                 {tensor({2, 1}, {1, 10}), tensor({1, 2, 2}, {1, 2, 3, 4})},
                 {2, 2, 2}),
      ElementsAre(1, 2, 3, 4, 10, 20, 30, 40));
}

TEST_F(Import, ZeroPoints) {
  Tensor bytes = tensor<std::int8_t>({2, 2}, {-128, 0, 1, 127});
  EXPECT_THAT(run<std::int32_t>(R"(
    func.func @f(%a: tensor<2x2xi8>, %b: tensor<2x2xi8>, %za: i32, %zb: i32) -> tensor<2x2xi32> {
      %z = arith.constant dense<0> : tensor<2x2xi32>
      %y = linalg.quantized_matmul ins(%a, %b, %za, %zb : tensor<2x2xi8>, tensor<2x2xi8>, i32, i32)
          outs(%z : tensor<2x2xi32>) -> tensor<2x2xi32>
      return %y : tensor<2x2xi32>
    })",
                                {bytes, bytes, -128, 1}, {2, 2}),
              ElementsAre(0, 128 * 126, 129 * -129, -129 + 255 * 126));
}

TEST_F(Import, UnsignedBytes) {
  Tensor bytes = tensor<std::uint8_t>({1, 1}, {255});
  EXPECT_THAT(run<std::int32_t>(R"(
    func.func @f(%a: tensor<1x1xi8>) -> tensor<1x1xi32> {
      %c = arith.constant dense<5> : tensor<1x1xi32>
      %y = linalg.matmul {cast = #linalg.type_fn<cast_unsigned>}
          ins(%a, %a : tensor<1x1xi8>, tensor<1x1xi8>) outs(%c : tensor<1x1xi32>) -> tensor<1x1xi32>
      return %y : tensor<1x1xi32>
    })",
                                {bytes}, {1, 1}),
              ElementsAre(255 * 255 + 5));
}

TEST_F(Import, ConstantsMasksAndIndices) {
  EXPECT_THAT(run<float>(R"(
    func.func @f(%a: tensor<3xf32>, %shift: index) -> tensor<3xf32> {
      %mask = arith.constant dense<[true, false, true]> : tensor<3xi1>
      %steps = arith.constant dense<[10, 20, 30]> : tensor<3xindex>
      %shifts = tensor.splat %shift : tensor<3xindex>
      %sum = arith.addi %steps, %shifts : tensor<3xindex>
      %whole = arith.index_cast %sum : tensor<3xindex> to tensor<3xi32>
      %real = arith.sitofp %whole : tensor<3xi32> to tensor<3xf32>
      %y = arith.select %mask, %real, %a : tensor<3xi1>, tensor<3xf32>
      return %y : tensor<3xf32>
    })",
                         {tensor({3}, {1, 2, 3}), -5}, {3}),
              ElementsAre(5, 2, 25));
}

TEST_F(Import, MemrefsAreUpdatedInPlace) {
  Tensor a = tensor({1, 2}, {1, 2}), b = tensor({2, 2}, {1, 2, 3, 4});
  Tensor c = tensor({1, 2}, {100, 200});
  Kernel kernel = jit(device, readExample("accumulate_memref.mlir"));
  queue.launch(kernel, {a, b, c}, {});
  queue.launch(kernel, {a, b, c}, {}).wait();
  EXPECT_THAT(c.read<float>(), ElementsAre(114, 220));
  EXPECT_THAT([&] { queue.launch(kernel, {a, b, b}, {}); },
              refuses(Code::InvalidArgument, "accumulate"));
}

/// Large enough that a write in place would reach elements not yet read.
TEST_F(Import, MemrefsAreNotOverwrittenTooEarly) {
  constexpr int kSize = 300;
  std::vector<float> a(std::size_t{kSize} * kSize), b(a.size(), -1), turned = a;
  for (int index = 0; index < kSize * kSize; ++index)
    a[index] = turned[index % kSize * kSize + index / kSize] =
        static_cast<float>(index);
  std::vector<float> oldA = a;
  Kernel kernel = jit(device, R"(
    !m = memref<300x300xf32>
    func.func @f(%a: !m, %b: !m) {
      %old = memref.alloc() : !m
      memref.copy %a, %old : !m to !m
      linalg.transpose ins(%old : !m) outs(%a : !m) permutation = [1, 0]
      memref.copy %old, %b : !m to !m
      return
    })");
  queue
      .launch(kernel, {Tensor(a, {kSize, kSize}), Tensor(b, {kSize, kSize})},
              {})
      .wait();
  EXPECT_TRUE(a == turned);
  EXPECT_TRUE(b == oldA);
}

TEST_F(Import, BadOptionsAreRefusedAtOnce) {
  EXPECT_THAT([&] { jit(device, Gemm(), {.schedule = "tile = 8"}); },
              refuses(Code::InvalidProgram, "in the schedule 'tile = 8'"));
  EXPECT_THAT([&] { jit(device, Gemm(), {.pipeline = "unroll-all"}); },
              refuses(Code::InvalidArgument, "unroll-all"));
}

} // namespace
} // namespace hetero::test
