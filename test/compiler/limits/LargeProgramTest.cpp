// Programs of many GEMMs, and expressions of many nodes.

#include "test/compiler/jit/JitTest.h"

#include <cmath>
#include <set>

namespace hetero::test {
namespace {

/// `x = x * w + 1` for each of `weights`, which are `%u` or `%w`.
std::string layers(const std::vector<std::string> &weights) {
  std::ostringstream text;
  text << "!x = tensor<?x2xi32>\n!w = tensor<2x2xi32>\n"
       << "func.func @f(%x0: !x, %u: !w, %w: !w) -> !x {\n";
  for (std::size_t layer = 0; layer < weights.size(); ++layer)
    text << "%x" << layer + 1 << " = hetero.gemm %x" << layer << ", "
         << weights[layer] << R"( : !x, !w -> !x epilogue () {
         ^bb0(%sum: i32):
           %one = arith.constant 1 : i32
           %next = arith.addi %sum, %one : i32
           hetero.yield %next : i32
         })"
         << "\n";
  text << "return %x" << weights.size() << " : !x }";
  return text.str();
}

std::size_t countKernels(const runtime::Variant &variant) {
  std::set<std::string> names;
  for (const runtime::Launch &launch : variant.launches)
    names.insert(launch.kernel);
  return names.size();
}

TEST(EqualKernels, AreCompiledOnce) {
  Program few = Program::parse(layers({3, "%w"}));
  Program many = Program::parse(layers({60, "%w"}));
  for (const char *target : {"sm_90a", "spirv-gpu", "host"}) {
    runtime::Variant variant = compileFor(many, target);
    EXPECT_GE(variant.launches.size(), 60U);
    EXPECT_LT(countKernels(variant), 10U) << target;
    EXPECT_TRUE(variant.images.at(0).bytes ==
                compileFor(few, target).images.at(0).bytes)
        << target;
  }
}

TEST(EqualKernels, AreMergedTheSameWayPassByPass) {
  Program program = Program::parse(layers({6, "%w"}));
  EXPECT_EQ(lowerPassByPass(program, "sm_80"),
            program.print(compiler::Stage::Gpu, {.name = "sm_80"},
                          defaultGuard(program)));
}

TEST(EqualKernels, AreNotThoseThatDifferInAConstantOrASchedule) {
  std::string source = layers({5, "%w"});
  auto count = [](const std::string &text, const std::string &schedule) {
    return countKernels(
        compileFor(Program::parse(text), "sm_80", {.schedule = schedule}));
  };
  std::size_t usual = count(source, "group = 1");
  EXPECT_EQ(count(source, "group=1; group=1; group=2; group=1; group=1"),
            usual + 1);
  source.replace(source.find("constant 1", source.find("%x3 =")), 10,
                 "constant 2");
  EXPECT_EQ(count(source, "group = 1"), usual + 1);
}

using EqualKernelsRun = RunTest;

TEST_F(EqualKernelsRun, EachOnItsOwnOperands) {
  std::vector<std::string> weights;
  std::vector<std::int32_t> expected = {1, 2, 3, 4, 5, 6};
  for (int layer = 0; layer < 12; ++layer) {
    bool swaps = layer % 3 == 1;
    weights.emplace_back(swaps ? "%u" : "%w");
    for (std::size_t row = 0; row < expected.size(); row += 2) {
      std::int32_t a = expected[row], b = expected[row + 1];
      expected[row] = (swaps ? b : a) + 1;
      expected[row + 1] = (swaps ? a : 2 * a + b) + 1;
    }
  }
  EXPECT_EQ(run<std::int32_t>(layers(weights),
                              {tensor<std::int32_t>({3, 2}, {1, 2, 3, 4, 5, 6}),
                               tensor<std::int32_t>({2, 2}, {0, 1, 1, 0}),
                               tensor<std::int32_t>({2, 2}, {1, 2, 0, 1})},
                              {3, 2}),
            expected);
}

TEST(EqualKernels, OnEqualOperandsStillGiveEachResult) {
  runtime::Variant variant = compileFor(Program::parse(R"(!t = tensor<8xf32>
      func.func @f(%a: !t) -> (!t, !t, !t) { return %a, %a, %a : !t, !t, !t })"),
                                        "host");
  EXPECT_EQ(variant.launches.size(), 3U);
  EXPECT_EQ(countKernels(variant), 1U);
}

/// `count` sines in a row, in the region of `op`, which reads `%a`.
std::string sines(const std::string &op, int count) {
  std::ostringstream text;
  text << "!t = tensor<1x1xf32>\nfunc.func @f(%a: !t) -> !t {\n%y = " << op
       << " {\n^bb0(%v0: f32):\n";
  for (int i = 0; i < count; ++i)
    text << "%v" << i + 1 << " = math.sin %v" << i << " : f32\n";
  text << "hetero.yield %v" << count << " : f32 }\nreturn %y : !t }";
  return text.str();
}

const std::string kMap = "hetero.map (%a) : !t -> !t";
const std::string kEpilogue = "hetero.gemm %a, %a : !t, !t -> !t epilogue ()";

using ManySines = RunTest;

TEST_F(ManySines, GiveTheSameValueFromSeveralKernels) {
  constexpr int kCount = 24;
  double expected = 1;
  for (int i = 0; i < kCount; ++i)
    expected = std::sin(expected);
  for (const std::string &op : {kMap, kEpilogue})
    EXPECT_THAT(run<float>(sines(op, kCount), {tensor({1, 1}, {1})}, {1, 1}),
                ElementsAre(testing::FloatNear(expected, 1e-5)));
}

TEST_F(ManySines, CountAsOneInstructionEach) {
  runtime::Variant variant =
      compileFor(Program::parse(sines(kMap, 2040)), "sm_80");
  EXPECT_GT(variant.launches.size(), 100U);
  EXPECT_THAT([] { Program::parse(sines(kMap, 2041)); },
              refuses(Code::InvalidProgram, "comes to 2049 instructions"));
}

TEST_F(ManySines, StayInOneKernelWithoutAWorkspace) {
  Program program = Program::parse(sines(kMap, 24));
  runtime::Guard guard = defaultGuard(program);
  guard.mayUseWorkspace = false;
  EXPECT_EQ(program.compile({.name = "sm_80"}, guard, {}).launches.size(), 1U);
}

auto describing(const Expr &epilogue) {
  return [=] { return Program::describe({.epilogue = epilogue}); };
}

TEST(LargeExpr, CountsASharedSubtreeOnce) {
  Expr x = Expr::acc();
  for (int level = 0; level < 400; ++level)
    x = x * x;
  EXPECT_EQ(compileFor(describing(x)(), "sm_80").images.size(), 1U);
}

Expr sumOfProducts(int first, int count) {
  if (count == 1)
    return Expr::acc() * first;
  return sumOfProducts(first, count / 2) +
         sumOfProducts(first + count / 2, count / 2);
}

TEST(LargeExpr, IsRefusedByItsLimit) {
  EXPECT_THAT(describing(sumOfProducts(2, 1 << 11)),
              refuses(Code::InvalidProgram, "instructions; the limit is 2048"));
  EXPECT_THAT(describing(sumOfProducts(2, 1 << 16)),
              refuses(Code::InvalidProgram, "more than 50000 ops"));
}

TEST(LargeExpr, WithManyInputsIsSplit) {
  Expr x = Expr::acc();
  for (int input = 0; input < 100; ++input)
    x = x + Expr::perRow(ElementType::F32);
  // Each kernel takes the sum so far and 15 more.
  EXPECT_EQ(describing(x)()
                .schedules({.name = "host"}, defaultGuard(describing(x)()))
                .size(),
            7U);
}

// A front end that is quadratic in these runs into `kMaxReadSeconds`.
TEST(LongSum, OfDifferentConstantsIsRead) {
  constexpr int kTerms = 5000;
  std::ostringstream text;
  text << "!t = tensor<16x16xf32>\nfunc.func @f(%v0: !t) -> !t {\n";
  for (int i = 0; i < kTerms; ++i)
    text << "%c" << i << " = arith.constant dense<" << i << ".0> : !t\n"
         << "%m" << i << " = arith.mulf %v0, %c" << i << " : !t\n"
         << "%v" << i + 1 << " = arith.addf %v" << i << ", %m" << i
         << " : !t\n";
  text << "return %v" << kTerms << " : !t }";
  EXPECT_EQ(Program::parse(text.str()).signature().outputs.size(), 1U);
}

TEST(LongChain, OfScalarsIsCopiedIntoAKernel) {
  constexpr int kOps = 20000;
  std::ostringstream text;
  text << "func.func @f(%v0: i32) -> tensor<4xi32> {\n";
  for (int i = 0; i < kOps; ++i)
    text << "%v" << i + 1 << " = arith.addi %v" << i << ", %v0 : i32\n";
  text << "%y = tensor.splat %v" << kOps << " : tensor<4xi32>\n"
       << "return %y : tensor<4xi32> }";
  Program program = Program::parse(text.str());
  EXPECT_THAT(program.print(compiler::Stage::Gpu, {.name = "sm_80"},
                            defaultGuard(program)),
              testing::HasSubstr("tile.launch"));
}

TEST(LargeSource, IsRefusedBeforeItIsRead) {
  EXPECT_THAT([] { return Program::parse(std::string((256 << 20) + 1, '(')); },
              refuses(Code::InvalidProgram, "the limit is 268435456"));
}

TEST(LargeSizes, WhoseBytesOverflowAreRefused) {
  constexpr std::int64_t kSize = std::int64_t{1} << 30;
  EXPECT_THAT(
      [] { return Program::describe({.m = kSize, .n = kSize, .k = 1}); },
      refuses(Code::InvalidProgram, "limit of 2^56 bytes"));
}

using LargeSizesRun = RunTest;

TEST_F(LargeSizesRun, OfATemporaryAreRefusedAtLaunch) {
  // Nothing is large but the first product, which has 2^62 bytes. No grid
  // could cover them, and that is found first.
  constexpr std::int64_t kSize = std::int64_t{1} << 30;
  Kernel kernel = jit(device, R"(!t = tensor<?x?xf32>
      func.func @f(%a: !t, %b: !t) -> !t {
        %outer = hetero.gemm %a, %b : !t, !t -> !t
        %y = hetero.gemm %outer, %a : !t, !t -> !t
        %z = hetero.gemm %b, %y : !t, !t -> !t
        return %z : !t
      })");
  std::vector<float> one = {1}, result = {0};
  Tensor a(one, {kSize, 1}, {0, 1}), b(one, {1, kSize}, {1, 0});
  EXPECT_THAT([&] { queue.launch(kernel, {a, b}, {Tensor(result, {1, 1})}); },
              refuses(Code::Unsupported, "has more blocks than"));
  EXPECT_EQ(result.front(), 0);
}

} // namespace
} // namespace hetero::test
