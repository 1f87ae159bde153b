#include "codegen/ptx/TileToNvvm.h"

#include "dialects/tile/TileOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/Transforms/DialectConversion.h"
#include "llvm/IR/IntrinsicsNVPTX.h"

using namespace mlir;

namespace hetero::codegen {
namespace {

using Values = SmallVector<Value>;

/// Each `lower` gives the values that replace its op's results.
class Lowering {
public:
  Lowering(Operation *op, OpBuilder &builder, const TypeConverter &types)
      : builder(op->getLoc(), builder), types(types),
        i32(builder.getI32Type()) {}

  Values lower(tile::WarpIdOp op, tile::WarpIdOp::Adaptor in);
  Values lower(tile::PinOp op, tile::PinOp::Adaptor in);
  Values lower(tile::CpAsyncOp op, tile::CpAsyncOp::Adaptor in);
  Values lower(tile::TmaLoadOp op, tile::TmaLoadOp::Adaptor in);
  Values lower(tile::TmaLoadIm2colOp op, tile::TmaLoadIm2colOp::Adaptor in);
  Values lower(tile::TmaOmitOp op, tile::TmaOmitOp::Adaptor in);
  Values lower(tile::TmaStoreOp op, tile::TmaStoreOp::Adaptor in);
  Values lower(tile::PrefetchTensorMapOp op,
               tile::PrefetchTensorMapOp::Adaptor in);
  Values lower(tile::MbarrierInitOp op, tile::MbarrierInitOp::Adaptor in);
  Values lower(tile::MbarrierExpectOp op, tile::MbarrierExpectOp::Adaptor in);
  Values lower(tile::MbarrierWaitOp op, tile::MbarrierWaitOp::Adaptor in);
  Values lower(tile::MbarrierArriveOp op, tile::MbarrierArriveOp::Adaptor in);
  Values lower(tile::LdMatrixOp op, tile::LdMatrixOp::Adaptor in);
  Values lower(tile::StMatrixOp op, tile::StMatrixOp::Adaptor in);
  Values lower(tile::MmaSyncOp op, tile::MmaSyncOp::Adaptor in);
  Values lower(tile::MatrixDescriptorOp op,
               tile::MatrixDescriptorOp::Adaptor in);
  Values lower(tile::WgmmaOp op, tile::WgmmaOp::Adaptor in);
  Values lower(tile::ToFragmentOp op, tile::ToFragmentOp::Adaptor in);
  Values lower(tile::FromFragmentOp op, tile::FromFragmentOp::Adaptor in);

private:
  Value constant(int64_t value, unsigned bits = 32) {
    return LLVM::ConstantOp::create(builder, builder.getIntegerType(bits),
                                    value);
  }
  Value address(Value memref, Value pointer, Value index) {
    Type element = cast<MemRefType>(memref.getType()).getElementType();
    return LLVM::GEPOp::create(builder, pointer.getType(),
                               types.convertType(element), pointer, index);
  }
  Type clusterPointer() {
    return LLVM::LLVMPointerType::get(
        builder.getContext(),
        llvm::to_underlying(NVVM::NVVMMemorySpace::SharedCluster));
  }
  Type structOf(size_t count, Type element) {
    return LLVM::LLVMStructType::getLiteral(builder.getContext(),
                                            SmallVector<Type>(count, element));
  }
  template <typename Op>
  Values loadByTma(Op op, typename Op::Adaptor in, ValueRange offsets,
                   Value policy);
  Values membersOf(Value structure);
  NVVM::LdStMatrixShapeAttr matrixShape() {
    return NVVM::LdStMatrixShapeAttr::get(builder.getContext(), 8, 8);
  }
  Value wgmmaFromRegisters(tile::WgmmaOp op, tile::WgmmaOp::Adaptor in,
                           NVVM::MMAShapeAttr shape);
  Value pin(Value value, StringRef instruction = "");

  ImplicitLocOpBuilder builder;
  const TypeConverter &types;
  Type i32;
};

Values Lowering::membersOf(Value structure) {
  Values members;
  auto type = cast<LLVM::LLVMStructType>(structure.getType());
  for (int64_t i : llvm::seq<int64_t>(std::ssize(type.getBody())))
    members.push_back(LLVM::ExtractValueOp::create(builder, structure, i));
  return members;
}

/// A shuffle tells ptxas that all lanes agree, so that what follows from the
/// warp's number can live in uniform registers, as wgmma's descriptors must.
Values Lowering::lower(tile::WarpIdOp, tile::WarpIdOp::Adaptor) {
  Value thread = NVVM::ThreadIdXOp::create(builder, i32);
  Value warp =
      LLVM::UDivOp::create(builder, thread, constant(ir::kWarpThreads));
  Value everyLane = constant(-1), lane = constant(0);
  return {NVVM::ShflOp::create(builder, i32, everyLane, warp, lane,
                               constant(ir::kWarpThreads - 1),
                               NVVM::ShflKind::idx, UnitAttr())};
}

Values Lowering::lower(tile::PinOp, tile::PinOp::Adaptor in) {
  return {pin(in.getValue())};
}

Values Lowering::lower(tile::CpAsyncOp op, tile::CpAsyncOp::Adaptor in) {
  Value to = address(op.getMemory(), in.getMemory(), in.getIndex());
  NVVM::CpAsyncOp::create(
      builder, to, address(op.getSource(), in.getSource(), in.getSourceIndex()),
      ir::kVectorBytes, NVVM::LoadCacheModifierKind::CG, in.getBytes());
  return {};
}

template <typename Op>
Values Lowering::loadByTma(Op op, typename Op::Adaptor in, ValueRange offsets,
                           Value policy) {
  // A block's own address is valid in the cluster too. A cast would go through
  // a generic address, and read a special register in every K step.
  Value own = LLVM::PtrToIntOp::create(
      builder, i32, address(op.getMemory(), in.getMemory(), in.getIndex()));
  Value to = LLVM::IntToPtrOp::create(builder, clusterPointer(), own);
  NVVM::CpAsyncBulkTensorGlobalToSharedClusterOp::create(
      builder, to, in.getMap(), in.getOrigin(), in.getBarrier(), offsets,
      in.getMask(), policy,
      offsets.empty() ? NVVM::TMALoadMode::TILE : NVVM::TMALoadMode::IM2COL,
      false, NVVM::CTAGroupKindAttr(), Value());
  return {};
}

Values Lowering::lower(tile::TmaLoadOp op, tile::TmaLoadOp::Adaptor in) {
  if (!in.getLastUse())
    return loadByTma(op, in, {}, Value());
  // Cache policies, as CUTLASS's CacheHintSm90 has them. ptxas would work out a
  // `createpolicy` anew in every K step.
  constexpr int64_t kEvictFirst = 0x12F0000000000000,
                    kEvictNormal = 0x1000000000000000;
  Value first = constant(kEvictFirst, 64), normal = constant(kEvictNormal, 64);
  return loadByTma(
      op, in, {},
      LLVM::SelectOp::create(builder, in.getLastUse(), first, normal));
}

Values Lowering::lower(tile::TmaLoadIm2colOp op,
                       tile::TmaLoadIm2colOp::Adaptor in) {
  return loadByTma(op, in, in.getOffsets(), Value());
}

Values Lowering::lower(tile::TmaOmitOp, tile::TmaOmitOp::Adaptor in) {
  NVVM::MBarrierCompleteTxOp::create(builder, in.getBarrier(), in.getBytes());
  return {};
}

Values Lowering::lower(tile::TmaStoreOp op, tile::TmaStoreOp::Adaptor in) {
  NVVM::CpAsyncBulkTensorSharedCTAToGlobalOp::create(
      builder, in.getMap(),
      address(op.getMemory(), in.getMemory(), in.getIndex()), in.getOrigin(),
      Value(), NVVM::TMAStoreMode::TILE, Value());
  NVVM::CpAsyncBulkCommitGroupOp::create(builder);
  return {};
}

Values Lowering::lower(tile::PrefetchTensorMapOp,
                       tile::PrefetchTensorMapOp::Adaptor in) {
  NVVM::PrefetchOp::create(builder, NVVM::PrefetchCacheLevelAttr(),
                           NVVM::CacheEvictionPriorityAttr(), in.getMap(),
                           Value(),
                           /*tensormap=*/true);
  return {};
}

Values Lowering::lower(tile::MbarrierInitOp, tile::MbarrierInitOp::Adaptor in) {
  NVVM::MBarrierInitOp::create(builder, in.getBarrier(), in.getValue(),
                               Value());
  return {};
}

Values Lowering::lower(tile::MbarrierExpectOp,
                       tile::MbarrierExpectOp::Adaptor in) {
  NVVM::MBarrierArriveExpectTxOp::create(builder, Type(), in.getBarrier(),
                                         in.getValue(), NVVM::MemScopeKind::CTA,
                                         false, Value());
  return {};
}

Values Lowering::lower(tile::MbarrierWaitOp, tile::MbarrierWaitOp::Adaptor in) {
  // How long a thread may sleep before it looks again. The barrier wakes it.
  constexpr int64_t kNanoseconds = 10'000'000;
  NVVM::MBarrierTryWaitParityOp::create(builder, in.getBarrier(), in.getValue(),
                                        constant(kNanoseconds));
  return {};
}

Values Lowering::lower(tile::MbarrierArriveOp,
                       tile::MbarrierArriveOp::Adaptor in) {
  Value barrier = in.getBarrier();
  if (in.getRank())
    barrier =
        NVVM::MapaOp::create(builder, clusterPointer(), barrier, in.getRank());
  NVVM::MBarrierArriveOp::create(builder, Type(), barrier, Value());
  return {};
}

Values Lowering::lower(tile::LdMatrixOp op, tile::LdMatrixOp::Adaptor in) {
  return membersOf(NVVM::LdMatrixOp::create(
      builder, structOf(4, i32),
      address(op.getMemory(), in.getMemory(), in.getIndex()), 4,
      op.getTransposed() ? NVVM::MMALayout::col : NVVM::MMALayout::row,
      matrixShape(), NVVM::LdStMatrixEltType::B16));
}

Values Lowering::lower(tile::StMatrixOp op, tile::StMatrixOp::Adaptor in) {
  Values words;
  for (Value pair : in.getPairs())
    words.push_back(LLVM::BitcastOp::create(builder, i32, pair));
  NVVM::StMatrixOp::create(
      builder, address(op.getMemory(), in.getMemory(), in.getIndex()), words,
      NVVM::MMALayout::row, matrixShape(), NVVM::LdStMatrixEltType::B16);
  return {};
}

/// `nvvm.mma.sync` lacks the fast f64 shapes, so all types call the intrinsic.
llvm::Intrinsic::ID intrinsicOf(tile::MmaSyncOp op) {
  using namespace llvm::Intrinsic;
  Type type = op.getElement();
  if (type.isF64())
    return nvvm_mma_m16n8k8_row_col_f64;
  if (type.isF32())
    return nvvm_mma_m16n8k8_row_col_tf32;
  if (type.isF16())
    return nvvm_mma_m16n8k16_row_col_f32_f32;
  if (type.isBF16())
    return nvvm_mma_m16n8k16_row_col_bf16;
  if (op.getUnsignedA())
    return op.getUnsignedB() ? nvvm_mma_m16n8k32_row_col_u8
                             : nvvm_mma_m16n8k32_row_col_u8_s8;
  return op.getUnsignedB() ? nvvm_mma_m16n8k32_row_col_s8_u8
                           : nvvm_mma_m16n8k32_row_col_s8;
}

Values Lowering::lower(tile::MmaSyncOp op, tile::MmaSyncOp::Adaptor in) {
  Values arguments;
  for (Value operand :
       llvm::concat<Value>(Values(in.getA()), Values(in.getB()))) {
    if (op.getElement().isF16())
      operand = LLVM::BitcastOp::create(
          builder, VectorType::get(2, op.getElement()), operand);
    else if (op.getElement().isF32())
      operand = NVVM::ConvertFloatToTF32Op::create(builder, i32, operand,
                                                   NVVM::FPRoundingMode::RNA);
    arguments.push_back(operand);
  }
  for (int64_t i = 0; i < 4; ++i)
    arguments.push_back(
        LLVM::ExtractElementOp::create(builder, in.getAcc(), constant(i)));
  Value call =
      LLVM::CallIntrinsicOp::create(
          builder, structOf(4, op.getType().getElementType()),
          builder.getStringAttr(llvm::Intrinsic::getBaseName(intrinsicOf(op))),
          arguments)
          .getResult(0);
  Value sum = LLVM::PoisonOp::create(builder, op.getType());
  for (auto [i, element] : llvm::enumerate(membersOf(call)))
    sum = LLVM::InsertElementOp::create(builder, sum, element,
                                        constant(static_cast<int64_t>(i)));
  return {sum};
}

/// PTX ISA, "Matrix Descriptor Format". All lengths count 16 bytes: bits 0-13
/// the address, 16-29 from panel to panel, 32-45 from eight lines to the next
/// eight. Bits 62-63 are 1, 2 or 3 for a swizzle of 128, 64 or 32 bytes.
Values Lowering::lower(tile::MatrixDescriptorOp op,
                       tile::MatrixDescriptorOp::Adaptor in) {
  constexpr uint64_t kField = 0x3FFF;
  uint64_t mode = 8 - llvm::Log2_64(op.getSwizzle());
  uint64_t fixed = (op.getPanelBytes() / 16 & kField) << 16 |
                   (op.getSwizzle() * tile::kSwizzleLines / 16) << 32 |
                   mode << 62;
  Value start = LLVM::PtrToIntOp::create(
      builder, i32, address(op.getMemory(), in.getMemory(), in.getIndex()));
  start = LLVM::LShrOp::create(builder, start, constant(4));
  start = LLVM::AndOp::create(builder, start, constant(kField));
  start = LLVM::ZExtOp::create(builder, builder.getI64Type(), start);
  return {LLVM::OrOp::create(builder, start,
                             constant(static_cast<int64_t>(fixed), 64))};
}

NVVM::WGMMATypes wgmmaType(Type type, bool isUnsigned) {
  using enum NVVM::WGMMATypes;
  if (type.isInteger())
    return isUnsigned ? u8 : s8;
  if (type.isF32())
    return tf32;
  if (type.isF16() || type.isBF16())
    return type.isF16() ? f16 : bf16;
  return isa<Float8E5M2Type>(type) ? e5m2 : e4m3;
}

/// `nvvm.wgmma.mma_async` takes A only as a descriptor, so this writes the PTX:
///
///   wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16
///       {$0, $1, $2, $3}, {$8, $9, $10, $11}, $12, 1, 1, 1, 0;
///
/// The constants say whether the accumulator counts; for floats, what A and B
/// are scaled by; and for 16-bit floats, whether B is transposed.
Value Lowering::wgmmaFromRegisters(tile::WgmmaOp op, tile::WgmmaOp::Adaptor in,
                                   NVVM::MMAShapeAttr shape) {
  int64_t size = op.getType().getSize();
  bool isInteger = op.getType().getElementType().isInteger();
  auto list = [](int64_t first, int64_t count) {
    return "{$" +
           llvm::join(
               llvm::map_range(llvm::seq(first, first + count),
                               [](int64_t i) { return std::to_string(i); }),
               ", $") +
           "}";
  };
  std::string text = llvm::formatv(
      "wgmma.mma_async.sync.aligned.m{0}n{1}k{2}.{3}.{4}.{5} {6}, {7}, ${8}, "
      "{9}",
      shape.getM(), shape.getN(), shape.getK(), isInteger ? "s32" : "f32",
      stringifyEnum(wgmmaType(op.getElementA(), op.getUnsignedA())),
      stringifyEnum(wgmmaType(op.getElementB(), op.getUnsignedB())),
      list(0, size), list(2 * size, 4), 2 * size + 4, op.getFromZero() ? 0 : 1);
  if (!isInteger)
    text += ", 1, 1";
  if (op.getElementA().getIntOrFloatBitWidth() == 16)
    text += op.getTransposedB() ? ", 1" : ", 0";

  // The accumulator's registers are the results, and are tied to the first
  // operands.
  SmallVector<std::string> constraints(size, isInteger ? "=r" : "=f");
  for (int64_t i : llvm::seq(size))
    constraints.push_back(std::to_string(i));
  constraints.append({"r", "r", "r", "r", "l"});
  Values operands = membersOf(in.getAcc());
  operands.append(membersOf(in.getA()));
  operands.push_back(in.getB());
  return LLVM::InlineAsmOp::create(
             builder, in.getAcc().getType(), operands, text + ";",
             llvm::join(constraints, ","),
             /*has_side_effects=*/true, /*is_align_stack=*/false,
             LLVM::TailCallKind::None, LLVM::AsmDialectAttr(), ArrayAttr())
      .getRes();
}

Values Lowering::lower(tile::WgmmaOp op, tile::WgmmaOp::Adaptor in) {
  MLIRContext *context = builder.getContext();
  tile::FragmentType sum = op.getType();
  bool integer = sum.getElementType().isInteger();
  // 128 threads hold 64 rows, and an instruction is 256 bits deep.
  auto shape = NVVM::MMAShapeAttr::get(
      context, 64, static_cast<int>(2 * sum.getSize()),
      static_cast<int>(256 / op.getElementA().getIntOrFloatBitWidth()));
  if (isa<tile::FragmentType>(op.getA().getType()))
    return {wgmmaFromRegisters(op, in, shape)};
  using enum NVVM::MMALayout;
  return {NVVM::WgmmaMmaAsyncOp::create(
      builder, in.getAcc().getType(), in.getAcc(), in.getA(), in.getB(), shape,
      wgmmaType(op.getElementA(), op.getUnsignedA()),
      wgmmaType(op.getElementB(), op.getUnsignedB()),
      integer ? NVVM::WGMMATypes::s32 : NVVM::WGMMATypes::f32,
      op.getFromZero() ? NVVM::WGMMAScaleOut::zero : NVVM::WGMMAScaleOut::one,
      NVVM::WGMMAScaleIn::one, NVVM::WGMMAScaleIn::one,
      op.getTransposedA() ? col : row, op.getTransposedB() ? row : col,
      integer ? NVVM::MMAIntOverflowAttr::get(context,
                                              NVVM::MMAIntOverflow::wrapped)
              : nullptr)};
}

/// wgmma's fence and wait name no registers, so LLVM could move arithmetic on
/// the accumulator across them. So each register passes through inline assembly
/// with side effects, usually empty, which LLVM keeps in order.
Value Lowering::pin(Value value, StringRef instruction) {
  return LLVM::InlineAsmOp::create(
             builder, value.getType(), value, instruction,
             value.getType().isF32() ? "=f,0" : "=r,0",
             /*has_side_effects=*/true, /*is_align_stack=*/false,
             LLVM::TailCallKind::None, LLVM::AsmDialectAttr(), ArrayAttr())
      .getRes();
}

Values Lowering::lower(tile::ToFragmentOp op, tile::ToFragmentOp::Adaptor in) {
  Value fragment =
      LLVM::PoisonOp::create(builder, types.convertType(op.getType()));
  for (auto [i, element] : llvm::enumerate(in.getElements()))
    fragment = LLVM::InsertValueOp::create(builder, fragment, pin(element),
                                           static_cast<int64_t>(i));
  return {fragment};
}

/// Whether `sum` goes straight into a conversion that is not one of a pair.
bool isConvertedAlone(Value sum) {
  return llvm::any_of(sum.getUsers(), [](Operation *user) {
    return isa<arith::TruncFOp>(user) &&
           !llvm::all_of(user->getUsers(),
                         llvm::IsaPred<vector::FromElementsOp>);
  });
}

/// ptxas 13.0 can move a lone conversion above the wait for its operand, and
/// then serialises every wgmma to be safe. Adding -0 changes nothing, and holds
/// it back.
Values Lowering::lower(tile::FromFragmentOp op,
                       tile::FromFragmentOp::Adaptor in) {
  Values elements = membersOf(in.getFragment());
  for (auto [element, result] : llvm::zip(elements, op.getResults()))
    element =
        pin(element,
            isConvertedAlone(result) ? "add.rn.f32 $0, $1, 0f80000000;" : "");
  return elements;
}

template <typename Op>
struct Pattern : OpConversionPattern<Op> {
  using OpConversionPattern<Op>::OpConversionPattern;

  LogicalResult
  matchAndRewrite(Op op, typename Op::Adaptor adaptor,
                  ConversionPatternRewriter &rewriter) const override {
    rewriter.replaceOp(
        op,
        Lowering(op, rewriter, *this->getTypeConverter()).lower(op, adaptor));
    return success();
  }
};

template <typename... Ops>
void addPatterns(const TypeConverter &types, RewritePatternSet &patterns) {
  patterns.add<Pattern<Ops>...>(types, patterns.getContext());
}

} // namespace

void populateTileToNvvmPatterns(LLVMTypeConverter &types,
                                RewritePatternSet &patterns) {
  types.addConversion([](tile::TensorMapType type) {
    return LLVM::LLVMPointerType::get(type.getContext());
  });
  types.addConversion([](tile::FragmentType type) {
    return LLVM::LLVMStructType::getLiteral(
        type.getContext(),
        SmallVector<Type>(type.getSize(), type.getElementType()));
  });
  using namespace tile;
  addPatterns<WarpIdOp, PinOp, CpAsyncOp, TmaLoadOp, TmaLoadIm2colOp, TmaOmitOp,
              TmaStoreOp, PrefetchTensorMapOp, MbarrierInitOp, MbarrierExpectOp,
              MbarrierWaitOp, MbarrierArriveOp, LdMatrixOp, StMatrixOp,
              MmaSyncOp, MatrixDescriptorOp, WgmmaOp, ToFragmentOp,
              FromFragmentOp>(types, patterns);
}

} // namespace hetero::codegen
