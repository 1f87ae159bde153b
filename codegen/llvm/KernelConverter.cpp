// Kernels are converted in three steps:
//
//  1. The signature and the few `gpu` ops are rewritten directly, since each
//     target has its own form of them.
//  2. One dialect conversion lowers the bodies.
//  3. Supported.h checks that the back end can take the result.

#include "codegen/llvm/KernelConverter.h"

#include "codegen/llvm/MemoryPatterns.h"
#include "codegen/llvm/Supported.h"
#include "dialects/hetero/HeteroAttrs.h"
#include "dialects/tile/TileOps.h"

#include "mlir/Conversion/ArithToLLVM/ArithToLLVM.h"
#include "mlir/Conversion/ControlFlowToLLVM/ControlFlowToLLVM.h"
#include "mlir/Conversion/LLVMCommon/Pattern.h"
#include "mlir/Conversion/MathToLLVM/MathToLLVM.h"
#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
#include "mlir/Conversion/UBToLLVM/UBToLLVM.h"
#include "mlir/Conversion/VectorToLLVM/ConvertVectorToLLVM.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Iterators.h"
#include "mlir/Rewrite/PatternApplicator.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace hetero::codegen {
namespace {

/// A cache line of any CPU, and more than any vector needs.
constexpr uint64_t kStaticSharedAlignment = 128;

std::optional<Type> carryHalfAsInteger(Type type) {
  auto vector = dyn_cast<VectorType>(type);
  Type element = vector ? vector.getElementType() : type;
  if (!isa<Float16Type, BFloat16Type>(element))
    return std::nullopt;
  Type bits = IntegerType::get(type.getContext(), 16);
  return vector ? vector.clone(bits) : bits;
}

/// A constant of a float type that the target carries as an integer.
struct ConvertCarriedConstant : ConvertOpToLLVMPattern<arith::ConstantOp> {
  using ConvertOpToLLVMPattern::ConvertOpToLLVMPattern;

  LogicalResult
  matchAndRewrite(arith::ConstantOp op, OpAdaptor,
                  ConversionPatternRewriter &rewriter) const override {
    if (!isa<FloatType>(getElementTypeOrSelf(op.getType())))
      return failure();
    Type type = typeConverter->convertType(op.getType());
    if (!type || !getElementTypeOrSelf(type).isInteger())
      return failure();
    Attribute bits;
    if (auto scalar = dyn_cast<FloatAttr>(op.getValue()))
      bits = IntegerAttr::get(type, scalar.getValue().bitcastToAPInt());
    else if (auto dense = dyn_cast<DenseElementsAttr>(op.getValue()))
      bits = dense.bitcast(getElementTypeOrSelf(type));
    else
      return failure();
    rewriter.replaceOpWithNewOp<LLVM::ConstantOp>(op, type, bits);
    return success();
  }
};

/// Each `scf` op splits its block, which moves all the ops after it. An
/// epilogue has hundreds of guarded accesses in one block, and a dialect
/// conversion, which goes forwards and records each move, would need gigabytes.
/// So this goes backwards.
void lowerControlFlow(Operation *root) {
  SmallVector<Operation *> ops;
  root->walk<WalkOrder::PreOrder, ReverseIterator>([&](Operation *op) {
    if (isa<scf::IfOp, scf::ForOp, scf::WhileOp>(op))
      ops.push_back(op);
  });
  RewritePatternSet list(root->getContext());
  populateSCFToControlFlowConversionPatterns(list);
  FrozenRewritePatternSet patterns(std::move(list));
  PatternApplicator applicator(patterns);
  applicator.applyDefaultCostModel();
  PatternRewriter rewriter(root->getContext());
  // What is left is for the conversion to lower or to report.
  for (Operation *op : ops)
    (void)applicator.matchAndRewrite(op, rewriter);
}

} // namespace

KernelConverter::KernelConverter(gpu::GPUModuleOp module,
                                 const ir::Target &target)
    : module(module), target(target), types(module.getContext()),
      builder(module.getLoc(), module.getContext()) {
  addMemRefConversion(types,
                      /*flat=*/target.kind == ir::Target::Kind::Host);
  // Upstream carries fp8 as i8 everywhere. Only NVPTX has 16-bit floats.
  if (target.kind != ir::Target::Kind::Nvidia)
    types.addConversion(carryHalfAsInteger);
}

LogicalResult KernelConverter::run() {
  // A target's patterns bring types that the signatures need.
  RewritePatternSet patterns(module.getContext());
  addPatterns(patterns);
  for (auto kernel :
       llvm::make_early_inc_range(module.getOps<gpu::GPUFuncOp>()))
    if (failed(convertSignature(kernel)))
      return failure();
  if (failed(convertBodies(std::move(patterns))))
    return failure();
  SmallVector<UnrealizedConversionCastOp> casts;
  module.walk([&](UnrealizedConversionCastOp op) { casts.push_back(op); });
  reconcileUnrealizedCasts(casts);
  if (failed(checkSupported(module, target)))
    return failure();
  finish();
  return success();
}

Value KernelConverter::castTo(Type type, Value value) {
  if (value.getType() == type)
    return value;
  return UnrealizedConversionCastOp::create(builder, type, value).getResult(0);
}

LogicalResult KernelConverter::convertSignature(gpu::GPUFuncOp kernel) {
  if (!kernel.isKernel() || !kernel.getBody().hasOneBlock() ||
      kernel.getNumArguments() != kernel.getBody().getNumArguments())
    return kernel.emitError("expected a kernel of one block, with no "
                            "workgroup or private attributions");
  SmallVector<Type> parameters;
  for (BlockArgument argument : kernel.getArguments()) {
    Type type = types.convertType(argument.getType());
    if (!type)
      return emitError(argument.getLoc())
             << "a kernel for " << target.name()
             << " cannot take an argument of type " << argument.getType();
    // The runtime passes the bits of a scalar, whatever they mean.
    bool isHalf = type.isF16() || type.isBF16();
    parameters.push_back(isHalf ? builder.getI16Type() : type);
  }

  builder.setLoc(kernel.getLoc());
  builder.setInsertionPoint(kernel);
  SmallVector<Value> values = createEntry(kernel, parameters);
  for (auto [argument, value] : llvm::zip(kernel.getArguments(), values)) {
    Type type = types.convertType(argument.getType());
    if (value.getType() != type)
      value = LLVM::BitcastOp::create(builder, type, value);
    argument.replaceAllUsesWith(castTo(argument.getType(), value));
  }
  Block *entry = builder.getInsertionBlock();
  entry->getOperations().splice(entry->end(), kernel.front().getOperations());
  LogicalResult result = convertGpuOps(kernel);
  kernel.erase();
  return result;
}

LogicalResult KernelConverter::convertGpuOps(gpu::GPUFuncOp kernel) {
  auto replaceId = [&](auto op, Id id) -> LogicalResult {
    if (op.getDimension() != gpu::Dimension::x)
      return op.emitError("grids and blocks have only the dimension x");
    Value value = createId(id, kernel);
    if (value.getType() != types.getIndexType())
      value = LLVM::ZExtOp::create(builder, types.getIndexType(), value);
    op.replaceAllUsesWith(castTo(op.getType(), value));
    return success();
  };
  Operation *function = builder.getInsertionBlock()->getParentOp();
  WalkResult result = function->walk([&](Operation *op) -> WalkResult {
    if (op->getDialect() != kernel->getDialect())
      return WalkResult::advance();
    builder.setLoc(op->getLoc());
    builder.setInsertionPoint(op);
    if (isa<gpu::ReturnOp>(op))
      LLVM::ReturnOp::create(builder, ValueRange());
    else if (isa<gpu::BarrierOp>(op))
      createBarrier();
    else if (auto shared = dyn_cast<gpu::DynamicSharedMemoryOp>(op))
      shared.replaceAllUsesWith(
          castTo(shared.getType(), createSharedMemory(kernel)));
    else if (failed(llvm::TypeSwitch<Operation *, LogicalResult>(op)
                        .Case([&](gpu::ThreadIdOp id) {
                          return replaceId(id, Id::Thread);
                        })
                        .Case([&](gpu::BlockIdOp id) {
                          return replaceId(id, Id::Block);
                        })
                        .Case([&](gpu::GridDimOp id) {
                          return replaceId(id, Id::Blocks);
                        })
                        .Default([&](Operation *) {
                          return op->emitOpError("is not supported in kernels");
                        })))
      return WalkResult::interrupt();
    op->erase();
    return WalkResult::advance();
  });
  return failure(result.wasInterrupted());
}

LogicalResult KernelConverter::convertBodies(RewritePatternSet patterns) {
  lowerControlFlow(module);
  populateSCFToControlFlowConversionPatterns(patterns);
  arith::populateArithToLLVMConversionPatterns(types, patterns);
  cf::populateControlFlowToLLVMConversionPatterns(types, patterns);
  populateMathToLLVMConversionPatterns(types, patterns);
  populateVectorToLLVMConversionPatterns(types, patterns);
  ub::populateUBToLLVMConversionPatterns(types, patterns);
  populateMemoryPatterns(types, patterns);
  patterns.add<ConvertCarriedConstant>(types, /*benefit=*/2);

  ConversionTarget legal(*module.getContext());
  legal.addLegalDialect<LLVM::LLVMDialect>();
  legal.addLegalDialect("nvvm");
  legal.addLegalOp<gpu::GPUModuleOp, UnrealizedConversionCastOp>();
  return applyFullConversion(module, legal, std::move(patterns));
}

LLVM::LLVMFuncOp KernelConverter::createFunction(gpu::GPUFuncOp kernel,
                                                 ArrayRef<Type> parameters) {
  auto type = LLVM::LLVMFunctionType::get(
      LLVM::LLVMVoidType::get(builder.getContext()), parameters);
  auto function = LLVM::LLVMFuncOp::create(builder, kernel.getName(), type);
  function.setNoUnwind(true);
  builder.setInsertionPointToEnd(function.addEntryBlock(builder));
  return function;
}

Value KernelConverter::createStaticSharedMemory(gpu::GPUFuncOp kernel) {
  auto bytes = kernel->getAttrOfType<IntegerAttr>(tile::kSharedBytesAttrName);
  // Only under such a name, as Clang gives it, does PoCL make one for each
  // block. Otherwise all of its threads would share one.
  return addressOfShared((kernel.getName() + ".shared").str(),
                         std::max<int64_t>(bytes ? bytes.getInt() : 0, 1),
                         kStaticSharedAlignment);
}

Value KernelConverter::addressOfShared(StringRef name, uint64_t bytes,
                                       uint64_t alignment) {
  auto global = module.lookupSymbol<LLVM::GlobalOp>(name);
  if (!global) {
    OpBuilder::InsertionGuard guard(builder);
    builder.setInsertionPointToStart(module.getBody());
    global = LLVM::GlobalOp::create(
        builder, LLVM::LLVMArrayType::get(builder.getI8Type(), bytes),
        /*isConstant=*/false,
        bytes != 0 ? LLVM::Linkage::Internal : LLVM::Linkage::External, name,
        Attribute(), alignment, kSharedAddressSpace);
  }
  return LLVM::AddressOfOp::create(builder, global);
}

FailureOr<ir::Target> requireTarget(gpu::GPUModuleOp module,
                                    ArrayRef<ir::Target::Kind> kinds,
                                    StringRef passName) {
  FailureOr<ir::Target> target = ir::findTarget(module);
  if (failed(target) || llvm::is_contained(kinds, target->kind))
    return target;
  return emitError(module.getLoc())
         << passName << " does not serve the target " << target->name();
}

} // namespace hetero::codegen
