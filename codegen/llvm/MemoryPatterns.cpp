#include "codegen/llvm/MemoryPatterns.h"

#include "codegen/llvm/KernelConverter.h"

#include "mlir/Conversion/LLVMCommon/Pattern.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;

namespace hetero::codegen {
namespace {

bool hasConstantStrides(MemRefType type) {
  SmallVector<int64_t> strides;
  int64_t offset = 0;
  return succeeded(type.getStridesAndOffset(strides, offset)) && offset == 0 &&
         llvm::none_of(strides, ShapedType::isDynamic);
}

std::optional<unsigned> addressSpace(MemRefType type) {
  Attribute space = type.getMemorySpace();
  if (!space)
    return 0;
  if (auto number = dyn_cast<IntegerAttr>(space))
    return number.getInt();
  if (gpu::GPUDialect::isWorkgroupMemoryAddressSpace(space))
    return kSharedAddressSpace;
  return std::nullopt;
}

/// The base of the patterns for ops that address one element of a memref.
template <typename Op>
struct ConvertAccess : ConvertOpToLLVMPattern<Op> {
  using ConvertOpToLLVMPattern<Op>::ConvertOpToLLVMPattern;

  /// Takes the memref and its indices before and after conversion.
  Value address(OpBuilder &builder, Op op, Value base, ValueRange indices,
                LLVM::GEPNoWrapFlags flags) const {
    MemRefType type = op.getMemRefType();
    Location loc = op.getLoc();
    Value offset;
    for (auto [index, stride] :
         llvm::zip(indices, type.getStridesAndOffset().first)) {
      Value term = index;
      if (stride != 1)
        term = LLVM::MulOp::create(
            builder, loc, term,
            LLVM::ConstantOp::create(builder, loc, term.getType(), stride));
      offset = offset ? LLVM::AddOp::create(builder, loc, offset, term) : term;
    }
    if (!offset)
      return base;
    Type element = this->typeConverter->convertType(type.getElementType());
    return LLVM::GEPOp::create(builder, loc, base.getType(), element, base,
                               ValueRange(offset), flags);
  }

  /// Without an `alignment`, even a vector is aligned only as its elements are.
  static unsigned alignment(Op op) {
    Type element = getElementTypeOrSelf(op.getMemRefType().getElementType());
    unsigned bits =
        element.isIntOrFloat() ? element.getIntOrFloatBitWidth() : 8;
    return op.getAlignment().value_or(llvm::PowerOf2Ceil((bits + 7) / 8));
  }
};

// Strides may be negative, so addresses are in bounds but not `nuw`.
constexpr auto kInBounds = LLVM::GEPNoWrapFlags::inbounds;

template <typename Op>
struct ConvertLoad : ConvertAccess<Op> {
  using ConvertAccess<Op>::ConvertAccess;

  LogicalResult
  matchAndRewrite(Op op, typename Op::Adaptor adaptor,
                  ConversionPatternRewriter &rewriter) const override {
    Type type = this->typeConverter->convertType(op.getType());
    if (!type)
      return failure();
    Value pointer = this->address(rewriter, op, adaptor.getOperands()[0],
                                  adaptor.getIndices(), kInBounds);
    rewriter.replaceOpWithNewOp<LLVM::LoadOp>(
        op, type, pointer, this->alignment(op), /*isVolatile=*/false,
        op.getNontemporal());
    return success();
  }
};

template <typename Op>
struct ConvertStore : ConvertAccess<Op> {
  using ConvertAccess<Op>::ConvertAccess;

  LogicalResult
  matchAndRewrite(Op op, typename Op::Adaptor adaptor,
                  ConversionPatternRewriter &rewriter) const override {
    Value pointer = this->address(rewriter, op, adaptor.getOperands()[1],
                                  adaptor.getIndices(), kInBounds);
    rewriter.replaceOpWithNewOp<LLVM::StoreOp>(
        op, adaptor.getOperands()[0], pointer, this->alignment(op),
        /*isVolatile=*/false, op.getNontemporal());
    return success();
  }
};

/// A prefetch may look past the end of its memref.
struct ConvertPrefetch : ConvertAccess<memref::PrefetchOp> {
  using ConvertAccess::ConvertAccess;

  LogicalResult
  matchAndRewrite(memref::PrefetchOp op, OpAdaptor adaptor,
                  ConversionPatternRewriter &rewriter) const override {
    Value pointer = address(rewriter, op, adaptor.getMemref(),
                            adaptor.getIndices(), LLVM::GEPNoWrapFlags::none);
    rewriter.replaceOpWithNewOp<LLVM::Prefetch>(op, pointer, op.getIsWrite(),
                                                op.getLocalityHint(),
                                                op.getIsDataCache());
    return success();
  }
};

struct ConvertView : ConvertOpToLLVMPattern<memref::ViewOp> {
  using ConvertOpToLLVMPattern::ConvertOpToLLVMPattern;

  LogicalResult
  matchAndRewrite(memref::ViewOp op, OpAdaptor adaptor,
                  ConversionPatternRewriter &rewriter) const override {
    Value base = adaptor.getSource();
    rewriter.replaceOpWithNewOp<LLVM::GEPOp>(
        op, base.getType(), rewriter.getI8Type(), base,
        ValueRange(adaptor.getByteShift()), kInBounds);
    return success();
  }
};

/// Canonicalising a view of a constant size leaves such a cast.
struct ConvertCast : ConvertOpToLLVMPattern<memref::CastOp> {
  using ConvertOpToLLVMPattern::ConvertOpToLLVMPattern;

  LogicalResult
  matchAndRewrite(memref::CastOp op, OpAdaptor adaptor,
                  ConversionPatternRewriter &rewriter) const override {
    rewriter.replaceOp(op, adaptor.getSource());
    return success();
  }
};

struct ConvertAlloca : ConvertOpToLLVMPattern<memref::AllocaOp> {
  using ConvertOpToLLVMPattern::ConvertOpToLLVMPattern;

  LogicalResult
  matchAndRewrite(memref::AllocaOp op, OpAdaptor,
                  ConversionPatternRewriter &rewriter) const override {
    MemRefType type = op.getType();
    if (!type.hasStaticShape() || !type.getLayout().isIdentity() ||
        type.getMemorySpace() || !typeConverter->convertType(type))
      return failure();
    // An alloca has a fixed place in the frame only if it is in the entry
    // block.
    rewriter.setInsertionPointToStart(
        &op->getParentOfType<LLVM::LLVMFuncOp>().front());
    auto array = LLVM::LLVMArrayType::get(
        typeConverter->convertType(type.getElementType()),
        type.getNumElements());
    Value one = LLVM::ConstantOp::create(rewriter, op.getLoc(),
                                         rewriter.getI32Type(), 1);
    rewriter.replaceOpWithNewOp<LLVM::AllocaOp>(op, getPtrType(), array, one,
                                                op.getAlignment().value_or(0));
    return success();
  }
};

} // namespace

void addMemRefConversion(LLVMTypeConverter &types, bool flat) {
  types.addConversion([&types, flat](MemRefType type) -> Type {
    std::optional<unsigned> space = addressSpace(type);
    if (!space || !hasConstantStrides(type) ||
        !types.convertType(type.getElementType()))
      return nullptr;
    return LLVM::LLVMPointerType::get(type.getContext(), flat ? 0 : *space);
  });
  // Upstream's materialisations would build descriptors.
  types.addSourceMaterialization([](OpBuilder &builder, MemRefType type,
                                    ValueRange inputs, Location loc) -> Value {
    return UnrealizedConversionCastOp::create(builder, loc, type, inputs)
        .getResult(0);
  });
}

void populateMemoryPatterns(const LLVMTypeConverter &types,
                            RewritePatternSet &patterns) {
  // They must win over upstream's patterns for the same vector ops.
  patterns.add<ConvertAlloca, ConvertCast, ConvertLoad<memref::LoadOp>,
               ConvertLoad<vector::LoadOp>, ConvertPrefetch,
               ConvertStore<memref::StoreOp>, ConvertStore<vector::StoreOp>,
               ConvertView>(types, /*benefit=*/2);
}

} // namespace hetero::codegen
