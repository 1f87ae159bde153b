// MLIR's parser, verifier and printer recurse without a limit, so input that
// nests deeply enough overflows the stack. That is caught where the parser does
// it, and what the parser survives is measured before anything else sees it.

#ifndef HETERO_COMPILER_SOURCE_NESTING_H
#define HETERO_COMPILER_SOURCE_NESTING_H

#include "mlir/IR/Operation.h"

#include <optional>
#include <string>

namespace hetero::compiler {

/// The error message for a program that exceeds `ir::kMaxNesting` at `place`.
std::string nestsTooDeeply(const llvm::Twine &place);

/// Has a signal handler call `report`, which must end the process, if the main
/// thread's stack overflows. It is for a process that Hetero owns.
void onStackOverflow(void (*report)());

/// An error message if regions, attributes, types or locations nest too deeply
/// in the file `name`. It also finds those that would be too long to print: a
/// few aliases that each use the one before twice stand for billions of parts.
std::optional<std::string> findDeepNesting(mlir::Operation *root,
                                           llvm::StringRef name);

} // namespace hetero::compiler

#endif // HETERO_COMPILER_SOURCE_NESTING_H
