// A transform script stays in the module that `hetero-opt` prints, after it has
// done its work. This library leaves out the transform dialect, whose
// extensions would bring in most of MLIR, so it cannot parse one.

#ifndef HETERO_COMPILER_SOURCE_TRANSFORMSCRIPTS_H
#define HETERO_COMPILER_SOURCE_TRANSFORMSCRIPTS_H

#include "mlir/IR/BuiltinOps.h"
#include "llvm/Support/SourceMgr.h"

namespace hetero::compiler {

/// `text` with blanks in place of its transform sequences, so that all else
/// keeps its line and column. Nothing if it has none.
std::optional<std::string> blankTransformScripts(llvm::StringRef text);

/// Reads the bytecode in `sources` without its named sequences.
mlir::OwningOpRef<mlir::ModuleOp>
readWithoutScripts(const std::shared_ptr<llvm::SourceMgr> &sources,
                   mlir::MLIRContext *context);

/// Removes the modules that held those, and one that only wraps the program.
void dropScriptModules(mlir::ModuleOp module);

} // namespace hetero::compiler

#endif // HETERO_COMPILER_SOURCE_TRANSFORMSCRIPTS_H
