#include "codegen/llvm/KernelConverter.h"
#include "codegen/vulkan/Passes.h"
#include "codegen/vulkan/ShaderInterface.h"
#include "codegen/vulkan/ShaderWriter.h"
#include "dialects/tile/TileOps.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/SPIRV/IR/SPIRVDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;

namespace hetero::codegen {

#define GEN_PASS_DEF_CONVERTTOVULKAN
#include "codegen/vulkan/Passes.h.inc"

namespace {

bool onlyReadsGlobalMemory(Operation *op) {
  bool reads = false;
  WalkResult walk = op->walk([&](Operation *inner) {
    if (!isa<vector::LoadOp, memref::LoadOp>(inner))
      return WalkResult(
          success(isa<scf::IfOp>(inner) || isMemoryEffectFree(inner)));
    reads = true;
    auto type = cast<MemRefType>(inner->getOperand(0).getType());
    return WalkResult(
        success(type == tile::globalMemRef(type.getElementType())));
  });
  return reads && !walk.wasInterrupted();
}

bool isOnlyUsedAfter(Operation *op, Operation *place) {
  return llvm::all_of(op->getUsers(), [&](Operation *user) {
    return place->isBeforeInBlock(
        place->getBlock()->findAncestorOpInBlock(*user));
  });
}

/// Moves a K step's loads behind its barrier, so that no warp waits for the
/// requests of another. That gains a tenth where a large block has a
/// multiprocessor to itself. Smaller blocks lose by it.
void delayLoads(scf::ForOp loop) {
  constexpr size_t kLeastProducts = 32;
  auto products = llvm::to_vector(loop.getOps<tile::CoopMmaOp>());
  if (products.size() < kLeastProducts)
    return;
  auto early = llvm::to_vector(llvm::make_pointer_range(llvm::make_range(
      loop.getBody()->begin(), products.front()->getIterator())));
  for (Operation *op : early)
    if (isa<vector::ToElementsOp>(op) && isOnlyUsedAfter(op, products.back()))
      op->moveAfter(products.back());
  for (Operation *op : early)
    if (onlyReadsGlobalMemory(op) && isOnlyUsedAfter(op, products.back()))
      op->moveBefore(products.front());
}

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

  constexpr int32_t kLargeBlock = 256;
  if (block->front() >= kLargeBlock)
    kernel.walk(delayLoads);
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
