// Which sign a result of bytes has, and when a launch may choose it.

#include "test/compiler/jit/JitTest.h"

namespace hetero::test {
namespace {

using enum ElementType;

/// A function of the floats `%a`, whose `body` makes the bytes `%y`.
std::string withBody(const std::string &body) {
  return R"(!f = tensor<2x2xf32>
    !b = tensor<2x2xi8>
    !w = tensor<2x2xi32>
    func.func @f(%a: !f) -> !b {
      %c = hetero.gemm %a, %a : !f, !f -> !f
      %e = tensor.empty() : !b
      %zeros = arith.constant dense<0> : !b
      %mask = arith.cmpf oeq, %c, %c : !f
      %u = arith.fptoui %c : !f to !b
    )" + body +
         "\nreturn %y : !b }";
}

class Signs : public RunTest {
protected:
  /// Each element of its square is 200.
  Tensor tens = tensor({2, 2}, {10, 10, 10, 10});

  auto launching(const Kernel &kernel, ElementType type) {
    return [=, this] {
      queue.launch(kernel, {tens}, {Tensor(type, {2, 2})}).wait();
    };
  }
};

TEST_F(Signs, UnsignedSurvivesOpsThatMoveValues) {
  for (
      const char *body : {
          R"(%y = linalg.transpose ins(%u : !b) outs(%e : !b) permutation = [1, 0])",
          R"(%d = tensor.cast %u : !b to tensor<?x?xi8>
              %y = linalg.copy ins(%d : tensor<?x?xi8>) outs(%e : !b) -> !b)",
          R"(%ten = arith.constant dense<[10.0, 10.0]> : tensor<2xf32>
              %v = hetero.gemm %a, %ten : !f, tensor<2xf32> -> tensor<2xf32>
              %q = arith.fptoui %v : tensor<2xf32> to tensor<2xi8>
              %y = linalg.broadcast ins(%q : tensor<2xi8>) outs(%e : !b) dimensions = [0])",
          R"(%wide = arith.fptoui %c : !f to !w
              %ew = tensor.empty() : !w
              %t = linalg.transpose ins(%wide : !w) outs(%ew : !w) permutation = [1, 0]
              %y = arith.trunci %t : !w to !b)",
          R"(%wide = arith.extui %u : !b to !w
              %y = arith.trunci %wide : !w to !b)",
          R"(%y = arith.select %mask, %u, %zeros : tensor<2x2xi1>, !b)",
          R"(%real = arith.constant 200.0 : f32
              %byte = arith.fptoui %real : f32 to i8
              %y = tensor.splat %byte : !b)",
      }) {
    SCOPED_TRACE(body);
    Kernel kernel = jit(device, withBody(body));
    EXPECT_EQ(kernel.outputs().at(0).type, U8);
    EXPECT_THAT(run<std::uint8_t>(withBody(body), {tens}, {2, 2}),
                testing::Each(200));
    EXPECT_THAT(launching(kernel, I8),
                refuses(Code::InvalidArgument, "2x2xu8"));
  }
}

TEST_F(Signs, SignedSurvivesThemToo) {
  Kernel kernel = jit(device, withBody(R"(%s = arith.fptosi %a : !f to !b
      %y = linalg.transpose ins(%s : !b) outs(%e : !b) permutation = [1, 0])"));
  EXPECT_THAT(launching(kernel, U8), refuses(Code::InvalidArgument, "2x2xi8,"));
}

TEST_F(Signs, AnOpenSignIsTheCallersToChoose) {
  for (const char *body : {
           R"(%wide = arith.fptosi %c : !f to !w
              %y = arith.trunci %wide : !w to !b)",
           R"(%y = arith.ori %u, %u : !b)",
           R"(%s = arith.fptosi %a : !f to !b
              %y = arith.select %mask, %u, %s : tensor<2x2xi1>, !b)",
       }) {
    SCOPED_TRACE(body);
    std::string source = withBody(body);
    EXPECT_EQ(jit(device, source).outputs().at(0).type, I8);
    EXPECT_THAT(run<std::uint8_t>(source, {tens}, {2, 2}), testing::Each(200));
    EXPECT_THAT(run<std::int8_t>(source, {tens}, {2, 2}), testing::Each(-56));
  }
}

TEST_F(Signs, AWrittenMemrefMayHaveEither) {
  Kernel kernel = jit(device, R"(func.func @f(%y: memref<2xi8>) {
      %byte = arith.constant -56 : i8
      linalg.fill ins(%byte : i8) outs(%y : memref<2xi8>)
      return
    })");
  Tensor bytes(U8, {2});
  queue.launch(kernel, {bytes}, {}).wait();
  EXPECT_THAT(bytes.read<std::uint8_t>(), ElementsAre(200, 200));
}

TEST_F(Signs, ADescriptionSettlesTheSign) {
  Kernel kernel = jit(device, Gemm{.a = I8, .b = I8, .result = I8});
  Tensor one = tensor<std::int8_t>({1, 1}, {1});
  EXPECT_THAT([&] { queue.launch(kernel, {one, one}, {Tensor(U8, {1, 1})}); },
              refuses(Code::InvalidArgument, "?x?xi8,"));
}

} // namespace
} // namespace hetero::test
