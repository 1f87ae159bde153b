// The conversion for OpenCL devices that take SPIR-V. Passes.td describes it.

#ifndef HETERO_CODEGEN_SPIRV_PASSES_H
#define HETERO_CODEGEN_SPIRV_PASSES_H

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Pass/Pass.h"

namespace hetero::codegen {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "codegen/spirv/Passes.h.inc"

} // namespace hetero::codegen

#endif // HETERO_CODEGEN_SPIRV_PASSES_H
