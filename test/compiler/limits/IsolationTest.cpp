// Input that crashes MLIR or LLVM leaves this process as it was.

#include "test/compiler/jit/JitTest.h"

#include <csignal>
#include <future>
#include <random>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

namespace hetero::test {
namespace {

/// Upstream's builder of this op's region has no case for integers.
const std::string kCrashesTheParser = R"(!t = tensor<4xi32>
func.func @f(%a: !t) -> !t {
  %r = linalg.elementwise kind=#linalg.elementwise_kind<exp> ins(%a : !t) outs(%a : !t) -> !t
  return %r : !t
})";

bool readsGoodAndRefusesBad() {
  return Program::parse(readExample("mlp.mlir")).signature().name == "mlp" &&
         testing::Value(
             [] { return Program::parse(kCrashesTheParser, "in.mlir"); },
             refuses(Code::InvalidProgram, "in.mlir:3: error: MLIR's parser"));
}

/// Runs `test` in a copy of this process, whose settings it may change.
void expectInOwnProcess(const std::function<bool()> &test) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(_exit(test() ? 0 : 1), testing::ExitedWithCode(0), "");
}

void setLimit(int resource, rlim_t value) {
  rlimit limit = {};
  getrlimit(resource, &limit);
  limit.rlim_cur = value;
  setrlimit(resource, &limit);
}

TEST(Isolation, ACrashOfTheParserIsAnErrorWithItsLine) {
  EXPECT_TRUE(readsGoodAndRefusesBad());
}

TEST(Isolation, LeavesNoChildFileOrHandlerBehind) {
  auto lowestFreeFile = [] {
    int file = dup(STDERR_FILENO);
    close(file);
    return file;
  };
  expectInOwnProcess([&] {
    int file = lowestFreeFile();
    bool works = readsGoodAndRefusesBad();
    for (int number : {SIGSEGV, SIGABRT, SIGCHLD, SIGALRM, SIGXCPU})
      works &= std::signal(number, SIG_DFL) == SIG_DFL;
    return works && lowestFreeFile() == file &&
           waitpid(-1, nullptr, WNOHANG) == -1;
  });
}

TEST(Isolation, WorksWhateverTheHostDoesWithChildren) {
  expectInOwnProcess([] {
    std::signal(SIGCHLD, SIG_IGN);
    return readsGoodAndRefusesBad();
  });
  expectInOwnProcess([] {
    // Without SA_RESTART, so it also interrupts system calls.
    struct sigaction reap = {};
    reap.sa_handler = [](int) {
      int saved = errno;
      while (waitpid(-1, nullptr, WNOHANG) > 0) {
      }
      errno = saved;
    };
    sigaction(SIGCHLD, &reap, nullptr);
    return readsGoodAndRefusesBad();
  });
  expectInOwnProcess([] {
    pthread_atfork([] { _exit(2); }, nullptr, nullptr);
    return readsGoodAndRefusesBad();
  });
}

TEST(Isolation, WorksInADaemon) {
  expectInOwnProcess([] {
    for (int file : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
      close(file);
    clearenv();
    return chdir("/") == 0 && readsGoodAndRefusesBad();
  });
}

TEST(Isolation, WorksOnManyThreads) {
  std::array<std::future<bool>, 8> results;
  for (auto &result : results)
    result = std::async(std::launch::async, readsGoodAndRefusesBad);
  for (auto &result : results)
    EXPECT_TRUE(result.get());
}

TEST(Isolation, WithoutAHelperGivesTheSameCode) {
  expectInOwnProcess([source = readExample("mlp.mlir")] {
    auto compile = [&] {
      return compileFor(Program::parse(source), "spirv-gpu").images.at(0).bytes;
    };
    std::string isolated = compile();
    setLimit(RLIMIT_NOFILE, 0); // There can be no file for the request.
    return compile() == isolated;
  });
}

TEST(Isolation, WorksUnderALimitOnTheSizeOfFiles) {
  // They stop the request, and then the reply alone.
  for (rlim_t bytes : {0, 300})
    expectInOwnProcess([&] {
      setLimit(RLIMIT_FSIZE, bytes);
      return Program::parse("func.func @f(%a: tensor<4xf32>) -> tensor<4xf32> "
                            "{ return %a : tensor<4xf32> }")
                 .signature()
                 .name == "f";
    });
}

TEST(Isolation, EndsAJobThatTakesTooLongOrTooMuch) {
  auto refusesWith = [](const std::string &attribute, const char *text) {
    return testing::Value([&] { return Program::parse("#a = " + attribute); },
                          refuses(Code::InvalidProgram, text));
  };
  // Helpers keep a lower limit, which makes these quick.
  expectInOwnProcess([&] {
    setLimit(RLIMIT_CPU, 1);
    return refusesWith(std::string(3'000'000, '9'), "seconds");
  });
  expectInOwnProcess([&] {
    setLimit(RLIMIT_DATA, 100 << 20);
    std::string list = "dense<[";
    for (int count = 0; count < 4'000'000; ++count)
      list += "1,";
    return refusesWith(list, "needs more memory");
  });
}

/// Changes a few bytes, or copies a short piece from elsewhere.
std::string mutate(std::string source, std::mt19937 &random) {
  for (auto count = 1 + random() % 3; count > 0; --count) {
    std::size_t at = random() % source.size();
    if (random() % 4 != 0)
      source[at] = static_cast<char>(source[at] ^ (1 << random() % 8));
    else
      source.replace(at, random() % 4,
                     source.substr(random() % source.size(), 4));
  }
  return source;
}

TEST(Isolation, MutatedSourcesAreCompiledOrRefused) {
  for (const std::string &source :
       {readExample("mlp.mlir"), readFile(HETERO_MLP_BYTECODE)}) {
    std::mt19937 random(1); // NOLINT: a failure must be repeatable.
    int compiled = 0, refused = 0;
    for (int round = 0; round < 200; ++round) {
      try {
        compileFor(Program::parse(mutate(source, random), "in.mlir"), "host");
        ++compiled;
      } catch (const Error &error) {
        EXPECT_NE(error.code(), Code::Internal)
            << round << ": " << error.what();
        ++refused;
      }
    }
    EXPECT_GT(compiled, 0);
    EXPECT_GT(refused, 0);
  }
}

TEST(Isolation, EditedIrThatCrashesLlvmIsAnError) {
  Program program = Program::parse(readExample("mlp.mlir"));
  std::string ir = program.print(compiler::Stage::Gpu, {.name = "sm_75"},
                                 defaultGuard(program));
  // No check before the back end knows that this chip lacks the instruction.
  ir.insert(
      ir.find("gpu.return"),
      R"(llvm.call_intrinsic "llvm.nvvm.cp.async.bulk.commit.group"() : () -> ()
            )");
  EXPECT_THAT([&] { return compileFor(Program::parse(ir), "sm_75"); },
              refuses(Code::Unsupported, "LLVM gave up"));
}

TEST(Isolation, ABadPassOptionIsAnErrorAndPrintsNothing) {
  Program program = Program::parse(readExample("mlp.mlir"));
  testing::internal::CaptureStderr();
  EXPECT_THAT(
      [&] {
        return compileFor(program, "host",
                          {.pipeline = "canonicalize{max-iterations=many}"});
      },
      refuses(Code::InvalidArgument, "max-iterations=many"));
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
}

} // namespace
} // namespace hetero::test
