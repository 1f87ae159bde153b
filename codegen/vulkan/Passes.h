// The conversion for Vulkan devices. Passes.td describes it.

#ifndef HETERO_CODEGEN_VULKAN_PASSES_H
#define HETERO_CODEGEN_VULKAN_PASSES_H

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Pass/Pass.h"

namespace hetero::codegen {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "codegen/vulkan/Passes.h.inc"

} // namespace hetero::codegen

#endif // HETERO_CODEGEN_VULKAN_PASSES_H
