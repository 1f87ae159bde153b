// Names the binary files that users give by mistake in place of a program.

#ifndef HETERO_COMPILER_SOURCE_BINARYFILES_H
#define HETERO_COMPILER_SOURCE_BINARYFILES_H

#include "llvm/ADT/StringRef.h"

#include <optional>
#include <string>

namespace hetero::compiler {

/// An error message that says what the file `name` is, if `bytes` are not text.
/// They must not be MLIR bytecode.
std::optional<std::string> explainBinaryFile(llvm::StringRef bytes,
                                             llvm::StringRef name);

} // namespace hetero::compiler

#endif // HETERO_COMPILER_SOURCE_BINARYFILES_H
