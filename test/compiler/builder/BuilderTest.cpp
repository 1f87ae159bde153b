// Whole programs in C++ give what their formulas say.

#include "test/compiler/builder/BuilderTest.h"

#include "compiler/program/Program.h"
#include "runtime/Internal.h"

#include <cmath>

namespace hetero::test {
namespace {

using enum ElementType;

/// By plain loops, for two tensors of one rank and one batch.
std::vector<float> multiply(const Tensor &a, const Tensor &b) {
  std::int64_t m = a.sizes()[a.rank() - 2], k = a.sizes()[a.rank() - 1],
               n = b.sizes()[b.rank() - 1];
  std::vector<float> x = a.read<float>(), y = b.read<float>();
  std::vector<float> sums(a.elements() / k * n);
  for (std::int64_t index = 0; index < std::ssize(sums); ++index)
    for (std::int64_t i = 0; i < k; ++i)
      sums[index] +=
          x[index / n * k + i] * y[(index / n / m * k + i) * n + index % n];
  return sums;
}

TEST(Dims, CompareAsFormulas) {
  Dim a = "a", b = "b";
  EXPECT_TRUE((a + 1) * b == b + b * a);
  EXPECT_TRUE(a * b * 12 / (b * 4) == 3 * a);
  EXPECT_FALSE(a / 2 * 2 == a);
  EXPECT_EQ(divideUp(4 * a + b, 4).str(), "((b + 3) / 4) + a");
  EXPECT_EQ(((a - 7) / 2 - (a + 1) / 2).value(), -4);
  EXPECT_EQ(a.value(), std::nullopt);
}

TEST_F(Built, GroupsWithTheirOwnBiases) {
  Expr x = input(tensor({4, 1}, {1, 2, 3, 4}), {"rows", 1});
  Expr w = input(tensor({3, 1, 1}, {10, 20, 30}));
  Expr ends = input(tensor<std::int32_t>({3}, {1, 0, 3}));
  Expr bias =
      gather(input(tensor({3}, {5, 6, 7})), {groupOfRows(ends, "rows")});
  EXPECT_THAT(valuesOf(groupedMatmul(x, w, ends) + addAxis(bias, 1)),
              ElementsAre(15, 67, 97, 0));
}

TEST(TensorViews, ReshapeAndIndexWithoutACopy) {
  std::vector<float> values = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11};
  Tensor x(values, {2, 6});
  Tensor cube = x.reshaped({2, -1, 2});
  EXPECT_EQ(cube.sizes(), Extents(2, 3, 2));
  EXPECT_THAT(cube.at(1, 2).read<float>(), ElementsAre(4, 5, 10, 11));
  EXPECT_THAT(cube.permuted({2, 0, 1}).reshaped({2, 6}).at(0, 1).read<float>(),
              ElementsAre(1, 3, 5, 7, 9, 11));
  EXPECT_THAT(x.transposed().reshaped({3, 2, 1, 2}).at(0, 1).read<float>(),
              ElementsAre(2, 8, 3, 9));
  EXPECT_THAT(x.slice(1, 1, 2).broadcast({2, 2, 2}).read<float>(),
              ElementsAre(1, 1, 7, 7, 1, 1, 7, 7));
  cube.at(0, 1).at(0, 0).write<float>({-1, -2});
  EXPECT_EQ(values[7], -2);

  EXPECT_THAT([&] { return x.transposed().reshaped({12}); },
              isRefused("clone it first"));
  EXPECT_THAT([&] { return x.reshaped({5, 2}); },
              isRefused("it has 12 elements, not 10"));
  EXPECT_THAT([&] { return x.reshaped({5, -1}); }, isRefused("size of -1"));
  EXPECT_THAT([&] { return x.at(1, 6); }, isRefused("no index 6 along axis 1"));
  EXPECT_THAT([&] { return x.permuted({1, 1}); },
              isRefused("name axis 0 once"));
  EXPECT_THAT([&] { return x.broadcast({3, 6}); },
              isRefused("cannot broadcast"));
}

std::string irOf(const compiler::Program &program) {
  std::vector<Extents> sizes;
  for (const runtime::Parameter &input : program.signature().inputs)
    sizes.emplace_back(std::vector<std::int64_t>(input.sizes.size(), 64));
  return program.print(compiler::Stage::Hetero, {.name = "sm_80"},
                       runtime::denseGuard(program.signature(), sizes));
}

TEST(Gemm, IsShortForAProgram) {
  ProgramBuilder program("gemm");
  Expr a = program.input("a", BF16, {64, 64});
  Expr b = program.input("b", BF16, {64, 64});
  program.output(
      cast(gelu(matmul(a, b) + program.input("bias", F16, {64})), BF16));
  Gemm gemm{.a = BF16,
            .b = BF16,
            .result = BF16,
            .m = 64,
            .n = 64,
            .k = 64,
            .epilogue = gelu(Expr::acc() + Expr::perColumn(F16))};
  EXPECT_EQ(irOf(compiler::Program::build(program)),
            irOf(compiler::Program::describe(gemm)));
}

/// Tuning records are found by this text, so it must stay as it was released.
TEST(Gemm, KeepsItsIr) {
  Gemm gemm{.a = U8,
            .b = I8,
            .result = F32,
            .rankA = 3,
            .k = 64,
            .alpha = true,
            .c = I32,
            .epilogue = relu(Expr::perRow(F16) * Expr::acc()) +
                        sqrt(Expr(2)) * Expr::scalar(BF16)};
  constexpr std::string_view kReleased = R"(
  func.func @gemm(%arg0: tensor<?x?x64xi8>, %arg1: tensor<64x?xi8>, %arg2: i32, %arg3: i32,
                  %arg4: tensor<?x?x?xi32>, %arg5: tensor<?xf16>, %arg6: bf16) -> tensor<?x?x?xf32> {
    %result = hetero.gemm %arg0 unsigned, %arg1 : tensor<?x?x64xi8>, tensor<64x?xi8> -> tensor<?x?x?xf32>
        epilogue (%arg2, %arg4, %arg3, %arg5[1], %arg6) : i32, tensor<?x?x?xi32>, i32, tensor<?xf16>, bf16 {
    ^bb0(%acc: i32, %in: i32, %in_0: i32, %in_1: i32, %in_2: f16, %in_3: bf16):
      %0 = arith.extsi %in : i32 to i64
      %1 = arith.extsi %acc : i32 to i64
      %2 = arith.muli %0, %1 : i64
      %3 = arith.extsi %in_1 : i32 to i64
      %4 = arith.extsi %in_0 : i32 to i64
      %5 = arith.muli %3, %4 : i64
      %6 = arith.addi %2, %5 : i64
      %7 = arith.extf %in_2 : f16 to f32
      %8 = arith.sitofp %6 : i64 to f32
      %9 = arith.mulf %7, %8 : f32
      %cst = arith.constant 0.000000e+00 : f32
      %10 = arith.maximumf %9, %cst : f32
      %cst_4 = arith.constant 2.000000e+00 : f32
      %11 = math.sqrt %cst_4 : f32
      %12 = arith.extf %in_3 : bf16 to f32
      %13 = arith.mulf %11, %12 : f32
      %14 = arith.addf %10, %13 : f32
      hetero.yield %14 : f32
    }
    return %result : tensor<?x?x?xf32>
  })";
  EXPECT_EQ(irOf(compiler::Program::describe(gemm)),
            irOf(compiler::Program::parse(kReleased)));
}

TEST_F(Built, GatedLayerHasSeveralResults) {
  Tensor x = smallNumbers({5, 7}), both = smallNumbers({18, 7});
  Tensor gate = both.slice(0, 0, 9), up = both.slice(0, 9, 18).transposed();
  Expr tokens = input(x, {"tokens", "k"});
  Expr gates = matmul(tokens, transpose(input(gate, {"n", "k"})));
  Expr ups = matmul(tokens, input(up, {"k", "n"}));
  std::vector<Tensor> results = run({relu(gates) * ups, gates, tokens});

  std::vector<float> expected = multiply(x, gate.transposed());
  EXPECT_EQ(results[1].read<float>(), expected);
  std::ranges::transform(expected, multiply(x, up), expected.begin(),
                         [](float g, float u) { return std::max(g, 0.F) * u; });
  EXPECT_EQ(results[0].read<float>(), expected);
  EXPECT_EQ(results[2].read<float>(), x.read<float>());
}

TEST_F(Built, ProductsBroadcastTheirBatchAxes) {
  Tensor a = smallNumbers({2, 3, 4, 5}), b = smallNumbers({2, 3, 5, 6});
  auto only = [](const Tensor &x, int axis) { return x.slice(axis, 1, 2); };
  Expr x = input(a, {"batch", 3, "m", 5});
  std::vector<Tensor> results =
      run({matmul(x, input(only(b, 1), {"batch", 1, 5, 6})),
           matmul(x, input(b.at(0, 1))),
           matmul(input(a.at(0, 0).at(0, 0)), input(b))});
  EXPECT_EQ(results[0].read<float>(),
            multiply(a, only(b, 1).broadcast(b.sizes())));
  EXPECT_EQ(results[1].read<float>(),
            multiply(a, only(b, 0).broadcast(b.sizes())));
  EXPECT_EQ(results[2].read<float>(),
            multiply(a.at(0, 0).at(0, 0).broadcast(a.sizes()), b));
}

TEST_F(Built, MapsCompareAndSelect) {
  Expr x = input(tensor({4}, {-1, 0, NAN, 2}), {"n"});
  Expr y = input(tensor({2, 1}, {0, 2}));
  arguments.emplace_back(10);
  Expr step = program.scalar("step", I32);
  EXPECT_THAT(valuesOf<int>((x < y) + (x != y) * step +
                            select(!(x >= y) & (x > -5), 100, 0)),
              ElementsAre(111, 0, 10, 10, 111, 111, 10, 0));
}

TEST_F(Built, IntegersDivideAndShiftAsInNumPy) {
  Expr x = input(tensor<int>({5}, {7, -7, 7, -7, 7}));
  Expr y = input(tensor<int>({5}, {2, 2, -2, -2, 0}));
  std::vector<Tensor> results =
      run({floorDivide(x, y), x % y, (x >> 1) ^ (x << 33),
           bitcast(cast(x, F32), I32) >> 31});
  EXPECT_THAT(results[0].read<int>(), ElementsAre(3, -4, -4, 3, 0));
  EXPECT_THAT(results[1].read<int>(), ElementsAre(1, 1, -1, -1, 0));
  EXPECT_THAT(results[2].read<int>(), ElementsAre(13, 14, 13, 14, 13));
  EXPECT_THAT(results[3].read<int>(), ElementsAre(0, -1, 0, -1, 0));
}

TEST_F(Built, ConstantsKeepTheirDigitsNextToAnF64) {
  Expr x = input(tensor<double>({1}, {1}));
  EXPECT_THAT(valuesOf<double>(x * (sqrt(Expr(2)) + 0.1)),
              ElementsAre(std::sqrt(2.0) + 0.1));
}

TEST_F(Built, ViewsMeanWhatThoseOfTensorsDo) {
  Tensor t = smallNumbers({2, 3, 8});
  Expr x = input(t, {"batch", "rows", "width"});
  Dim rows = "rows", width = "width";
  std::vector<Tensor> results =
      run({permute(reshape(x, {-1, width / 2, 2}), {2, 0, 1}),
           slice(at(x, 1, rows - 1), -1, 1, width, 3),
           broadcast(addAxis(at(x, 2, 0), 1), {"batch", 2, "rows"})});
  std::array expected = {t.reshaped({6, 4, 2}).permuted({2, 0, 1}),
                         t.at(1, 2).slice(1, 1, 8, 3),
                         t.at(2, 0).reshaped({2, 1, 3}).broadcast({2, 2, 3})};
  for (std::size_t index = 0; index < expected.size(); ++index) {
    EXPECT_EQ(results[index].sizes(), expected[index].sizes());
    EXPECT_EQ(results[index].read<float>(), expected[index].read<float>());
  }
  EXPECT_THAT([&] { return run({reshape(x, {"batch", rows / 2, 2, width})}); },
              isRefused("elements"));
}

TEST_F(Built, TensorsAreJoinedPaddedAndGathered) {
  Expr x = input(tensor({2, 2}, {1, 2, 3, 4}), {"m", 2});
  Expr ids = input(tensor<std::int64_t>({3}, {1, 7, 0}), {"n"});
  Expr table = constant(tensor({1, 2}, {8, 9}));
  std::vector<Tensor> results =
      run({concatenate({x, table}, 0), pad(x, {0, 1}, {1, 0}, -1),
           gather(x, {addAxis(ids, 1), iota({2}, 0)}) * valueOf("n")});
  EXPECT_THAT(results[0].read<float>(), ElementsAre(1, 2, 3, 4, 8, 9));
  EXPECT_THAT(results[1].read<float>(),
              ElementsAre(-1, 1, 2, -1, 3, 4, -1, -1, -1));
  EXPECT_THAT(results[2].read<float>(), ElementsAre(9, 12, 0, 0, 3, 6));
}

TEST_F(Built, WeightsAreDecodedOnTheWayIn) {
  // Two unsigned nibbles to a byte along K, and a scale for each 3 of K.
  Expr x = input(tensor({1, 4}, {1, 10, 100, 1000}), {"m", "k"});
  Expr packed =
      input(tensor<std::uint8_t>({2, 1}, {0x9a, 0xf1}), {Dim("k") / 2, "n"});
  Expr scales = input(tensor({2, 1}, {2, 0.5}), {divideUp("k", 3), "n"});
  Expr k = iota({"k", "n"}, 0), n = iota({"k", "n"}, 1);
  Expr nibble = (gather(packed, {floorDivide(k, 2), n}) >> ((k & 1) * 4)) & 15;
  Expr y = matmul(x, (nibble - 8) * gather(scales, {floorDivide(k, 3), n}));
  EXPECT_THAT(valuesOf(y), ElementsAre(4 + 20 - 1400 + 3500));

  arguments.back() = tensor({1, 1}, {2});
  EXPECT_THAT([&] { return valuesOf(y); },
              isRefused("axis 0 of 'x3' must have the size ((k + 2) / 3)"));
}

TEST_F(Built, ReductionsTakeAnyAxes) {
  Expr x = input(tensor({2, 3}, {1, 5, 5, -2, -4, 3}), {"m", "n"});
  std::vector<Tensor> results =
      run({reduceSum(x, {0}), x - reduceMax(x, {-1}, KeepAxes::Yes),
           reduceMean(x, {1, 0}), reduceProduct(x, {1}), argMax(x, 1),
           argMin(sqrt(x), 1), cast(reduceMin(x > 0, {1}), I32)});
  EXPECT_THAT(results[0].read<float>(), ElementsAre(-1, 1, 8));
  EXPECT_THAT(results[1].read<float>(), ElementsAre(-4, 0, 0, -5, -7, 0));
  EXPECT_THAT(results[2].read<float>(), isNear({8.F / 6}));
  EXPECT_THAT(results[3].read<float>(), ElementsAre(25, 24));
  EXPECT_THAT(results[4].read<std::int64_t>(), ElementsAre(1, 2));
  EXPECT_THAT(results[5].read<std::int64_t>(), ElementsAre(0, 0));
  EXPECT_THAT(results[6].read<int>(), ElementsAre(1, 0));
}

TEST_F(Built, ACombinerIsTheUsersOwn) {
  Expr x = input(tensor<std::int8_t>({4}, {3, 9, -1, 4}));
  // The two largest values.
  auto combine = [](const std::vector<Expr> &a, const std::vector<Expr> &b) {
    return std::vector{max(a[0], b[0]), max(min(a[0], b[0]), max(a[1], b[1]))};
  };
  std::vector<Tensor> results =
      run(reduce({x, -200}, {0}, {-200, -200}, combine));
  EXPECT_THAT(results[0].read<int>(), ElementsAre(9));
  EXPECT_THAT(results[1].read<int>(), ElementsAre(4));
}

TEST_F(Built, CausalAttentionIsAFewLines) {
  // Equal scores make each row the mean of the values that it may see.
  Expr q =
      input(tensor({1, 2, 3, 1}, {0, 0, 0, 0, 0, 0}), {"batch", 2, "t", 1});
  Expr v = input(tensor({1, 1, 3, 1}, {3, 5, 10}), {"batch", 1, "t", 1});
  Expr scores = matmul(q, transpose(v));
  Expr isSeen = iota({"t", "t"}, 1) <= iota({"t", "t"}, 0);
  EXPECT_THAT(valuesOf(matmul(softmax(select(isSeen, scores, -INFINITY)), v)),
              isNear({3, 4, 6, 3, 4, 6}));
}

TEST_F(Built, AttentionSharesKeyHeadsAndTakesCodeOnItsScores) {
  Expr q = input(smallNumbers({1, 4, 2, 2}), {"batch", "heads", "queries", 2});
  Expr v = input(tensor({1, 2, 3, 2}, {3, 0, 5, 0, 10, 0, 1, 2, 3, 2, 2, 2}),
                 {"batch", "shared", "keys", 2});
  // Equal scores make each row the mean of the values that it may see, and the
  // last head sees none.
  auto changeScores = [](const Expr &scores) {
    return select(iota(scores.shape(), 1) < 3, scores * 0, -INFINITY);
  };
  EXPECT_THAT(valuesOf(attention(q, v, v,
                                 {.causal = Causal::LowerRight,
                                  .changeScores = changeScores})),
              isNear({4, 0, 6, 0, 4, 0, 6, 0, 2, 2, 2, 2, 0, 0, 0, 0}));
}

TEST_F(Built, ConvolutionsHaveGroupsInBothLayouts) {
  Tensor image = smallNumbers({2, 4, 5, 6}),
         filters = smallNumbers({6, 2, 2, 3});
  ConvolutionOptions options{.strides = {2, 1},
                             .dilations = {1, 2},
                             .padding = {1, 0},
                             .paddingAfter = {0, 1},
                             .groups = 2};
  Expr first =
      convolve(input(image, {"n", 4, "h", 6}), input(filters), options);
  options.channelsLast = true;
  Expr last = convolve(input(image.permuted({0, 2, 3, 1})),
                       input(filters.permuted({2, 3, 1, 0})), options);
  std::vector<Tensor> results = run({first, last});

  std::vector<float> x = image.read<float>(), w = filters.read<float>();
  std::vector<float> expected(std::size_t{2} * 6 * 3 * 3);
  for (int out = 0; out < std::ssize(expected); ++out)
    for (int tap = 0; tap < 12; ++tap) {
      int n = out / 54, filter = out / 9 % 6,
          channel = filter / 3 * 2 + tap / 6;
      int row = out / 3 % 3 * 2 + tap / 3 % 2 - 1,
          column = out % 3 + tap % 3 * 2;
      if (row >= 0 && row < 5 && column < 6)
        expected[out] += x[((n * 4 + channel) * 5 + row) * 6 + column] *
                         w[filter * 12 + tap];
    }
  EXPECT_EQ(results[0].sizes(), Extents(2, 6, 3, 3));
  EXPECT_EQ(results[0].read<float>(), expected);
  EXPECT_EQ(results[1].permuted({0, 3, 1, 2}).read<float>(), expected);
}

TEST_F(Built, AChainMayHaveAnyLength) {
  Expr x = input(tensor({1}, {0})), unused = x;
  for (int step = 0; step < 600; ++step)
    x = x + 1;
  EXPECT_THAT(valuesOf(x), ElementsAre(600));
  // Destroying this one by recursion would overflow the stack.
  for (int step = 0; step < 50000; ++step)
    unused = -unused;
}

} // namespace
} // namespace hetero::test
