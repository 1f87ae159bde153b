// From a `gpu.func` to an entry point of a `spirv.module`.

#ifndef HETERO_CODEGEN_VULKAN_SHADERWRITER_H
#define HETERO_CODEGEN_VULKAN_SHADERWRITER_H

#include "dialects/hetero/Target.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/SPIRV/IR/SPIRVOps.h"

namespace hetero::codegen {

/// `kernel` has one block and a known block size, and takes memrefs and
/// scalars.
mlir::LogicalResult writeShader(mlir::gpu::GPUFuncOp kernel,
                                mlir::spirv::ModuleOp module,
                                const ir::Target &target);

} // namespace hetero::codegen

#endif // HETERO_CODEGEN_VULKAN_SHADERWRITER_H
