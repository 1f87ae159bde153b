// `hetero-cc` and `hetero-c++`.
//
// The user's compiler first runs the command as it is, so the messages, the
// exit status and the dependency files are exactly its own. If a source then
// turns out to have a nest that a kernel can replace, the command runs again,
// quietly, on the rewritten text.

#include "tools/hetero-cc/Rewrite.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/CrashRecoveryContext.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Program.h"
#include "llvm/Support/raw_ostream.h"

#include <cstdlib>
#include <filesystem>
#include <fstream>

using namespace llvm;
using namespace hetero::cc;

namespace {

/// Set for the user's compiler, in case that leads back here.
constexpr const char *kNestedVariable = "HETERO_CC_IS_RUNNING";

std::string readFile(const std::string &path) {
  auto buffer = MemoryBuffer::getFile(path);
  if (!buffer)
    throw std::system_error(buffer.getError(), "cannot read " + path);
  return (*buffer)->getBuffer().str();
}

class Driver {
public:
  Driver(const char *self, const CommandWords &arguments)
      : command(arguments, sys::path::filename(self).contains("++")),
        folder(sys::path::parent_path(sys::fs::getMainExecutable(
            self, reinterpret_cast<void *>(&readFile)))) {
    const char *variable = command.isCxx ? "HETERO_CXX" : "HETERO_CC";
    const char *name = std::getenv(variable);
    if (!name || *name == '\0')
      name = command.isCxx ? "c++" : "cc";
    ErrorOr<std::string> found = sys::findProgramByName(name);
    if (!found || std::getenv(kNestedVariable))
      throw std::runtime_error(
          "'" + std::string(name) +
          (found ? "' leads back to this program" : "' was not found") +
          "; set " + variable + " to your compiler");
    compiler = *found;
    setenv(kNestedVariable, "1", /*replace=*/1);
  }

  int run() {
    int status = compile(command.original);
    if (status != 0 || command.sources.empty())
      return status;
    SmallString<128> scratch;
    if (std::error_code error =
            sys::fs::createUniqueDirectory("hetero-cc", scratch))
      throw std::system_error(error, "cannot make a temporary folder");
    scope_exit cleanUp([&] {
      std::error_code ignored;
      std::filesystem::remove_all(scratch.c_str(), ignored);
    });

    for (const CommandLine::Source &source : command.sources)
      prepare(source, (scratch + "/" + Twine(source.position)).str());
    std::string log = (scratch + "/log").str();
    if (!replacements.empty() &&
        compile(command.recompile(replacements), log) != 0) {
      withdraw(readFile(log));
      status = compile(command.original, log);
      if (status != 0)
        errs() << readFile(log);
    }
    report();
    return status;
  }

private:
  /// With a `log`, the compiler prints to that file.
  int compile(const CommandWords &arguments,
              const std::string &log = {}) const {
    std::vector<StringRef> words = {compiler};
    words.insert(words.end(), arguments.begin(), arguments.end());
    std::vector<std::optional<StringRef>> redirects;
    if (!log.empty())
      redirects = {std::nullopt, log, log};
    std::string failure;
    int status =
        sys::ExecuteAndWait(compiler, words, {}, redirects, 0, 0, &failure);
    if (status < 0)
      throw std::runtime_error(compiler + ": " + failure);
    return status;
  }

  void prepare(const CommandLine::Source &source, const std::string &scratch) {
    std::filesystem::create_directory(scratch);
    // The compiler names its outputs after its input.
    std::string path =
        scratch + "/" + sys::path::stem(source.path).str() + ".i";
    if (compile(command.preprocess(source, path), scratch + "/log") != 0) {
      verdicts.push_back({source.path + ":1", false,
                          "the compiler cannot preprocess the file alone"});
      return;
    }
    std::filesystem::path library =
        std::filesystem::path(folder) / HETERO_LOOPS_LIBRARY;
    if (!std::filesystem::exists(library))
      library = std::filesystem::path(folder) / HETERO_INSTALLED_LOOPS_LIBRARY;
    // The user's build has already succeeded, and a fault here must not undo
    // it.
    Rewritten rewritten;
    std::string failure = "Hetero or Clang has crashed on the file";
    CrashRecoveryContext::Enable();
    CrashRecoveryContext().RunSafely([&] {
      try {
        rewritten =
            rewrite(readFile(path), command, library.lexically_normal());
        failure.clear();
      } catch (const std::exception &error) {
        failure = error.what();
      }
    });
    CrashRecoveryContext::Disable();
    if (!failure.empty())
      verdicts.push_back({source.path + ":1", false, failure});
    append_range(verdicts, rewritten.verdicts);
    if (rewritten.text.empty())
      return;
    if (!(std::ofstream(path) << rewritten.text << std::flush))
      throw std::runtime_error("cannot write " + path);
    replacements[source.position] = {path, rewritten.isCxx};
  }

  void withdraw(StringRef log) {
    StringRef error = log.split("error: ").second.split('\n').first;
    for (NestOutcome &verdict : verdicts)
      if (std::exchange(verdict.isOffloaded, false))
        verdict.detail = "the compiler refuses the call: " + error.str();
  }

  void report() const {
    for (const NestOutcome &verdict : verdicts) {
      if (command.wantsReport)
        errs() << verdict.place
               << (verdict.isOffloaded ? ": offloaded: " : ": kept: ")
               << verdict.detail << "\n";
      if (command.wantsMlir)
        (outs() << verdict.mlir).flush();
    }
  }

  CommandLine command;
  std::string folder, compiler;
  std::map<std::size_t, CommandLine::Replacement> replacements;
  std::vector<NestOutcome> verdicts;
};

} // namespace

int main(int argc, char **argv) {
  try {
    return Driver(argv[0], {argv + 1, argv + argc}).run();
  } catch (const std::exception &error) {
    errs() << sys::path::filename(argv[0]) << ": error: " << error.what()
           << "\n";
    return 1;
  }
}
