// Tuning records, and the call that makes them, on the host device.

#include "codegen/tune/Records.h"
#include "codegen/measure/Arguments.h"
#include "runtime/Internal.h"
#include "test/jit/JitTest.h"

#include <csignal>
#include <filesystem>

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

namespace hetero::test {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;
using testing::IsEmpty;
using tuning::Record;

/// No heuristic would choose it, and it shows in the number of launches.
const std::string kSplit = "tile = [4, 4, 1], workers = [1, 1], split_k = 2";

class Records : public testing::Test {
protected:
  void SetUp() override {
    ASSERT_TRUE(mkdtemp(folder.data()));
    setenv("HETERO_CACHE_DIR", folder.c_str(), 1);
  }
  void TearDown() override { fs::remove_all(folder); }

  Record recordFor(const Tensor &left) {
    runtime::Guard guard =
        measure::guardOf(device, program.signature(), {left, b}, {c});
    return {program, device, guard};
  }

  /// Whether the JIT's kernel for these arguments has `kSplit`.
  bool jitSplits(const Tensor &left, const Tensor &result) {
    Kernel kernel = jit(device, Gemm{}, options);
    return runtime::variantFor(kernel, {left, b}, {result}).launches.size() > 1;
  }

  void edit(const std::string &from, const std::string &to) const {
    std::string text = readFile(record.path());
    ASSERT_THAT(text, HasSubstr(from));
    std::ofstream(record.path())
        << text.replace(text.rfind(from), from.size(), to);
  }

  void expectIgnored(const std::string &why) {
    warnings.clear();
    EXPECT_EQ(record.read(options.onWarning), std::nullopt);
    EXPECT_THAT(warnings, ElementsAre(testing::AllOf(HasSubstr(record.path()),
                                                     HasSubstr(why))));
  }

  [[nodiscard]] std::ptrdiff_t filesBesideRecord() const {
    fs::directory_iterator files(fs::path(record.path()).parent_path());
    return std::distance(begin(files), end(files)) - 1;
  }

  std::string folder = testing::TempDir() + "hetero-XXXXXX";
  Device device = Device::named("host");
  Program program = Program::describe({});
  Tensor a{ElementType::F32, {12, 12}}, b{ElementType::F32, {12, 8}},
      c{ElementType::F32, {12, 8}};
  Record record = recordFor(a);
  std::vector<std::string> warnings;
  JitOptions options{.onWarning = [this](const std::string &text) {
    warnings.push_back(text);
  }};
};

TEST_F(Records, ServeTheJitForTheirClassOfArgumentsOnly) {
  EXPECT_FALSE(jitSplits(a, c));
  record.write(kSplit, 1e-6, 2e-6);
  EXPECT_TRUE(jitSplits(a, c));
  EXPECT_TRUE(jitSplits(a.slice(0, 0, 9), c.slice(0, 0, 9)));
  EXPECT_FALSE(jitSplits(a.slice(0, 0, 8), c.slice(0, 0, 8)));
  EXPECT_FALSE(jitSplits(a.transposed(), c));
  options.schedule = "tile = [4, 4, 1], workers = [1, 1]";
  EXPECT_FALSE(jitSplits(a, c));
  options.schedule.clear();
  options.useTuningRecords = false;
  EXPECT_FALSE(jitSplits(a, c));
  EXPECT_THAT(warnings, IsEmpty());
}

TEST_F(Records, AreKeyedByTheProgramAndNotByItsFile) {
  std::string text = readExample("mlp.mlir");
  auto pathOf = [&](const Program &each) {
    return Record(each, device, each.defaultGuard()).path();
  };
  EXPECT_EQ(pathOf(Program::parse(text, "a.mlir")),
            pathOf(Program::parse("// Moved.\n" + text, "b.mlir")));
  EXPECT_NE(pathOf(program),
            pathOf(Program::describe({.result = ElementType::BF16})));
}

TEST_F(Records, GoToTheUsualCacheFolderByDefault) {
  unsetenv("HETERO_CACHE_DIR");
  setenv("XDG_CACHE_HOME", folder.c_str(), 1);
  EXPECT_THAT(record.path(), testing::StartsWith(folder + "/hetero/tuning/"));
}

TEST_F(Records, AreIgnoredWhenStaleIllegalOrChanged) {
  const std::array<std::array<std::string, 3>, 7> cases{{
      {R"("version": 1)", R"("version": 2)", "version 2, not 1"},
      {R"("hetero": ")", R"("hetero": "0)", "stale: its 'hetero'"},
      {R"("driver": ")", R"("driver": "old )", "stale: its 'driver'"},
      {R"("default": ")", R"("default": "swap = true, )", "its 'default'"},
      {"workers = [1, 1]", "workers = [3, 1]", "do not divide"},
      {"split_k = 2", "split_k = 3", "checksum"},
      {"{", std::string(100000, '['), "nests too deeply"},
  }};
  for (const auto &[from, to, why] : cases) {
    record.write(kSplit, 1e-6, 2e-6);
    edit(from, to);
    expectIgnored(why);
  }
  warnings.clear();
  EXPECT_FALSE(jitSplits(a, c));
  EXPECT_EQ(warnings.size(), 1);
}

TEST_F(Records, NeverGiveAnotherScheduleWhenDamaged) {
  record.write(kSplit, 1e-6, 2e-6);
  const std::string path = record.path(), whole = readFile(path);
  for (std::size_t at = 0; at + 2 < whole.size(); at += 7) {
    std::string flipped = whole;
    flipped[at] = static_cast<char>(flipped[at] ^ (1 << (at % 8)));
    std::ofstream(path) << flipped;
    EXPECT_EQ(record.read().value_or(kSplit), kSplit);
    std::ofstream(path) << whole.substr(0, at);
    EXPECT_EQ(record.read(), std::nullopt);
  }
}

TEST_F(Records, ArePrivate) {
  record.write(kSplit, 1e-6, 2e-6);
  fs::path path = record.path();
  EXPECT_EQ(fs::status(path.parent_path()).permissions(), fs::perms::owner_all);
  EXPECT_EQ(record.read(), kSplit);
  fs::permissions(path, fs::perms::group_write, fs::perm_options::add);
  expectIgnored("other users can write it");
}

TEST_F(Records, SurviveAFullDisk) {
  record.write(kSplit, 1e-6, 2e-6);
  rlimit before{};
  getrlimit(RLIMIT_FSIZE, &before);
  rlimit small{100, before.rlim_max};
  std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &small);
  EXPECT_THAT([&] { record.write("group = 2", 1, 1); },
              refuses(Code::InvalidArgument, "cannot write the tuning record"));
  setrlimit(RLIMIT_FSIZE, &before);
  EXPECT_EQ(record.read(), kSplit);
  EXPECT_EQ(filesBesideRecord(), 0);
}

TEST_F(Records, AreWholeWhileSixteenProcessesWrite) {
  auto writeAndRead = [&](int process) {
    for (int turn = 0; turn < 2; ++turn) {
      record.write(kSplit + ", group = " + std::to_string(process + 2), 1, 1);
      if (!record.read())
        return 1;
    }
    return 0;
  };
  std::vector<pid_t> children;
  for (int process = 0; process < 16; ++process)
    if (children.emplace_back(fork()) == 0)
      _exit(writeAndRead(process));
  for (pid_t child : children) {
    int status = -1;
    waitpid(child, &status, 0);
    EXPECT_EQ(status, 0);
  }
  EXPECT_EQ(filesBesideRecord(), 0);
}

class Tune : public Records {
protected:
  /// Stops after `count` schedules, however long they take.
  TuneOptions upTo(int count) {
    return {.seconds = 1000,
            .onProgress = [=](const auto &best) { return best.tried < count; },
            .jit = options};
  }
};

TEST_F(Tune, RecordsForTheCallersViewsAndLeavesThemAlone) {
  std::vector<float> ones(400, 1), result(400, 7);
  Tensor left(ones, {12, 12}, {1, 13}), out(result, {12, 8}, {17, 2});
  TuneResult tuned = tune(device, Gemm{}, {left, b}, {out}, upTo(3));
  EXPECT_EQ(tuned.tried, 3);
  EXPECT_THAT(result, testing::Each(7));
  EXPECT_THAT(warnings, IsEmpty());
  Record kept(program, device,
              measure::guardOf(device, program.signature(), {left, b}, {out}));
  EXPECT_EQ(tuned.record, kept.path());
  EXPECT_TRUE(kept.read());
}

TEST_F(Tune, WarnsAndStillAnswersIfItCannotRecord) {
  std::ofstream(folder + "/tuning") << "not a folder";
  TuneResult tuned = tune(device, Gemm{}, {a, b}, {c}, {0, {}, options});
  EXPECT_THAT(tuned.schedule, HasSubstr("tile"));
  EXPECT_THAT(tuned.record, IsEmpty());
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("cannot write the tuning")));
}

TEST_F(Tune, RefusesWhatCannotBeTuned) {
  auto with = [&](const TuneOptions &settings, const Tensor &result) {
    return [=, this] { tune(device, Gemm{}, {a, b}, {result}, settings); };
  };
  EXPECT_THAT(with({.seconds = -1}, c),
              refuses(Code::InvalidArgument, "from 0 to 86400"));
  EXPECT_THAT(with({.jit = {.pipeline = "cse"}}, c),
              refuses(Code::InvalidArgument, "pipeline"));
  EXPECT_THAT(with({.jit = {.schedule = "workers = [3, 1]"}}, c),
              refuses(Code::InvalidProgram, "do not divide"));
  EXPECT_THAT(with({}, b.transposed()),
              refuses(Code::InvalidArgument, "output 0"));
}

} // namespace
} // namespace hetero::test
