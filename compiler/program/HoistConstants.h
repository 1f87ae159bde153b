// Takes large constants out of a module as soon as it is parsed.
//
// The front end runs in another process, and passes modules on as bytecode.
// Hundreds of megabytes of weights would be copied at each of those steps. So
// that process only says where in the source each constant lies, and the caller
// copies them once, from the source to their pool (PoolConstants.h).

#ifndef HETERO_COMPILER_PROGRAM_HOISTCONSTANTS_H
#define HETERO_COMPILER_PROGRAM_HOISTCONSTANTS_H

#include "mlir/IR/BuiltinOps.h"

#include <string>
#include <string_view>
#include <vector>

namespace hetero::compiler {

/// Makes each large constant and global name an entry of the pool. Gives a
/// record for each entry, for `readHoisted`.
mlir::FailureOr<std::vector<std::string>>
hoistConstants(mlir::ModuleOp module, llvm::StringRef source);

/// The elements of each entry, which lie in `source` or in its record.
std::vector<std::string_view> readHoisted(llvm::ArrayRef<std::string> records,
                                          llvm::StringRef source);

} // namespace hetero::compiler

#endif // HETERO_COMPILER_PROGRAM_HOISTCONSTANTS_H
