// Object files for the processor that runs the compiler, and their loading.

#ifndef HETERO_CODEGEN_HOST_SERIALIZE_H
#define HETERO_CODEGEN_HOST_SERIALIZE_H

#include "codegen/llvm/Compile.h"
#include "dialects/hetero/Target.h"
#include "runtime/Artifact.h"

namespace hetero::codegen {

/// Compiles a `gpu.module` that `hetero-convert-to-host` has converted.
mlir::FailureOr<std::string> serializeToObject(mlir::Operation *module,
                                               const ir::Target &target,
                                               Output output);

/// Links an object image into this process and sets its `lookup`. The code
/// stays until the last copy of `lookup` goes.
mlir::LogicalResult loadObject(runtime::Image &image, mlir::Location loc);

} // namespace hetero::codegen

#endif // HETERO_CODEGEN_HOST_SERIALIZE_H
