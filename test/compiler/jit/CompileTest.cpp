// Compiling for a named target, which needs no device.

#include "test/compiler/jit/JitTest.h"

#include <future>

namespace hetero::test {
namespace {

using compiler::CompileOptions;
using enum ElementType;
using testing::HasSubstr;

Program fusedGemm(ElementType type) {
  return Program::describe(
      {.a = type,
       .b = type,
       .result = type,
       .epilogue = relu(Expr::acc() + Expr::perColumn(type))});
}

auto compiling(const std::string &target, const CompileOptions &options) {
  return [=] { return compileFor(fusedGemm(BF16), target, options); };
}

std::string imageOf(const runtime::Variant &variant) {
  return variant.images.at(0).bytes;
}

/// `mark` shows that the kernel is of the intended kind.
void expectSameAfterReparsing(const Program &program, const std::string &target,
                              const std::string &mark) {
  SCOPED_TRACE(target);
  runtime::Variant direct = compileFor(program, target);
  runtime::Variant reparsed =
      compileFor(Program::parse(lowerPassByPass(program, target)), target);
  EXPECT_NE(imageOf(direct).find(mark), std::string::npos) << mark;
  EXPECT_TRUE(imageOf(direct) == imageOf(reparsed));
  ASSERT_EQ(direct.launches.size(), reparsed.launches.size());
  for (std::size_t index = 0; index < direct.launches.size(); ++index) {
    auto summary = [](const runtime::Launch &launch) {
      return std::tuple(launch.kernel, launch.threads, launch.cluster,
                        launch.sharedBytes, launch.grid.resident,
                        launch.arguments.size());
    };
    EXPECT_EQ(summary(direct.launches[index]),
              summary(reparsed.launches[index]));
  }
}

TEST(Reparsing, GivesTheSameSimtKernel) {
  expectSameAfterReparsing(fusedGemm(F32), "sm_75", "fma.rn.f32");
  expectSameAfterReparsing(Program::parse(readExample("mlp.mlir")), "spirv-gpu",
                           "mlp");
}

TEST(Reparsing, GivesTheSameMmaSyncKernel) {
  expectSameAfterReparsing(fusedGemm(F16), "sm_80", "mma.sync");
}

TEST(Reparsing, GivesTheSameHopperKernel) {
  expectSameAfterReparsing(fusedGemm(BF16), "sm_90a", "wgmma.mma_async");
}

TEST(Compile, GivesTheExamplesTheirNumberOfKernels) {
  for (auto [name, kernels] :
       {std::pair("mlp.mlir", 2), {"three_maps.mlir", 1}}) {
    Program program = Program::parse(readExample(name));
    runtime::Guard guard = defaultGuard(program);
    guard.mayUseWorkspace = false;
    EXPECT_EQ(program.compile({.name = "spirv-gpu"}, guard).launches.size(),
              kernels);
  }
}

TEST(Compile, GivesTheSameImageOnEveryThread) {
  Program program = fusedGemm(F32);
  auto compile = [&] {
    return imageOf(compileFor(program, "sm_80", {.schedule = "vector = 1"}));
  };
  std::array<std::future<std::string>, 4> images;
  for (auto &image : images)
    image = std::async(std::launch::async, compile);
  std::string expected = compile();
  for (auto &image : images)
    EXPECT_TRUE(image.get() == expected);
}

TEST(Schedule, ThatWasChosenCanBeGivenBack) {
  Program program = fusedGemm(BF16);
  std::vector<std::string> chosen =
      program.schedules({.name = "sm_80"}, defaultGuard(program));
  ASSERT_EQ(chosen.size(), 1);
  std::string usual = imageOf(compileFor(program, "sm_80"));
  EXPECT_TRUE(imageOf(compiling("sm_80", {.schedule = chosen[0]})()) == usual);
  EXPECT_FALSE(imageOf(compiling(
                   "sm_80", {.schedule = "#hetero.schedule<>"})()) == usual);
}

TEST(Schedule, ThatCannotBeMetIsRefused) {
  testing::internal::CaptureStderr();
  EXPECT_THAT(compiling("sm_80", {.schedule = "tiles = [8, 8, 8]"}),
              refuses(Code::InvalidProgram, "unknown field 'tiles'"));
  EXPECT_THAT(compiling("sm_80", {.schedule = "stages = 2> more"}),
              refuses(Code::InvalidProgram, "in the schedule"));
  EXPECT_THAT(compiling("sm_80", {.schedule = "instruction = wgmma"}),
              refuses(Code::InvalidProgram, "wgmma"));
  EXPECT_THAT(
      compiling("sm_80", {.schedule = "tile = [64, 64, 512], stages = 2, "
                                      "promote = true"}),
      refuses(Code::InvalidProgram, "shared memory"));
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
}

TEST(Pipeline, MayBeFlatOrNested) {
  auto image = [](const std::string &pipeline) {
    return imageOf(
        compiling("sm_80", {.schedule = "vector = 1", .pipeline = pipeline})());
  };
  std::string usual = image("");
  EXPECT_TRUE(image("hetero-select-schedule{target=sm_80}, hetero-tile,\n"
                    "hetero-vectorize, hetero-map-to-gpu") == usual);
  EXPECT_TRUE(image("builtin.module(hetero-select-schedule,func.func("
                    "hetero-tile,hetero-vectorize),hetero-map-to-gpu)") ==
              usual);
}

TEST(Pipeline, ThatCannotWorkIsRefused) {
  testing::internal::CaptureStderr();
  EXPECT_THAT(compiling("sm_80", {.pipeline = "hetero-tiles"}),
              refuses(Code::InvalidArgument, "hetero-tiles"));
  EXPECT_THAT(compiling("sm_80", {.pipeline = "hetero-tile{size=3}"}),
              refuses(Code::InvalidArgument, "no such option size"));
  EXPECT_THAT(compiling("sm_80", {.pipeline = "hetero-select-schedule"}),
              refuses(Code::InvalidProgram, "hetero-map-to-gpu"));
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
}

TEST(Target, ThatCannotServeIsRefused) {
  EXPECT_THAT(compiling("sm_9000x", {}),
              refuses(Code::InvalidArgument, "unknown target 'sm_9000x'"));
  Program doubles = fusedGemm(F64);
  EXPECT_THAT(
      [&] {
        return doubles.compile({.name = "spirv-gpu", .hasF64 = false},
                               defaultGuard(doubles));
      },
      refuses(Code::Unsupported, "needs f64"));
}

TEST(Guard, BecomesTheViewsOfTheFunction) {
  Program program = Program::describe({.k = 24});
  runtime::Guard guard = {
      .views = {{0, false, false}, {1, true, false}, {1, true, true}},
      .ranges = {{0, 0, 9, 16}, {1, 1, 1000, runtime::kMaxSize}},
      .mayUseWorkspace = false};
  EXPECT_THAT(program.print(compiler::Stage::Hetero, {.name = "sm_80"}, guard),
              testing::AllOf(
                  HasSubstr("<unit = 0, expect = [16, 24]>"),
                  HasSubstr("<unit = 1, aligned = true, expect = [24, 4000]>"),
                  HasSubstr("whole = true, expect = [16, 4000]>"),
                  HasSubstr("hetero.no_workspace")));
}

} // namespace
} // namespace hetero::test
