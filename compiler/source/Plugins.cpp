#include "compiler/source/Plugins.h"

#include "compiler/source/Source.h"

#include "llvm/Support/FileUtilities.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Program.h"

using namespace mlir;

namespace hetero::compiler {
namespace {

class TemporaryFile {
public:
  explicit TemporaryFile(StringRef contents = "") {
    int descriptor = -1;
    std::error_code error =
        llvm::sys::fs::createTemporaryFile("hetero", "", descriptor, path);
    if (!error) {
      remover.setFile(path);
      llvm::raw_fd_ostream stream(descriptor, /*shouldClose=*/true);
      stream << contents;
      stream.close();
      error = stream.error();
      stream.clear_error();
    }
    if (error)
      throw Error(Error::Code::Unsupported,
                  "cannot write a temporary file: " + error.message());
  }

  StringRef name() const { return path; }
  std::string read() const {
    auto buffer = llvm::MemoryBuffer::getFile(path);
    return buffer ? (*buffer)->getBuffer().str() : "";
  }

private:
  SmallString<128> path;
  llvm::FileRemover remover;
};

std::string findHeteroOpt() {
  std::string self = llvm::sys::fs::getMainExecutable(nullptr, nullptr);
  auto found = llvm::sys::findProgramByName("hetero-opt",
                                            llvm::sys::path::parent_path(self));
  if (!found)
    found = llvm::sys::findProgramByName("hetero-opt");
  if (!found)
    throw Error(Error::Code::Unsupported,
                "pass plugins need hetero-opt, which is neither beside this "
                "program nor on PATH");
  return *found;
}

/// Flags, unlike `--pass-pipeline`, let each pass find its own nesting.
std::string flagOf(StringRef step) {
  auto [name, options] = step.split('{');
  options.consume_back("}");
  return ("--" + name.trim() + (options.empty() ? "" : "=") + options).str();
}

} // namespace

void runWithPlugins(Session &session, OwningModule &module,
                    ArrayRef<std::string> steps, ArrayRef<std::string> plugins,
                    const std::function<void(const std::string &)> &warn) {
  TemporaryFile input(toBytecode(session, *module)), output, messages;
  std::vector<std::string> arguments = {findHeteroOpt(), "--emit-bytecode",
                                        "-o", output.name().str(),
                                        "--mlir-print-op-on-diagnostic=false"};
  // The loader would not look for a bare name in the current folder.
  for (const std::string &plugin : plugins)
    arguments.push_back(std::string("--load-pass-plugin=") +
                        (StringRef(plugin).contains('/') ? "" : "./") + plugin);
  llvm::transform(steps, std::back_inserter(arguments), flagOf);

  std::string problem;
  if (llvm::sys::ExecuteAndWait(
          arguments.front(), llvm::to_vector_of<StringRef>(arguments), {},
          {input.name(), messages.name(), messages.name()},
          /*SecondsToWait=*/0, /*MemoryLimit=*/0, &problem) != 0)
    throw Error(Error::Code::InvalidProgram, ("hetero-opt failed: " + problem +
                                              (problem.empty() ? "" : "\n") +
                                              StringRef(messages.read()).trim())
                                                 .str());
  if (std::string printed = messages.read(); warn && !printed.empty())
    warn(("the passes in hetero-opt printed this:\n" +
          StringRef(printed).rtrim())
             .str());
  module = readBack(session, output.read());
}

} // namespace hetero::compiler
