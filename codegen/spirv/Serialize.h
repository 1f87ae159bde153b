// SPIR-V for OpenCL, from LLVM's back end.

#ifndef HETERO_CODEGEN_SPIRV_SERIALIZE_H
#define HETERO_CODEGEN_SPIRV_SERIALIZE_H

#include "codegen/llvm/Compile.h"
#include "dialects/hetero/Target.h"

namespace hetero::codegen {

/// Compiles a `gpu.module` that `hetero-convert-to-spirv` has converted. The
/// code has passed the validator of SPIRV-Tools.
mlir::FailureOr<std::string> serializeToSpirv(mlir::Operation *module,
                                              const ir::Target &target,
                                              OutputKind output);

/// Reports what SPIRV-Tools finds wrong with `binary`, for OpenCL.
mlir::LogicalResult validateSpirv(llvm::StringRef binary, mlir::Location loc);

mlir::FailureOr<std::string> disassembleSpirv(llvm::StringRef binary,
                                              mlir::Location loc);

} // namespace hetero::codegen

#endif // HETERO_CODEGEN_SPIRV_SERIALIZE_H
