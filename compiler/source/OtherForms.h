// Says what to write in place of ops that MLIR has retired, and of dialects
// that must be lowered before Hetero reads them.

#ifndef HETERO_COMPILER_SOURCE_OTHERFORMS_H
#define HETERO_COMPILER_SOURCE_OTHERFORMS_H

#include "llvm/ADT/StringRef.h"

#include <string>

namespace hetero::compiler {

/// Improves `error`, which came from reading the file `name`, if it is about
/// such an op. MLIR's parser stops at the first, so for a text this also lists
/// the others.
std::string explainOtherForms(llvm::StringRef error, llvm::StringRef source,
                              llvm::StringRef name);

} // namespace hetero::compiler

#endif // HETERO_COMPILER_SOURCE_OTHERFORMS_H
