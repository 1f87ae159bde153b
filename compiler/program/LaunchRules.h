// What a launch must know about its arguments beyond `hetero.signature`.

#ifndef HETERO_COMPILER_PROGRAM_LAUNCHRULES_H
#define HETERO_COMPILER_PROGRAM_LAUNCHRULES_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "runtime/artifact/Artifact.h"

namespace hetero::compiler {

/// From a well-formed term, as in `hetero.size_checks`.
runtime::Size toRuntimeSize(mlir::Attribute term);

/// Adds to `signature`, which is that of `function`, the function's size checks
/// and assertions. Marks the results whose sign it leaves open, and the axes
/// that its reshapes join.
mlir::LogicalResult addLaunchRules(mlir::func::FuncOp function,
                                   runtime::Signature &signature);

} // namespace hetero::compiler

#endif // HETERO_COMPILER_PROGRAM_LAUNCHRULES_H
