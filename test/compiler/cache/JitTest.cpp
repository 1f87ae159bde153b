// The cache behind `jit`: when it serves, and that no fault gets past it.

#include "test/compiler/jit/JitTest.h"
#include "compiler/records/Records.h"
#include "explore/workload/Arguments.h"
#include "runtime/Internal.h"
#include "runtime/artifact/Format.h"
#include "test/compiler/cache/Scratch.h"

#include <thread>

namespace hetero::test {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

/// These are quick to compile.
const std::string kSmall = "tile = [2, 2, 1], workers = [1, 1]";
const std::string kFewPasses =
    "hetero-select-schedule,hetero-tile,hetero-vectorize,hetero-map-to-gpu";

class Cache : public ScratchTest {
protected:
  ~Cache() override { EXPECT_THAT(warnings, IsEmpty()); }

  void multiply(const Kernel &kernel, std::int64_t rows = 3) const {
    std::vector<float> a(rows * 4, 2), b(4 * 4, 3), c(rows * 4);
    Queue(device)
        .launch(kernel, {Tensor(a, {rows, 4}), Tensor(b, {4, 4})},
                {Tensor(c, {rows, 4})})
        .wait();
    EXPECT_THAT(c, testing::Each(24));
  }

  /// Checks the result of a new kernel, and says whether it was compiled.
  bool compiles(const Gemm &gemm = {}, std::int64_t rows = 3) {
    return countsCompilation(
        [&] { multiply(jit(device, gemm, options), rows); });
  }

  static bool countsCompilation(const std::function<void()> &body) {
    compiler::VariantCounts before = compiler::variantCounts();
    body();
    compiler::VariantCounts after = compiler::variantCounts();
    EXPECT_EQ(after.compiled + after.cached,
              before.compiled + before.cached + 1);
    return after.compiled != before.compiled;
  }

  void expectCompilesAndWarns(const std::string &why) {
    EXPECT_TRUE(compiles());
    EXPECT_THAT(std::exchange(warnings, {}), ElementsAre(HasSubstr(why)));
  }

  /// Fills the empty cache, and gives the path of its one entry.
  std::string warmUp() {
    EXPECT_TRUE(compiles());
    return kernels + "/" + namesIn(kernels).at(0);
  }

  std::string kernels = folder + "/kernels";
  Device device = Device::named("host");
  std::vector<std::string> warnings;
  JitOptions options{.schedule = kSmall,
                     .onWarning = [this](const std::string &text) {
                       warnings.push_back(text);
                     }};
};

TEST_F(Cache, ServesTheSameProgramAndOptionsOnly) {
  for (bool isCold : {true, false}) {
    options.schedule = kSmall;
    options.pipeline = "";
    EXPECT_EQ(compiles(), isCold);
    EXPECT_EQ(compiles({.m = 3, .n = 4, .k = 4}), isCold);
    EXPECT_EQ(compiles({.epilogue = relu(Expr::acc())}), isCold);
    options.schedule += ", split_k = 2";
    EXPECT_EQ(compiles(), isCold);
    options.schedule = kSmall;
    options.pipeline = kFewPasses;
    EXPECT_EQ(compiles(), isCold);
  }
  EXPECT_THAT(namesIn(kernels), SizeIs(5));
}

TEST_F(Cache, TellsProgramsApartByTheLastOfALargeConstant) {
  auto lastOf = [&](int last) {
    std::string values;
    for (int i = 0; i < 999; ++i)
      values += std::to_string(i) + ".0, ";
    std::string source =
        "func.func @f(%a: tensor<1x1xf32>) -> tensor<1x1000xf32> {\n"
        "  %b = arith.constant dense<[[" +
        values + std::to_string(last) +
        ".0]]> : tensor<1x1000xf32>\n"
        "  %c = hetero.gemm %a, %b : tensor<1x1xf32>, tensor<1x1000xf32>"
        " -> tensor<1x1000xf32>\n"
        "  return %c : tensor<1x1000xf32>\n}";
    std::vector<float> a = {2}, c(1000);
    Queue(device)
        .launch(jit(device, source, options), {Tensor(a, {1, 1})},
                {Tensor(c, {1, 1000})})
        .wait();
    return c.back();
  };
  EXPECT_TRUE(countsCompilation([&] { EXPECT_EQ(lastOf(5), 10); }));
  // The cache holds the code alone, and each program brings its own constants.
  EXPECT_FALSE(countsCompilation([&] { EXPECT_EQ(lastOf(7), 14); }));
  EXPECT_FALSE(countsCompilation([&] { EXPECT_EQ(lastOf(5), 10); }));
}

TEST_F(Cache, ServesOtherSizesOfTheSameScheduleButNotOtherLayouts) {
  EXPECT_TRUE(compiles({}, 3));
  EXPECT_FALSE(compiles({}, 100));
  Tensor a(ElementType::F32, {4, 4}), c(ElementType::F32, {4, 4});
  EXPECT_TRUE(countsCompilation(
      [&] { jit(device, Gemm{}, options).prepare({a, a.transposed()}, {c}); }));
}

TEST_F(Cache, KeepsOneMenuForAllSizes) {
  options.schedule.clear();
  EXPECT_TRUE(compiles());
  std::vector<std::string> names = namesIn(kernels);
  ASSERT_THAT(names, SizeIs(2));
  EXPECT_FALSE(compiles());
  multiply(jit(device, Gemm{}, options), 5000);
  EXPECT_THAT(namesIn(kernels), SizeIs(3));

  // The menu and the kernel change places.
  fs::rename(kernels + "/" + names[0], folder + "/aside");
  fs::rename(kernels + "/" + names[1], kernels + "/" + names[0]);
  fs::rename(folder + "/aside", kernels + "/" + names[1]);
  EXPECT_TRUE(compiles());
  EXPECT_THAT(std::exchange(warnings, {}),
              ElementsAre(HasSubstr("ignoring the cached menu"),
                          HasSubstr("ignoring the cached kernel")));
  EXPECT_FALSE(compiles());
}

TEST_F(Cache, FollowsTuningRecords) {
  options.schedule.clear();
  Gemm gemm{.m = 3, .n = 4, .k = 4};
  Program program = Program::describe(gemm);
  Tensor a(ElementType::F32, {3, 4}), b(ElementType::F32, {4, 4}),
      c(ElementType::F32, {3, 4});
  auto splits = [&] {
    Kernel kernel = jit(device, gemm, options);
    return runtime::variantFor(kernel, {a, b}, {c}).launches.size() > 1;
  };
  tuning::Record record(
      program, device,
      explore::guardOf(device, program.signature(), {a, b}, {c}));
  EXPECT_TRUE(countsCompilation([&] { EXPECT_FALSE(splits()); }));
  record.write(kSmall + ", split_k = 2", 1, 2);
  EXPECT_TRUE(countsCompilation([&] { EXPECT_TRUE(splits()); }));
  EXPECT_FALSE(countsCompilation([&] { EXPECT_TRUE(splits()); }));
  fs::remove(record.path());
  EXPECT_FALSE(countsCompilation([&] { EXPECT_FALSE(splits()); }));
}

TEST_F(Cache, GetsNoneOfTheTunersCandidates) {
  Tensor a(ElementType::F32, {4, 4}), c(ElementType::F32, {4, 4});
  EXPECT_GT(tune(device, Gemm{}, {a, a}, {c}, {0, {}, options}).tried, 0);
  EXPECT_THAT(namesIn(folder), ElementsAre("tuning"));
}

TEST_F(Cache, IsNotAskedForWhatNoKeyCovers) {
  options.pipeline = kFewPasses;
  warmUp();
  Program program = Program::describe({});
  compiler::CompileOptions same{kSmall, kFewPasses};
  same.useCache = true;
  EXPECT_FALSE(
      countsCompilation([&] { multiply(program.kernel(device, same)); }));
  compiler::CompileOptions portable = same;
  portable.processor = "x86-64";
  EXPECT_TRUE(
      countsCompilation([&] { multiply(program.kernel(device, portable)); }));
  same.plugins = {"missing.so"};
  EXPECT_THROW(multiply(program.kernel(device, same)), Error);
}

TEST_F(Cache, CanBeTurnedOff) {
  options.useCache = false;
  EXPECT_TRUE(compiles());
  EXPECT_THAT(namesIn(folder), IsEmpty());
  options.useCache = true;
  warmUp();
  setenv("HETERO_CACHE_SIZE", "0", 1);
  EXPECT_TRUE(compiles());
  setenv("HETERO_CACHE_SIZE", "much", 1);
  expectCompilesAndWarns("HETERO_CACHE_SIZE is 'much'");
}

TEST_F(Cache, HoldsTheBinaryOfAnOpenCLDriver) {
  std::vector<Device> all = Device::all();
  auto found = std::ranges::find_if(all, [](const Device &each) {
    return each.info().problem.empty() &&
           each.info().target.starts_with("spirv");
  });
  if (found == all.end() && !std::getenv("CI"))
    GTEST_SKIP() << "no OpenCL device takes SPIR-V";
  ASSERT_NE(found, all.end());
  device = *found;
  runtime::Artifact entry = runtime::decodeArtifact(readFile(warmUp()));
  EXPECT_NE(entry.variants.at(0).images.at(0).binary, "");
  EXPECT_FALSE(compiles());
}

TEST_F(Cache, IsFilledOnceBySixteenThreads) {
  Kernel kernel = jit(device, Gemm{}, options);
  EXPECT_TRUE(countsCompilation([&] {
    std::vector<std::jthread> threads;
    for (int rows = 2; rows < 18; ++rows)
      threads.emplace_back([&, rows] { multiply(kernel, rows); });
  }));
  EXPECT_THAT(namesIn(kernels), SizeIs(1));
}

TEST_F(Cache, ReplacesADamagedEntry) {
  const std::string path = warmUp(), whole = readFile(path);
  std::vector<std::string> damaged = {whole + "x",
                                      std::string(whole.size(), 0)};
  for (std::size_t at :
       {std::size_t{0}, std::size_t{9}, whole.size() / 2, whole.size() - 1}) {
    damaged.push_back(whole.substr(0, at));
    damaged.emplace_back(whole)[at] ^= 4;
  }
  for (const std::string &bytes : damaged) {
    std::ofstream(path) << bytes;
    expectCompilesAndWarns("ignoring the cached kernel " + path);
    EXPECT_FALSE(compiles());
  }
}

TEST_F(Cache, RefusesAnEntryUnderAnotherName) {
  std::string path = warmUp();
  fs::remove(path);
  EXPECT_TRUE(compiles({.epilogue = relu(Expr::acc())}));
  fs::rename(kernels + "/" + namesIn(kernels).at(0), path);
  expectCompilesAndWarns("it holds another kernel");
}

TEST_F(Cache, DoesNotWaitOnAPipe) {
  std::string path = warmUp();
  fs::remove(path);
  ASSERT_EQ(mkfifo(path.c_str(), 0600), 0);
  expectCompilesAndWarns("it is not a regular file");
}

TEST_F(Cache, LoadsNoEntryThatOthersCanWrite) {
  std::string path = warmUp();
  for (fs::perms others : {fs::perms::group_write, fs::perms::others_write}) {
    fs::permissions(path, others, fs::perm_options::add);
    expectCompilesAndWarns("other users can write it");
  }
  giveToAnotherUser(path);
  expectCompilesAndWarns("another user owns it");
  EXPECT_FALSE(compiles());
}

TEST_F(Cache, UsesNoFolderThatOthersCanWrite) {
  warmUp();
  fs::permissions(kernels, fs::perms::all | fs::perms::sticky_bit);
  expectCompilesAndWarns(kernels + ": other users can write the folder");
  fs::permissions(kernels, fs::perms::owner_all);
  giveToAnotherUser(kernels);
  expectCompilesAndWarns(kernels + ": another user owns the folder");
}

TEST_F(Cache, ServesFromAReadOnlyFolderAndWarnsOfTheRest) {
  {
    ReadOnly locked(folder);
    expectCompilesAndWarns(kernels + ": Permission denied");
  }
  warmUp();
  ReadOnly locked(kernels);
  EXPECT_FALSE(compiles());
  options.schedule += ", split_k = 2";
  expectCompilesAndWarns("cannot keep a kernel in " + kernels);
}

TEST_F(Cache, DoesNotEndAProcessWhoseFilesAreLimited) {
  bool wasCompiled = false;
  {
    FileSizeLimit limit(100);
    wasCompiled = compiles();
  }
  EXPECT_TRUE(wasCompiled);
  EXPECT_THAT(std::exchange(warnings, {}), ElementsAre(HasSubstr("too large")));
  EXPECT_THAT(namesIn(kernels), IsEmpty());
}

} // namespace
} // namespace hetero::test
