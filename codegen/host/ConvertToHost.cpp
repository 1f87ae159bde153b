#include "codegen/host/Passes.h"
#include "codegen/host/Polls.h"
#include "codegen/llvm/KernelConverter.h"
#include "dialects/tile/TileOps.h"

#include "mlir/Conversion/LLVMCommon/Pattern.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace hetero::codegen {

#define GEN_PASS_DEF_CONVERTTOHOST
#include "codegen/host/Passes.h.inc"

namespace {

/// The parameters of every host kernel.
enum HostParameter : uint8_t { Arguments, BlockId, BlockCount, Shared, Poll };

/// An f16 is carried as an i16, and is a float only for this one instruction.
struct ConvertHalfExtension : ConvertOpToLLVMPattern<arith::ExtFOp> {
  using ConvertOpToLLVMPattern::ConvertOpToLLVMPattern;

  LogicalResult
  matchAndRewrite(arith::ExtFOp op, OpAdaptor adaptor,
                  ConversionPatternRewriter &rewriter) const override {
    Type half = op.getIn().getType();
    if (!getElementTypeOrSelf(half).isF16())
      return failure();
    rewriter.replaceOpWithNewOp<LLVM::FPExtOp>(
        op, op.getType(),
        LLVM::BitcastOp::create(rewriter, op.getLoc(), half, adaptor.getIn()));
    return success();
  }
};

/// LLVM has the one name for AVX-VNNI too.
struct ConvertVnni : ConvertOpToLLVMPattern<tile::VnniOp> {
  using ConvertOpToLLVMPattern::ConvertOpToLLVMPattern;

  LogicalResult
  matchAndRewrite(tile::VnniOp op, OpAdaptor adaptor,
                  ConversionPatternRewriter &rewriter) const override {
    int64_t bytes = 4 * op.getType().getNumElements();
    auto toBytes = [&](Value words) -> Value {
      return LLVM::BitcastOp::create(
          rewriter, op.getLoc(), VectorType::get(bytes, rewriter.getI8Type()),
          words);
    };
    SmallVector<Value> operands = {adaptor.getAcc(), toBytes(adaptor.getA()),
                                   toBytes(adaptor.getB())};
    rewriter.replaceOpWithNewOp<LLVM::CallIntrinsicOp>(
        op, op.getType(),
        rewriter.getStringAttr("llvm.x86.avx512.vpdpbusd." + Twine(8 * bytes)),
        operands);
    return success();
  }
};

struct ConvertLookUp : ConvertOpToLLVMPattern<tile::LookUpOp> {
  using ConvertOpToLLVMPattern::ConvertOpToLLVMPattern;

  LogicalResult
  matchAndRewrite(tile::LookUpOp op, OpAdaptor adaptor,
                  ConversionPatternRewriter &rewriter) const override {
    rewriter.replaceOpWithNewOp<LLVM::CallIntrinsicOp>(
        op, op.getType(),
        rewriter.getStringAttr("llvm.x86.avx512.permvar.sf.512"),
        adaptor.getOperands());
    return success();
  }
};

class HostConverter : public KernelConverter {
public:
  using KernelConverter::KernelConverter;

private:
  SmallVector<Value> createEntry(gpu::GPUFuncOp kernel,
                                 ArrayRef<Type> parameters) override {
    Type pointer = LLVM::LLVMPointerType::get(builder.getContext());
    Type i32 = builder.getI32Type();
    function = createFunction(kernel, {pointer, i32, i32, pointer, pointer});
    for (HostParameter own : {Shared, Poll})
      function.setArgAttr(own, LLVM::LLVMDialect::getNoAliasAttrName(),
                          builder.getUnitAttr());
    SmallVector<Value> values;
    for (auto [index, type] : llvm::enumerate(parameters)) {
      Value slot = LLVM::GEPOp::create(
          builder, pointer, pointer, function.getArgument(Arguments),
          ArrayRef<LLVM::GEPArg>{static_cast<int32_t>(index)});
      Value address = LLVM::LoadOp::create(builder, pointer, slot);
      values.push_back(LLVM::LoadOp::create(builder, type, address));
    }
    return values;
  }

  Value createId(Id id, gpu::GPUFuncOp) override {
    if (id == Id::Thread)
      return LLVM::ConstantOp::create(builder, builder.getI64Type(), 0);
    return function.getArgument(id == Id::Block ? BlockId : BlockCount);
  }

  Value createSharedMemory(gpu::GPUFuncOp) override {
    return function.getArgument(Shared);
  }

  void createBarrier() override {}

  void addPatterns(RewritePatternSet &patterns) override {
    patterns.add<ConvertHalfExtension, ConvertVnni, ConvertLookUp>(
        types, /*benefit=*/2);
  }

  void finish() override {
    for (auto kernel : module.getOps<LLVM::LLVMFuncOp>())
      if (!kernel.isExternal())
        addPolls(kernel, kernel.getArgument(Poll));
    // Arguments may lie at any address, as weights mapped from a file do.
    module.walk([](LLVM::LoadOp load) { load.setAlignment(1); });
    module.walk([](LLVM::StoreOp store) { store.setAlignment(1); });
  }

  LLVM::LLVMFuncOp function; ///< The one that is being converted.
};

LogicalResult checkOneThread(gpu::GPUModuleOp module) {
  for (auto kernel : module.getOps<gpu::GPUFuncOp>())
    if (DenseI32ArrayAttr size = kernel.getKnownBlockSizeAttr();
        size && size[0] != 1)
      return emitError(kernel.getLoc())
             << "kernel '" << kernel.getName() << "' has " << size[0]
             << " threads to a block; the host has 1";
  return success();
}

struct ConvertToHost : impl::ConvertToHostBase<ConvertToHost> {
  void runOnOperation() override {
    gpu::GPUModuleOp module = getOperation();
    FailureOr<ir::Target> target =
        requireTarget(module, {ir::Target::Kind::Host}, getArgument());
    if (failed(target) || failed(checkOneThread(module)) ||
        failed(HostConverter(module, *target).run()))
      signalPassFailure();
  }
};

} // namespace
} // namespace hetero::codegen
