// Names the binary files that users give by mistake in place of a program.

#ifndef HETERO_CODEGEN_JIT_BINARYFILES_H
#define HETERO_CODEGEN_JIT_BINARYFILES_H

#include "llvm/ADT/StringRef.h"

#include <optional>
#include <string>

namespace hetero::codegen {

/// An error message that says what the file `name` is, if `bytes` are not text.
/// They must not be MLIR bytecode.
std::optional<std::string> explainBinaryFile(llvm::StringRef bytes,
                                             llvm::StringRef name);

} // namespace hetero::codegen

#endif // HETERO_CODEGEN_JIT_BINARYFILES_H
