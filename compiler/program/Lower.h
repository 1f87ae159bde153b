// From a variant's module to its launches and its image.

#ifndef HETERO_COMPILER_PROGRAM_LOWER_H
#define HETERO_COMPILER_PROGRAM_LOWER_H

#include "compiler/program/Program.h"
#include "compiler/source/Session.h"

namespace hetero::compiler {

/// Runs `options.pipeline`, or else the passes that `module` still needs.
/// `isResumed` says that it has not come through the front end's checks.
void lower(Session &session, OwningModule &module,
           const CompileOptions &options, bool isResumed);

/// Generates the code of a module that has been lowered, and may use it up.
runtime::Image makeImage(Session &session, mlir::ModuleOp module,
                         const CompileOptions &options, bool isResumed);

/// The same for a variant whose launches have been read. It gets one image, or
/// two where Vulkan cannot take all the kernels in one module.
void addImages(Session &session, mlir::ModuleOp module,
               const CompileOptions &options, bool isResumed,
               runtime::Variant &variant);

} // namespace hetero::compiler

#endif // HETERO_COMPILER_PROGRAM_LOWER_H
