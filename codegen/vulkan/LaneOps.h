// The ops that only compute or rearrange lanes. Each gives the lanes of its
// result, or none if it has no form in SPIR-V.

#ifndef HETERO_CODEGEN_VULKAN_LANEOPS_H
#define HETERO_CODEGEN_VULKAN_LANEOPS_H

#include "codegen/vulkan/ShaderBuilder.h"

namespace hetero::codegen {

/// These take a `!tile.fragment` too.
int64_t countLanes(mlir::Type type);
mlir::Type laneTypeOf(mlir::Type type);

ShaderLanes convertConstant(ShaderBuilder &builder, mlir::TypedAttr value);
ShaderLanes convertElementwise(ShaderBuilder &builder, mlir::Operation *op,
                               llvm::ArrayRef<ShaderLanes> operands);
/// For an op on vectors or fragments. `all` has the lanes of all its operands.
ShaderLanes rearrangeLanes(ShaderBuilder &builder, mlir::Operation *op,
                           const ShaderLanes &all);

} // namespace hetero::codegen

#endif // HETERO_CODEGEN_VULKAN_LANEOPS_H
