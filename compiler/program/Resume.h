// Takes up IR that passes have already worked on, and perhaps a person too.

#ifndef HETERO_COMPILER_PROGRAM_RESUME_H
#define HETERO_COMPILER_PROGRAM_RESUME_H

#include "dialects/hetero/Signature.h"
#include "dialects/hetero/Target.h"
#include "runtime/artifact/Artifact.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"

namespace hetero::compiler {

/// Whether `module` has kernels, or the forms of ops that only passes make.
bool hasInternalForms(mlir::ModuleOp module);

/// Whether the front end is done with `module`, and must not see it again.
bool isPastFrontend(mlir::ModuleOp module);

/// The first pass of the usual pipeline that `module` may still need, or
/// nothing if it may need all. Earlier ones would refuse to run so late.
llvm::StringRef firstPassLeft(mlir::ModuleOp module);

/// Checks each function against the stage that it states.
mlir::LogicalResult verifyStages(mlir::ModuleOp module);

/// The runtime trusts the signature, and the kernels trust the types.
mlir::LogicalResult checkSignature(mlir::func::FuncOp function,
                                   const ir::FunctionSignature &signature);

/// Holds the module's own target, and its launches, to those of `device`.
mlir::LogicalResult fitTarget(mlir::ModuleOp module, const ir::Target &device);

/// Checks that arguments of `guard` keep all that the function's views promise.
mlir::LogicalResult checkViews(mlir::func::FuncOp function,
                               const runtime::Guard &guard);

} // namespace hetero::compiler

#endif // HETERO_COMPILER_PROGRAM_RESUME_H
