// MLIR's parser, verifier and printer recurse without a limit, so input that
// nests deeply enough overflows the stack. These checks come before them.

#ifndef HETERO_CODEGEN_JIT_NESTING_H
#define HETERO_CODEGEN_JIT_NESTING_H

#include "mlir/IR/Operation.h"

#include <optional>
#include <string>

namespace hetero::codegen {

/// An error message, with its place in the file `name`, if brackets, aliases
/// and affine operators nest too deeply in `text`.
std::optional<std::string> findDeepNesting(llvm::StringRef text,
                                           llvm::StringRef name = "");

/// The same for regions, attributes, types and locations, since bytecode has no
/// brackets to count. It also finds those that would be too long to print: a
/// few aliases that each use the one before twice stand for billions of parts.
std::optional<std::string> findDeepNesting(mlir::Operation *root,
                                           llvm::StringRef name);

} // namespace hetero::codegen

#endif // HETERO_CODEGEN_JIT_NESTING_H
