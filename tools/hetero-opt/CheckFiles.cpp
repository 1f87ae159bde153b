// Upstream keeps most of its flags' values to itself, so the command line is
// read a second time here.

#include "tools/hetero-opt/CheckFiles.h"

#include "tools/common/Destination.h"

#include "llvm/Support/CommandLine.h"
#include "llvm/Support/StringSaver.h"

namespace hetero::tool {

static constexpr std::array kFlagsThatRead = {
    "irdl-file", "load-dialect-plugin", "load-pass-plugin"};
static constexpr std::array kFlagsThatWrite = {
    "info-output-file",         "log-actions-to",
    "mlir-generate-reproducer", "mlir-pass-pipeline-crash-reproducer",
    "profile-actions-to",       "remarks-output-file"};

void checkFiles(llvm::ArrayRef<const char *> arguments,
                const std::string &input, const std::string &output) {
  std::vector<std::string> inputs = {input}, outputs = {output, "-"};
  for (llvm::StringRef argument : arguments)
    if (argument.consume_front("@"))
      inputs.push_back(argument.str());

  llvm::BumpPtrAllocator allocator;
  llvm::StringSaver saver(allocator);
  llvm::SmallVector<const char *> words(arguments);
  llvm::cl::ExpandResponseFiles(saver, llvm::cl::TokenizeGNUCommandLine, words);
  for (size_t i = 0; i < words.size(); ++i) {
    llvm::StringRef word = words[i];
    auto [flag, path] = word.ltrim('-').split('=');
    if (!word.contains('=') && i + 1 < words.size())
      path = words[i + 1];
    if (!word.starts_with("-") || path.empty())
      continue;
    if (llvm::is_contained(kFlagsThatRead, flag))
      inputs.push_back(path.str());
    if (llvm::is_contained(kFlagsThatWrite, flag))
      outputs.push_back(path.str());
  }
  checkOutputs(outputs, inputs);
}

} // namespace hetero::tool
