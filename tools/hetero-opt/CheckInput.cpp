#include "tools/hetero-opt/CheckInput.h"

#include "compiler/source/BinaryFiles.h"
#include "compiler/source/Nesting.h"
#include "dialects/hetero/Limits.h"

#include "mlir/Bytecode/BytecodeReader.h"
#include "llvm/Support/raw_ostream.h"

#include <unistd.h>

using llvm::StringRef;
using llvm::Twine;

namespace hetero::opt {

/// The offset of the first bracket that opens too deep, or else `npos`.
static size_t findDeepBracket(StringRef text) {
  int64_t depth = 0;
  bool isInString = false;
  for (size_t at = 0; at < text.size(); ++at) {
    char c = text[at];
    if (c == '"')
      isInString = !isInString;
    else if (isInString)
      at += c == '\\' ? 1 : 0;
    else if (text.substr(at).starts_with("//"))
      at = std::min(text.find_first_of("\r\n", at), text.size());
    else if (StringRef(")]}").contains(c))
      --depth;
    else if (StringRef("([{").contains(c) && ++depth > ir::kMaxNesting)
      return at;
  }
  return StringRef::npos;
}

std::optional<std::string> checkInput(llvm::MemoryBufferRef input) {
  StringRef text = input.getBuffer(), name = input.getBufferIdentifier();
  static std::string overflow;
  overflow = compiler::nestsTooDeeply(name) + "\n";
  compiler::onStackOverflow([] {
    llvm::errs() << overflow;
    _exit(1);
  });
  if (mlir::isBytecode(input))
    return std::nullopt;
  if (std::optional<std::string> error =
          compiler::explainBinaryFile(text, name))
    return error;
  size_t offset = findDeepBracket(text);
  if (offset == StringRef::npos)
    return std::nullopt;
  StringRef before = text.take_front(offset);
  return compiler::nestsTooDeeply(name + ":" + Twine(before.count('\n') + 1) +
                                  ":" + Twine(offset - before.rfind('\n')));
}

} // namespace hetero::opt
