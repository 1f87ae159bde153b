// SPIRV-Tools, for modules that are meant for Vulkan 1.3.
//
// Debian 12's SPIRV-Tools is older than cooperative matrices and bf16.
// `HETERO_SPIRV_TOOLS` may name a newer `libSPIRV-Tools-shared.so`, which is
// then used in place of the one that is linked in.

#ifndef HETERO_CODEGEN_VULKAN_VALIDATOR_H
#define HETERO_CODEGEN_VULKAN_VALIDATOR_H

#include "mlir/IR/Location.h"

namespace hetero::codegen {

/// If SPIRV-Tools does not know the matrices in the module, it sees the module
/// without them, and only MLIR's verifier has checked those instructions.
mlir::LogicalResult validateShaders(llvm::ArrayRef<uint32_t> words,
                                    mlir::Location loc);

/// The text is empty in that case.
mlir::FailureOr<std::string> disassembleShaders(llvm::ArrayRef<uint32_t> words,
                                                mlir::Location loc);

} // namespace hetero::codegen

#endif // HETERO_CODEGEN_VULKAN_VALIDATOR_H
