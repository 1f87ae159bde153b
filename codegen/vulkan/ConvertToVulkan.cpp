#include "codegen/llvm/KernelConverter.h"
#include "codegen/vulkan/Passes.h"
#include "codegen/vulkan/ShaderInterface.h"
#include "codegen/vulkan/ShaderWriter.h"

#include "mlir/Dialect/SPIRV/IR/SPIRVDialect.h"

using namespace mlir;

namespace hetero::codegen {

#define GEN_PASS_DEF_CONVERTTOVULKAN
#include "codegen/vulkan/Passes.h.inc"

namespace {

LogicalResult convertKernel(gpu::GPUFuncOp kernel, spirv::ModuleOp module,
                            const ir::Target &target) {
  std::optional<ArrayRef<int32_t>> block = kernel.getKnownBlockSize();
  if (!kernel.isKernel() || !block || !kernel.getBody().hasOneBlock() ||
      kernel.getNumArguments() != kernel.getBody().getNumArguments())
    return kernel.emitError(
        "expected a kernel of one block, with a known_block_size and "
        "no workgroup or private attributions");
  for (BlockArgument argument : kernel.getArguments())
    if (Type type = argument.getType();
        !isa<MemRefType>(type) &&
        (isa<VectorType>(type) || !ShaderBuilder::laneType(type)))
      return emitError(argument.getLoc())
             << "a kernel for vulkan cannot take an argument of type " << type;

  return writeShader(kernel, module, target);
}

struct ConvertToVulkan : impl::ConvertToVulkanBase<ConvertToVulkan> {
  LogicalResult convert(gpu::GPUModuleOp kernels) {
    FailureOr<ir::Target> target =
        requireTarget(kernels, {ir::Target::Kind::Vulkan}, getArgument());
    if (failed(target))
      return failure();
    auto builder = OpBuilder::atBlockBegin(kernels.getBody());
    auto module =
        spirv::ModuleOp::create(builder, kernels.getLoc(),
                                spirv::AddressingModel::PhysicalStorageBuffer64,
                                spirv::MemoryModel::Vulkan);
    for (auto kernel :
         llvm::make_early_inc_range(kernels.getOps<gpu::GPUFuncOp>())) {
      if (failed(convertKernel(kernel, module, *target)))
        return failure();
      kernel.erase();
    }
    return declareRequirements(module, *target);
  }

  void runOnOperation() override {
    if (failed(convert(getOperation())))
      signalPassFailure();
  }
};

} // namespace
} // namespace hetero::codegen
