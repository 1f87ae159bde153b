// Reads and writes MLIR text and bytecode.

#ifndef HETERO_COMPILER_SOURCE_SOURCE_H
#define HETERO_COMPILER_SOURCE_SOURCE_H

#include "compiler/source/Session.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace hetero::compiler {

bool isBytecode(llvm::StringRef source);

/// Parses what a user wrote. MLIR may crash on that: see Isolate.h. `source`
/// must outlive the session.
OwningModule parseSource(Session &session, llvm::StringRef source,
                         llvm::StringRef name);

/// The same, and verifies it.
OwningModule readSource(Session &session, llvm::StringRef source,
                        llvm::StringRef name);

/// Makes `entry`, or else the only candidate, the one public function.
void chooseEntry(mlir::ModuleOp module, llvm::StringRef entry,
                 llvm::StringRef sourceName);

/// The one function that the front end leaves. Outlined kernels do not count.
mlir::func::FuncOp entryOf(mlir::ModuleOp module);

/// Parses what `toText` or `toBytecode` wrote.
OwningModule readBack(Session &session, llvm::StringRef written);

/// Prints for people, with aliases and value names. The module's context prints
/// that way from then on, so text that must be stable needs another context.
std::string toText(mlir::ModuleOp module);
std::string toBytecode(Session &session, mlir::ModuleOp module);

} // namespace hetero::compiler

#endif // HETERO_COMPILER_SOURCE_SOURCE_H
