#include "codegen/llvm/KernelConverter.h"
#include "codegen/spirv/Passes.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"

using namespace mlir;

namespace hetero::codegen {

#define GEN_PASS_DEF_CONVERTTOSPIRV
#include "codegen/spirv/Passes.h.inc"

namespace {

/// OpenCL's `CLK_LOCAL_MEM_FENCE`. Threads share nothing through global memory.
constexpr int32_t kLocalMemoryFence = 1;

class SpirvConverter : public KernelConverter {
public:
  using KernelConverter::KernelConverter;

private:
  SmallVector<Value> createEntry(gpu::GPUFuncOp kernel,
                                 ArrayRef<Type> parameters) override {
    LLVM::LLVMFuncOp function = createFunction(kernel, parameters);
    function.setCConv(LLVM::CConv::SPIR_KERNEL);
    function.setReqdWorkGroupSizeAttr(kernel.getKnownBlockSizeAttr());
    return SmallVector<Value>(function.getArguments());
  }

  Value createId(Id id, gpu::GPUFuncOp) override {
    StringRef name = "_Z12get_local_idj";
    if (id != Id::Thread)
      name = id == Id::Block ? "_Z12get_group_idj" : "_Z14get_num_groupsj";
    LLVM::LLVMFuncOp function = declareBuiltin(name, builder.getI64Type());
    constexpr auto kNone = LLVM::ModRefInfo::NoModRef;
    function.setMemoryEffectsAttr(LLVM::MemoryEffectsAttr::get(
        builder.getContext(), kNone, kNone, kNone, kNone, kNone, kNone));
    return call(function, /*argument=*/0).getResult();
  }

  Value createSharedMemory(gpu::GPUFuncOp kernel) override {
    return createStaticSharedMemory(kernel);
  }

  void createBarrier() override {
    LLVM::LLVMFuncOp function = declareBuiltin(
        "_Z7barrierj", LLVM::LLVMVoidType::get(builder.getContext()));
    function.setConvergent(true);
    call(function, kLocalMemoryFence);
  }

  /// An OpenCL function of one `uint`, which the back end knows by its name.
  LLVM::LLVMFuncOp declareBuiltin(StringRef name, Type result) {
    if (auto function = module.lookupSymbol<LLVM::LLVMFuncOp>(name))
      return function;
    OpBuilder::InsertionGuard guard(builder);
    builder.setInsertionPointToStart(module.getBody());
    auto function = LLVM::LLVMFuncOp::create(
        builder, name,
        LLVM::LLVMFunctionType::get(result, builder.getI32Type()));
    function.setCConv(LLVM::CConv::SPIR_FUNC);
    function.setNoUnwind(true);
    function.setWillReturn(true);
    return function;
  }

  LLVM::CallOp call(LLVM::LLVMFuncOp function, int32_t argument) {
    Value value =
        LLVM::ConstantOp::create(builder, builder.getI32Type(), argument);
    auto op = LLVM::CallOp::create(builder, function, value);
    op.setCConv(function.getCConv());
    return op;
  }
};

struct ConvertToSpirv : impl::ConvertToSpirvBase<ConvertToSpirv> {
  void runOnOperation() override {
    FailureOr<ir::Target> target =
        requireTarget(getOperation(),
                      {ir::Target::Kind::SpirvGpu, ir::Target::Kind::SpirvCpu},
                      getArgument());
    if (failed(target) || failed(SpirvConverter(getOperation(), *target).run()))
      signalPassFailure();
  }
};

} // namespace
} // namespace hetero::codegen
