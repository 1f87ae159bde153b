#include "passes/Pipelines.h"

#include "passes/frontend/Passes.h"
#include "passes/frontend/Scans.h"
#include "passes/legalize/Passes.h"
#include "passes/planning/Passes.h"
#include "passes/raise/Passes.h"
#include "passes/tiling/Passes.h"
#include "passes/vectorize/Passes.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/Func/Extensions/InlinerExtension.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MLProgram/IR/MLProgram.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/Transforms/Passes.h"

using namespace mlir;

namespace hetero::passes {
namespace {

struct ToGpuOptions : PassPipelineOptions<ToGpuOptions> {
  Option<std::string> target{
      *this, "target",
      llvm::cl::desc("sm_90a, spirv-gpu and so on; by default the module's")};
};

} // namespace

void buildFrontendPipeline(OpPassManager &manager) {
  manager.addPass(createImportLinalg());
  manager.addPass(createFuse());
  manager.addPass(createInferSignature());
}

void buildLoweringPipeline(OpPassManager &manager, StringRef target) {
  manager.addPass(createSelectSchedulePass({target.str()}));
  OpPassManager &planning = manager.nest<func::FuncOp>();
  planning.addPass(createSplitPrecisionPass());
  planning.addPass(createPackPass());
  planning.addPass(createSplitKPass());
  planning.addPass(createTilePass());
  manager.addPass(createOutlineKernelsPass());
  OpPassManager &kernels = manager.nest<func::FuncOp>();
  kernels.addPass(createOrderTilesPass());
  kernels.addPass(createPromotePass());
  kernels.addPass(createPipelinePass());
  kernels.addPass(createSpecializePass());
  kernels.addPass(createAssignLayoutsPass());
  manager.addPass(createVectorizePass());
  manager.addNestedPass<func::FuncOp>(createRotateLoopsPass());
  manager.addPass(createMapToGpuPass());
}

void registerPipelines() {
  registerRaisePasses();
  registerFrontendPasses();
  registerPlanningPasses();
  registerTilingPasses();
  registerVectorizePasses();
  registerLegalizePasses();
  registerCanonicalizerPass();
  registerCSEPass();
  registerLoopInvariantCodeMotionPass();
  PassPipelineRegistration<ToGpuOptions>(
      "hetero-to-gpu", "Runs every pass down to the GPU dialect",
      [](OpPassManager &manager, const ToGpuOptions &options) {
        manager.addPass(createRaiseLoops());
        buildFrontendPipeline(manager);
        buildLoweringPipeline(manager, options.target);
      });
}

void registerDialects(DialectRegistry &registry) {
  registry
      .insert<ir::HeteroDialect, tile::TileDialect, affine::AffineDialect,
              arith::ArithDialect, bufferization::BufferizationDialect,
              complex::ComplexDialect, cf::ControlFlowDialect,
              func::FuncDialect, gpu::GPUDialect, linalg::LinalgDialect,
              math::MathDialect, memref::MemRefDialect,
              ml_program::MLProgramDialect, NVVM::NVVMDialect, scf::SCFDialect,
              tensor::TensorDialect, ub::UBDialect, vector::VectorDialect>();
  registerScans(registry);
  func::registerInlinerExtension(registry);
}

} // namespace hetero::passes
