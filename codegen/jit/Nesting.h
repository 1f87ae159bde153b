// MLIR's parser, verifier and printer recurse without a limit, so input that
// nests deeply enough overflows the stack. These checks come before them.

#ifndef HETERO_CODEGEN_JIT_NESTING_H
#define HETERO_CODEGEN_JIT_NESTING_H

#include "mlir/IR/Operation.h"

#include <optional>

namespace hetero::codegen {

inline constexpr size_t kMaxNesting = 100;

/// The offset at which brackets, aliases and affine operators first nest more
/// than kMaxNesting deep.
std::optional<size_t> findDeepNesting(llvm::StringRef text);

/// Whether regions nest more than kMaxNesting deep. Bytecode has no brackets to
/// count, but its reader takes regions without recursing.
bool hasDeepRegions(mlir::Operation *root);

} // namespace hetero::codegen

#endif // HETERO_CODEGEN_JIT_NESTING_H
