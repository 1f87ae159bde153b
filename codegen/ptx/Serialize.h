// PTX, from LLVM's NVPTX back end.

#ifndef HETERO_CODEGEN_PTX_SERIALIZE_H
#define HETERO_CODEGEN_PTX_SERIALIZE_H

#include "codegen/llvm/Compile.h"
#include "dialects/hetero/Target.h"

namespace hetero::codegen {

/// Compiles a `gpu.module` that `hetero-convert-to-nvvm` has converted.
mlir::FailureOr<std::string> serializeToPtx(mlir::Operation *module,
                                            const ir::Target &target,
                                            OutputKind output);

} // namespace hetero::codegen

#endif // HETERO_CODEGEN_PTX_SERIALIZE_H
