#include "codegen/llvm/KernelConverter.h"
#include "codegen/ptx/Passes.h"
#include "codegen/ptx/TileToNvvm.h"
#include "dialects/tile/TileOps.h"

#include "mlir/Conversion/NVVMToLLVM/NVVMToLLVM.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Transforms/WalkPatternRewriteDriver.h"

using namespace mlir;

namespace hetero::codegen {

#define GEN_PASS_DEF_CONVERTTONVVM
#include "codegen/ptx/Passes.h.inc"

namespace {

using NVVM::NVVMDialect;

/// The size and alignment of `CUtensorMap`.
constexpr int64_t kTensorMapBytes = 128;
constexpr int64_t kTensorMapAlignment = 64;
/// The 128-byte swizzle repeats every eight rows, counted from address 0.
constexpr uint64_t kDynamicSharedAlignment = 1024;
constexpr int32_t kMaxThreads = 1024;

class NvvmConverter : public KernelConverter {
public:
  using KernelConverter::KernelConverter;

private:
  SmallVector<Value> createEntry(gpu::GPUFuncOp kernel,
                                 ArrayRef<Type> parameters) override {
    LLVM::LLVMFuncOp function = createFunction(kernel, parameters);
    function->setAttr(NVVMDialect::getKernelFuncAttrName(),
                      builder.getUnitAttr());
    setLaunchBounds(function, kernel);
    // The only pointers that were not memrefs are tensor maps.
    for (auto [index, type] : llvm::enumerate(kernel.getArgumentTypes()))
      if (isa<LLVM::LLVMPointerType>(parameters[index]) &&
          !isa<MemRefType>(type))
        passTensorMap(function, index);
    return SmallVector<Value>(function.getArguments());
  }

  void setLaunchBounds(LLVM::LLVMFuncOp function, gpu::GPUFuncOp kernel) {
    if (DenseI32ArrayAttr size = kernel.getKnownBlockSizeAttr())
      function->setAttr(target.opencl ? NVVMDialect::getReqntidAttrName()
                                      : NVVMDialect::getMaxntidAttrName(),
                        size);
    auto number = [&](StringRef name) {
      auto attribute = kernel->getAttrOfType<IntegerAttr>(name);
      return attribute ? static_cast<int32_t>(attribute.getInt()) : 0;
    };
    if (int32_t blocks = number(tile::kClusterAttrName); blocks > 1)
      function->setAttr(NVVMDialect::getClusterDimAttrName(),
                        builder.getDenseI32ArrayAttr({blocks, 1, 1}));
    if (int32_t blocks = number(tile::kResidentAttrName); blocks > 0)
      function->setAttr(NVVMDialect::getMinctasmAttrName(),
                        builder.getI32IntegerAttr(blocks));
  }

  /// TMA reads a tensor map straight from the kernel's parameters. Without
  /// `grid_constant`, each thread would take a copy into local memory.
  void passTensorMap(LLVM::LLVMFuncOp function, unsigned index) {
    auto bytes = LLVM::LLVMArrayType::get(builder.getI8Type(), kTensorMapBytes);
    function.setArgAttr(index, LLVM::LLVMDialect::getByValAttrName(),
                        TypeAttr::get(bytes));
    function.setArgAttr(index, LLVM::LLVMDialect::getAlignAttrName(),
                        builder.getI64IntegerAttr(kTensorMapAlignment));
    function.setArgAttr(index, NVVMDialect::getGridConstantAttrName(),
                        builder.getUnitAttr());
  }

  Value createId(Id id, gpu::GPUFuncOp kernel) override {
    Type i32 = builder.getI32Type();
    if (id == Id::Block)
      return NVVM::BlockIdXOp::create(builder, i32);
    if (id == Id::Blocks)
      return NVVM::GridDimXOp::create(builder, i32);
    DenseI32ArrayAttr size = kernel.getKnownBlockSizeAttr();
    return NVVM::ThreadIdXOp::create(
        builder, i32,
        LLVM::ConstantRangeAttr::get(builder.getContext(), 32, 0,
                                     size ? size[0] : kMaxThreads));
  }

  Value createSharedMemory(gpu::GPUFuncOp kernel) override {
    if (target.opencl)
      return createStaticSharedMemory(kernel);
    return addressOfShared("hetero_shared_memory", 0, kDynamicSharedAlignment);
  }

  void createBarrier() override { NVVM::Barrier0Op::create(builder); }

  void addPatterns(RewritePatternSet &patterns) override {
    populateTileToNvvmPatterns(types, patterns);
  }

  /// Some NVVM ops have no intrinsic, and become inline PTX.
  void finish() override {
    RewritePatternSet patterns(module.getContext());
    populateNVVMToLLVMConversionPatterns(patterns);
    walkAndApplyPatterns(module, std::move(patterns));
  }
};

struct ConvertToNvvm : impl::ConvertToNvvmBase<ConvertToNvvm> {
  void runOnOperation() override {
    FailureOr<ir::Target> target = requireTarget(
        getOperation(), {ir::Target::Kind::Nvidia}, getArgument());
    if (failed(target) || failed(NvvmConverter(getOperation(), *target).run()))
      signalPassFailure();
  }
};

} // namespace
} // namespace hetero::codegen
