#include "codegen/Backend.h"

#include "codegen/host/Passes.h"
#include "codegen/host/Serialize.h"
#include "codegen/ptx/Passes.h"
#include "codegen/ptx/Serialize.h"
#include "codegen/spirv/Passes.h"
#include "codegen/spirv/Serialize.h"
#include "codegen/vulkan/Passes.h"
#include "codegen/vulkan/Serialize.h"
#include "dialects/hetero/HeteroAttrs.h"
#include "passes/legalize/Passes.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Target/LLVMIR/Dialect/GPU/GPUToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/NVVM/NVVMToLLVMIRTranslation.h"

using namespace mlir;

namespace hetero::codegen {
namespace {

using ImageFormat = runtime::Image::Format;

/// The two halves of one target's back end.
struct Route {
  ImageFormat format;
  std::unique_ptr<Pass> (*createConversion)();
  std::function<FailureOr<std::string>(Operation *, const ir::Target &,
                                       OutputKind)>
      serialize;
};

Route routeFor(const ir::Target &target, StringRef processor = {}) {
  if (target.kind == ir::Target::Kind::Nvidia)
    return {ImageFormat::Ptx, createConvertToNvvm, serializeToPtx};
  if (target.kind == ir::Target::Kind::Host)
    return {ImageFormat::Object, createConvertToHost,
            [=](Operation *module, const ir::Target &, OutputKind output) {
              return serializeToObject(module, processor, output);
            }};
  if (target.isVulkan())
    return {ImageFormat::Spirv, createConvertToVulkan, serializeToVulkan};
  return {ImageFormat::Spirv, createConvertToSpirv, serializeToSpirv};
}

FailureOr<runtime::Image> emit(ModuleOp module, OutputKind output,
                               StringRef processor = {}) {
  FailureOr<ir::Target> target = ir::findTarget(module);
  if (failed(target))
    return failure();
  auto modules = module.getOps<gpu::GPUModuleOp>();
  if (!llvm::hasSingleElement(modules))
    return emitError(module.getLoc())
           << "expected one 'gpu.module', but found "
           << std::distance(modules.begin(), modules.end())
           << "; did hetero-map-to-gpu run?";
  gpu::GPUModuleOp kernels = *modules.begin();

  Route route = routeFor(*target, processor);
  auto manager = PassManager::on<gpu::GPUModuleOp>(module.getContext());
  // The conversion checks its result, and LLVM verifies the translation.
  manager.enableVerifier(false);
  manager.addPass(passes::createExpandMath());
  manager.addPass(passes::createExpandNarrowFloats());
  if (target->isVulkan())
    manager.addPass(passes::createExpandShaderMath());
  manager.addPass(route.createConversion());
  if (failed(manager.run(kernels)))
    return failure();
  FailureOr<std::string> bytes = route.serialize(kernels, *target, output);
  if (failed(bytes))
    return failure();
  return runtime::Image{.format = route.format, .bytes = std::move(*bytes)};
}

} // namespace

void registerBackendDialects(DialectRegistry &registry) {
  registry
      .insert<cf::ControlFlowDialect, LLVM::LLVMDialect, NVVM::NVVMDialect>();
  registerShaderDialect(registry);
  registerGPUDialectTranslation(registry);
  registerLLVMDialectTranslation(registry);
  registerNVVMDialectTranslation(registry);
}

void registerConversionPasses() {
  registerHostPasses();
  registerPtxPasses();
  registerSpirvPasses();
  registerVulkanPasses();
}

FailureOr<runtime::Image> emitImage(ModuleOp module, StringRef processor) {
  return emit(module, OutputKind::Code, processor);
}

static FailureOr<std::string> emitText(ModuleOp module, OutputKind output) {
  FailureOr<runtime::Image> image = emit(module, output);
  if (failed(image))
    return failure();
  return std::move(image->bytes);
}

FailureOr<std::string> emitLlvmText(ModuleOp module) {
  return emitText(module, OutputKind::LlvmText);
}

FailureOr<std::string> emitAssembly(ModuleOp module) {
  return emitText(module, OutputKind::Assembly);
}

FailureOr<std::string> emitSpirvText(ModuleOp module) {
  FailureOr<ir::Target> target = ir::findTarget(module);
  if (failed(target))
    return failure();
  if (routeFor(*target).format != ImageFormat::Spirv)
    return emitError(module.getLoc())
           << "the target " << target->name()
           << " has no SPIR-V; vulkan, spirv-gpu and spirv-cpu do";
  FailureOr<runtime::Image> image = emit(module, OutputKind::Code);
  if (failed(image))
    return failure();
  if (target->isVulkan())
    return printVulkan(*module.getOps<gpu::GPUModuleOp>().begin(),
                       image->bytes);
  return disassembleSpirv(image->bytes, module.getLoc());
}

} // namespace hetero::codegen
