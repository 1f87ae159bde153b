// Reads and writes MLIR text and bytecode.

#ifndef HETERO_CODEGEN_JIT_SOURCE_H
#define HETERO_CODEGEN_JIT_SOURCE_H

#include "codegen/jit/Session.h"

namespace hetero::codegen {

/// Parses and verifies what a user wrote, however malformed.
OwningModule readSource(Session &session, llvm::StringRef source,
                        llvm::StringRef name);

/// Makes `entry`, or else the only candidate, the one public function.
void chooseEntry(mlir::ModuleOp module, llvm::StringRef entry,
                 llvm::StringRef sourceName);

/// Parses what `toText` or `toBytecode` wrote.
OwningModule readBack(Session &session, llvm::StringRef written);

std::string toText(mlir::ModuleOp module);
std::string toBytecode(Session &session, mlir::ModuleOp module);

} // namespace hetero::codegen

#endif // HETERO_CODEGEN_JIT_SOURCE_H
