// The command, in processes that race, meet a full disk or are killed.

#include "test/compiler/cache/Scratch.h"
#include "test/compiler/jit/JitTest.h"
#include "tools/hetero/Commands.h"

#include <csignal>
#include <future>

#include <sys/wait.h>

namespace hetero::test {
namespace {

using namespace std::chrono_literals;
using testing::AllOf;
using testing::EndsWith;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

const std::string kProblem = " --gemm 8x8x8 --device host";
const std::string kRun = "hetero run --check" + kProblem;
const std::string kTune = "hetero tune --seconds 0" + kProblem;
const std::string kFull = "LD_PRELOAD='" HETERO_FAULTY_DISK "' ";
const std::string kKilled = "FAULTY_DISK=kill " + kFull;

/// What a command printed on both streams, then how it ended.
std::string outputOf(const std::string &command) {
  // NOLINTNEXTLINE(bugprone-command-processor): the tests write the commands.
  std::FILE *pipe = popen(("exec 2>&1; exec env " + command).c_str(), "r");
  std::string text;
  for (int c = std::fgetc(pipe); c != EOF; c = std::fgetc(pipe))
    text += static_cast<char>(c);
  int status = pclose(pipe);
  if (WIFSIGNALED(status))
    return text + strsignal(WTERMSIG(status));
  return text + "exit " + std::to_string(WEXITSTATUS(status));
}

auto succeedsQuietly() {
  return AllOf(EndsWith("exit 0"), Not(HasSubstr("warning")));
}

class Command : public ScratchTest {
protected:
  /// Does in this process what `kRun` does, and counts its compilations.
  static std::int64_t compilationsOfRun() {
    std::int64_t before = compiler::variantCounts().compiled;
    testing::internal::CaptureStdout();
    tool::runCommand({.gemm = "8x8x8", .device = "host", .check = true});
    EXPECT_THAT(testing::internal::GetCapturedStdout(),
                HasSubstr("check passed"));
    return compiler::variantCounts().compiled - before;
  }

  /// Tunes, and gives the record's path.
  [[nodiscard]] fs::path tune() const {
    EXPECT_THAT(outputOf(kTune), succeedsQuietly());
    fs::path device = fs::directory_iterator(folder + "/tuning")->path();
    return device / namesIn(device).at(0);
  }

  std::string kernels = folder + "/kernels";
};

TEST_F(Command, CompilesNothingOnceAnotherProcessHas) {
  EXPECT_THAT(outputOf(kRun), succeedsQuietly());
  EXPECT_EQ(compilationsOfRun(), 0);
  EXPECT_THAT(outputOf("hetero cache --clear"), HasSubstr("removed 1 kernel,"));
  EXPECT_EQ(compilationsOfRun(), 1);
}

TEST_F(Command, SucceedsInSixteenProcessesOnOneColdCache) {
  // The second time, half of them tune, so that a record is written and read.
  for (const std::string &other : {kRun, kTune}) {
    fs::remove_all(folder);
    std::vector<std::future<std::string>> outputs;
    outputs.reserve(16);
    for (int i = 0; i < 16; ++i)
      outputs.push_back(
          std::async(std::launch::async, outputOf, i % 2 ? other : kRun));
    for (std::future<std::string> &output : outputs)
      EXPECT_THAT(output.get(), succeedsQuietly());
    EXPECT_THAT(namesIn(kernels), testing::Each(EndsWith(".kernel")));
    if (other == kRun)
      EXPECT_EQ(compilationsOfRun(), 0);
  }
}

TEST_F(Command, WarnsAndIsRightWhenTheCachesDiskIsFull) {
  EXPECT_THAT(outputOf(kFull + kRun),
              AllOf(HasSubstr("warning: cannot keep a kernel in " + kernels +
                              ": No space left"),
                    HasSubstr("check passed"), EndsWith("exit 0")));
  EXPECT_THAT(namesIn(kernels), IsEmpty());
}

TEST_F(Command, LeavesOnlyADraftWhenKilledWritingAnEntry) {
  EXPECT_THAT(outputOf(kKilled + kRun), EndsWith("Killed"));
  ASSERT_THAT(namesIn(kernels), ElementsAre(EndsWith(".part")));
  setAge(kernels + "/" + namesIn(kernels).front(), 1h);
  EXPECT_EQ(compilationsOfRun(), 1);
  EXPECT_THAT(namesIn(kernels), ElementsAre(EndsWith(".kernel")));
}

TEST_F(Command, LosesNoRecordToAFullDiskAKillOrClearing) {
  fs::path record = tune(), device = record.parent_path();
  std::string before = readFile(record);
  EXPECT_THAT(outputOf(kFull + kTune),
              AllOf(HasSubstr("No space left"), EndsWith("exit 1")));
  EXPECT_THAT(outputOf(kKilled + kTune), EndsWith("Killed"));
  EXPECT_THAT(outputOf("hetero cache --clear"), succeedsQuietly());
  EXPECT_EQ(readFile(record), before);
  EXPECT_THAT(outputOf(kRun), succeedsQuietly());

  ASSERT_THAT(namesIn(device),
              ElementsAre(record.filename(), EndsWith(".part")));
  setAge(device / namesIn(device).back(), 1h);
  EXPECT_EQ(tune(), record);
  EXPECT_THAT(namesIn(device), ElementsAre(record.filename()));
}

TEST_F(Command, FailsIfItsHelpCannotBeWritten) {
  for (std::string flags : {"--help", "--version", "run --help"})
    EXPECT_EQ(outputOf("hetero " + flags + " >/dev/full"),
              "hetero: cannot write to standard output\nexit 1");
}

TEST_F(Command, LeavesAnOutputAloneWhenItFails) {
  setenv("HETERO_CACHE_SIZE", "0", 1);
  std::string path = folder + "/output";
  std::ofstream(path) << "before";
  for (const std::string &command :
       {kRun + " --output " + path,
        "hetero compile --gemm 8x8x8 --target sm_80 -o " + path,
        "hetero explore --gemm 8x8x8 --target spirv-gpu --seconds 0 -o " +
            path}) {
    EXPECT_THAT(
        outputOf(kFull + command),
        EndsWith("cannot write " + path + ": No space left on device\nexit 1"));
    EXPECT_THAT(namesIn(folder), ElementsAre("output"));
  }
  for (const char *failing : {" >/dev/full", " >&-"})
    EXPECT_THAT(outputOf(kRun + " --output " + path + failing),
                EndsWith("cannot write to standard output\nexit 1"));
  EXPECT_THAT(outputOf(kKilled + kRun + " --output " + path),
              EndsWith("Killed"));
  EXPECT_EQ(readFile(path), "before");
}

} // namespace
} // namespace hetero::test
