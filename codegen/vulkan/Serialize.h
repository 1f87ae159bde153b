// SPIR-V for Vulkan, from MLIR's `spirv` dialect.

#ifndef HETERO_CODEGEN_VULKAN_SERIALIZE_H
#define HETERO_CODEGEN_VULKAN_SERIALIZE_H

#include "codegen/llvm/Compile.h"
#include "dialects/hetero/Target.h"

namespace hetero::codegen {

void registerShaderDialect(mlir::DialectRegistry &registry);

/// Serialises a `gpu.module` that `hetero-convert-to-vulkan` has converted. The
/// code has passed MLIR's verifier and the validator of SPIRV-Tools.
mlir::FailureOr<std::string> serializeToVulkan(mlir::Operation *module,
                                               const ir::Target &target,
                                               OutputKind output);

/// The disassembly of the `binary` that such a `module` gave. Where SPIRV-Tools
/// is too old for that, it is the module in MLIR's syntax.
mlir::FailureOr<std::string> printVulkan(mlir::Operation *module,
                                         llvm::StringRef binary);

} // namespace hetero::codegen

#endif // HETERO_CODEGEN_VULKAN_SERIALIZE_H
