// What the importer does for transform scripts, which may run before or after
// it.

#ifndef HETERO_PASSES_FRONTEND_SCRIPTS_H
#define HETERO_PASSES_FRONTEND_SCRIPTS_H

#include "mlir/IR/BuiltinOps.h"

namespace hetero::passes {

/// Whether `op`, at the top of a module, is a script or a module of them.
bool isTransformScript(mlir::Operation &op);

/// Erases all other ops of `module`.
void keepOnlyScripts(mlir::ModuleOp module);

/// Hands the `schedule` of a linalg op on to the GEMMs that were made of it, or
/// else to its last op. Those are the ops of `block` after `before`.
void handOnSchedule(mlir::Operation *source, mlir::Block &block,
                    mlir::Operation *before);

} // namespace hetero::passes

#endif // HETERO_PASSES_FRONTEND_SCRIPTS_H
