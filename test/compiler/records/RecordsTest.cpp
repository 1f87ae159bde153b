// Tuning records, and the call that makes them, on the host device.

#include "compiler/records/Records.h"
#include "compiler/records/RecordFormat.h"
#include "explore/workload/Arguments.h"
#include "runtime/Internal.h"
#include "test/compiler/cache/Scratch.h"
#include "test/compiler/jit/JitTest.h"

#include <sys/wait.h>

namespace hetero::test {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;
using tuning::Record;
using tuning::RecordFields;

/// No heuristic would choose it, and it shows in the number of launches.
const std::string kSplit = "tile = [4, 4, 1], workers = [1, 1], split_k = 2";

class Records : public ScratchTest {
protected:
  Record recordFor(const Tensor &left) {
    runtime::Guard guard =
        explore::guardOf(device, program.signature(), {left, b}, {c});
    return {program, device, guard};
  }

  /// Whether the JIT's kernel for these arguments has `kSplit`.
  bool jitSplits(const Tensor &left, const Tensor &result) {
    Kernel kernel = jit(device, Gemm{}, options);
    return runtime::variantFor(kernel, {left, b}, {result}).launches.size() > 1;
  }

  /// Writes a record of `kSplit`, as if one of its fields had been otherwise.
  void writeWith(std::string RecordFields::*field, const std::string &value) {
    record.write(kSplit, 1e-6, 2e-6);
    RecordFields fields = tuning::parseRecord(readFile(record.path()));
    fields.*field = value;
    std::ofstream(record.path()) << tuning::printRecord(fields);
  }

  void expectIgnored(const std::string &why) {
    warnings.clear();
    EXPECT_EQ(record.read(options.onWarning), std::nullopt);
    EXPECT_THAT(warnings, ElementsAre(testing::AllOf(HasSubstr(record.path()),
                                                     HasSubstr(why))));
  }

  [[nodiscard]] std::size_t filesBesideRecord() const {
    return namesIn(fs::path(record.path()).parent_path()).size() - 1;
  }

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
    return Record(each, device, defaultGuard(each)).path();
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

TEST_F(Records, AreIgnoredWhenStaleOrIllegal) {
  for (auto [field, key] : {std::pair(&RecordFields::device, "'device'"),
                            {&RecordFields::driver, "'driver'"},
                            {&RecordFields::program, "'program'"},
                            {&RecordFields::arguments, "'arguments'"},
                            {&RecordFields::defaultSchedule, "'default'"}}) {
    writeWith(field, "other");
    expectIgnored(std::string("stale: its ") + key + " was 'other'");
  }
  writeWith(&RecordFields::schedule, "tile = [4, 4, 1], workers = [3, 1]");
  expectIgnored("do not divide");
}

TEST_F(Records, OutliveTheirRelease) {
  writeWith(&RecordFields::hetero, "0.0.1");
  EXPECT_TRUE(jitSplits(a, c));
}

TEST_F(Records, AreNotObeyedWithABitFlipped) {
  record.write(kSplit, 1e-6, 2e-6);
  std::string text = readFile(record.path());
  text[text.rfind("split_k = 2") + 10] ^= 1;
  std::ofstream(record.path()) << text;
  EXPECT_FALSE(jitSplits(a, c));
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("does not match its checksum")));
  EXPECT_EQ(readFile(record.path()), text);
}

TEST_F(Records, ArePrivateWhateverTheUmask) {
  umask(0);
  record.write(kSplit, 1e-6, 2e-6);
  fs::path path = record.path();
  EXPECT_EQ(fs::status(path.parent_path()).permissions(), fs::perms::owner_all);
  EXPECT_EQ(fs::status(path).permissions(),
            fs::perms::owner_read | fs::perms::owner_write);
  EXPECT_EQ(record.read(), kSplit);
  fs::permissions(path, fs::perms::group_write, fs::perm_options::add);
  expectIgnored("other users can write it");
  giveToAnotherUser(path);
  expectIgnored("another user owns it");
  fs::permissions(path.parent_path(), fs::perms::all);
  expectIgnored("other users can write the folder");
}

TEST_F(Records, StayWhenNoneCanBeWritten) {
  record.write(kSplit, 1e-6, 2e-6);
  auto writeAnother = [&] { record.write("group = 2", 1, 1); };
  {
    FileSizeLimit limit(100);
    EXPECT_THAT(writeAnother, refuses(Code::InvalidArgument, "too large"));
  }
  ReadOnly locked(fs::path(record.path()).parent_path());
  EXPECT_THAT(writeAnother,
              refuses(Code::InvalidArgument, "cannot write the tuning record"));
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
              explore::guardOf(device, program.signature(), {left, b}, {out}));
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
  EXPECT_THAT(
      with({.jit = {.schedule = "tile = [16, 16, 1], workers = [3, 1]"}}, c),
      refuses(Code::InvalidProgram, "do not divide"));
  EXPECT_THAT(with({}, b.transposed()),
              refuses(Code::InvalidArgument, "output 0"));
}

TEST(RecordRanges, PartitionTheSizes) {
  auto rangeOf = [](std::int64_t size) {
    return tuning::widen({0, 0, size, size});
  };
  std::vector<std::int64_t> ends;
  for (std::int64_t size = 0; size <= runtime::kMaxSize;
       size = ends.back() + 1) {
    runtime::SizeRange range = rangeOf(size);
    ASSERT_EQ(range.min, size);
    ASSERT_EQ(rangeOf(range.max), range);
    ends.push_back(range.max);
  }
  EXPECT_THAT(ends, testing::IsSupersetOf({8, 16, 16384, 32768, 131072}));
  EXPECT_THAT(ends, testing::Not(testing::Contains(65536)));
}

} // namespace
} // namespace hetero::test
