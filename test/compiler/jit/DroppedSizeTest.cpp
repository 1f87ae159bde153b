// Sizes must agree even where the front end drops the operand that has them.

#include "test/compiler/jit/JitTest.h"

namespace hetero::test {
namespace {

/// A function whose `body` makes `%y`. `%m` is the size of `%a`, and `%k` that
/// of `%b`.
std::string withBody(const std::string &body) {
  return R"(!v = tensor<?xf32>
    !m = memref<?xf32>
    #id = affine_map<(i) -> (i)>
    func.func @f(%a: !v, %b: !v, %n: index) -> !v {
      %c0 = arith.constant 0 : index
      %c2 = arith.constant 2 : index
      %zero = arith.constant 0.0 : f32
      %m = tensor.dim %a, %c0 : !v
      %k = tensor.dim %b, %c0 : !v
    )" + body +
         "\nreturn %y : !v }";
}

/// `%y = |%a|`, into an `outs` whose size is the `%size` that `ops` give.
std::string intoEmpty(const std::string &ops) {
  return withBody(ops + R"(
      %e = tensor.empty(%size) : !v
      %y = linalg.abs ins(%a : !v) outs(%e : !v) -> !v)");
}

class DroppedSizes : public RunTest {
protected:
  /// Launches with a `%a` of 4 elements.
  auto launching(const Kernel &kernel, std::int64_t sizeOfB, std::int64_t n) {
    return [=, this] {
      Tensor a = tensor({4}, {1, 2, 3, 4}), y(ElementType::F32, {4});
      Tensor b = tensor({sizeOfB}, std::vector<float>(sizeOfB, 1));
      queue.launch(kernel, {a, b, n}, {y}).wait();
      return y.read<float>();
    };
  }

  static auto isRefused(const std::string &words = "two sizes to be equal") {
    return refuses(Code::InvalidArgument, words);
  }
};

TEST_F(DroppedSizes, OfAnyOperandAreCheckedAtLaunch) {
  for (
      const char *body : {
          R"(%y = linalg.abs ins(%a : !v) outs(%b : !v) -> !v)",
          R"(%e = tensor.empty(%k) : !v
              %y = linalg.copy ins(%a : !v) outs(%e : !v) -> !v)",
          R"(%y = linalg.generic {indexing_maps = [#id, #id, #id], iterator_types = ["parallel"]}
                  ins(%a, %b : !v, !v) outs(%a : !v) {
              ^bb0(%x: f32, %unused: f32, %out: f32):
                linalg.yield %x : f32
              } -> !v)",
          R"(%z = tensor.splat %zero[%k] : !v
              %one = arith.constant dense<1.0> : tensor<1xf32>
              %column = tensor.expand_shape %a [[0, 1]] output_shape [%m, 1] : !v into tensor<?x1xf32>
              %y = linalg.matvec ins(%column, %one : tensor<?x1xf32>, tensor<1xf32>) outs(%z : !v) -> !v)",
          R"(%column = tensor.expand_shape %a [[0, 1]] output_shape [%k, 1] : !v into tensor<?x1xf32>
              %y = tensor.collapse_shape %column [[0, 1]] : tensor<?x1xf32> into !v)",
          R"(%from = memref.alloc(%m) : !m
              %to = memref.alloc(%k) : !m
              memref.copy %from, %to : !m to !m
              %y = math.absf %a : !v)",
          // Only fusion drops these two.
          R"(%t = math.absf %a : !v
              %y = hetero.map (%t, %b) : !v, !v -> !v {
              ^bb0(%x: f32, %unused: f32):
                hetero.yield %x : f32
              })",
          R"(%t = math.absf %a : !v
              %y = hetero.map (%t) sizes(%k) : !v -> !v {
              ^bb0(%x: f32):
                hetero.yield %x : f32
              })",
      }) {
    SCOPED_TRACE(body);
    Kernel kernel = jit(device, withBody(body));
    EXPECT_THAT(launching(kernel, 4, 0)(), ElementsAre(1, 2, 3, 4));
    EXPECT_THAT(launching(kernel, 5, 0), isRefused("axis 0 of input 1 (5)"));
  }
}

TEST_F(DroppedSizes, ThatAScalarGivesAreCheckedAtEachLaunch) {
  Kernel kernel = jit(device, intoEmpty("%size = arith.addi %n, %c0 : index"));
  EXPECT_THAT(launching(kernel, 1, 4)(), ElementsAre(1, 2, 3, 4));
  EXPECT_THAT(launching(kernel, 1, 5), isRefused("input 2 (5)"));
}

TEST_F(DroppedSizes, MayBeComputed) {
  struct Case {
    std::string op; ///< Of `%n` and 2.
    std::int64_t right, wrong;
  };
  for (const auto &[op, right, wrong] : std::vector<Case>{{"addi", 2, 4},
                                                          {"subi", 6, 2},
                                                          {"muli", 2, 4},
                                                          {"divui", 9, 7},
                                                          {"floordivsi", 9, 7},
                                                          {"ceildivsi", 7, 9},
                                                          {"maxsi", 4, 1},
                                                          {"shli", 1, 2},
                                                          {"shrui", 19, 8},
                                                          {"xori", 6, 4}}) {
    SCOPED_TRACE(op);
    Kernel kernel =
        jit(device, intoEmpty("%size = arith." + op + " %n, %c2 : index"));
    kernel.prepare({tensor({4}, {1, 2, 3, 4}), tensor({1}, {1}), right},
                   {Tensor(ElementType::F32, {4})});
    EXPECT_THAT(launching(kernel, 1, wrong), isRefused("that it computes"));
  }
  Kernel kernel = jit(device, intoEmpty(R"(
      %less = arith.cmpi slt, %n, %k : index
      %size = arith.select %less, %n, %k : index)"));
  EXPECT_THAT(launching(kernel, 4, 9)(), ElementsAre(1, 2, 3, 4));
  EXPECT_THAT(launching(kernel, 9, 4)(), ElementsAre(1, 2, 3, 4));
  EXPECT_THAT(launching(kernel, 4, 3), isRefused());
  EXPECT_THAT(
      launching(jit(device, intoEmpty("%size = arith.remui %m, %n : index")), 1,
                0),
      isRefused("division by zero"));
}

TEST_F(DroppedSizes, ThatNoLaunchCanEvaluateAreRefusedOnlyIfTheyMatter) {
  for (std::string ops : {"%size = math.absi %m : index",
                          R"(%whole = arith.index_cast %m : index to i32
                             %real = arith.sitofp %whole : i32 to f32
                             %back = arith.fptosi %real : f32 to i32
                             %size = arith.index_cast %back : i32 to index)"}) {
    EXPECT_THAT(launching(jit(device, intoEmpty(ops)), 1, 0)(),
                ElementsAre(1, 2, 3, 4));
    std::string used = withBody(ops + "\n%y = tensor.splat %zero[%size] : !v");
    EXPECT_THAT([&] { jit(device, used); },
                refuses(Code::InvalidProgram, "cannot derive the size"));
    Kernel between = jit(device, withBody(ops + R"(
        %z = tensor.splat %zero[%size] : !v
        %y = linalg.add ins(%z, %a : !v, !v) outs(%b : !v) -> !v)"));
    EXPECT_THAT(launching(between, 5, 0), isRefused());
  }
}

TEST(DroppedStaticSizes, AreRefusedAtOnce) {
  auto parsing = [](const std::string &body) {
    return [=] {
      Program::parse(R"(!a = tensor<4x3xf32>
        !any = tensor<?x?xf32>
        func.func @f(%a: !a, %b: tensor<3x?xf32>) -> !any {
          %c5 = arith.constant 5 : index
          %zero = arith.constant 0.0 : f32
          %z = tensor.splat %zero[%c5, %c5] : !any
        )" + body + "\nreturn %y : !any }");
    };
  };
  for (const char *body :
       {"%y = linalg.matmul ins(%a, %b : !a, tensor<3x?xf32>) outs(%z : !any) "
        "-> !any",
        "%y = linalg.abs ins(%a : !a) outs(%z : !any) -> !any"})
    EXPECT_THAT(parsing(body),
                refuses(Code::InvalidProgram, "a size must be both 4 and 5"));
}

} // namespace
} // namespace hetero::test
