// Hands each op of the source to the code that imports its kind, and imports
// the simple ones.

#include "dialects/hetero/Limits.h"
#include "passes/frontend/Assembly.h"
#include "passes/frontend/Cleanup.h"
#include "passes/frontend/Constants.h"
#include "passes/frontend/FunctionImporter.h"
#include "passes/frontend/Importable.h"
#include "passes/frontend/Reductions.h"
#include "passes/frontend/ScalarCode.h"
#include "passes/frontend/Scripts.h"
#include "passes/frontend/StructuredOps.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/MLProgram/IR/MLProgram.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace hetero::passes {

LogicalResult FunctionImporter::checkSizes(Operation *op, ValueRange sizes) {
  return context.checkSizes(op, llvm::map_to_vector(sizes, [&](Value old) {
                              return context.lookupSize(old);
                            }));
}

LogicalResult FunctionImporter::importClone(Operation *op) {
  auto map = dyn_cast<ir::MapOp>(op);
  if (map && failed(checkSizes(op, map.getSizes())))
    return failure();
  IRMapping mapping;
  for (Value operand : op->getOperands())
    mapping.map(operand, lookup(operand));
  Operation *clone = builder.clone(*op, mapping);
  if (failed(classifyNewSizes()))
    return failure();
  if (auto gemm = dyn_cast<ir::GemmOp>(clone))
    foldOperands(gemm);
  SmallVector<Value> values = clone->getResults();
  if (auto reduce = dyn_cast<ir::ReduceOp>(clone))
    values = simplifyReduction(builder, reduce, tracer);
  for (auto [old, value] : llvm::zip(op->getResults(), values))
    if (failed(define(old, value)))
      return failure();
  return success();
}

LogicalResult FunctionImporter::importCopy(Operation *op) {
  Value tensor = lookup(op->getOperand(0)), target = op->getOperand(1);
  if (failed(classes.requireSameShape(lookup(target), tensor, op->getLoc())))
    return failure();
  return op->getNumResults() == 0 ? write(target, tensor)
                                  : define(op->getResult(0), tensor);
}

LogicalResult FunctionImporter::importArithmetic(Operation *op) {
  auto type = dyn_cast<RankedTensorType>(op->getResult(0).getType());
  if (!type && llvm::none_of(op->getOperands(),
                             [&](Value old) { return isDataScalar(old); }))
    return importClone(op);
  if (auto constant = dyn_cast<arith::ConstantOp>(op))
    return define(constant,
                  importConstant(builder, op->getLoc(), constant.getValue()));

  for (OpResult result : op->getResults()) {
    ScalarCode code(op->getLoc());
    IRMapping mapping;
    Value shape;
    for (Value operand : op->getOperands()) {
      // The condition of a select may be a scalar.
      Value input = lookup(operand);
      mapping.map(operand, code.readAs(getElementTypeOrSelf(operand), input,
                                       identityAxes(rankOf(input))));
      shape = !shape || rankOf(input) > 0 ? input : shape;
    }
    Operation *scalar = code.builder().clone(*op, mapping);
    for (Value each : scalar->getResults())
      each.setType(getElementTypeOrSelf(each));
    Value map =
        code.finishMap(builder, scalar->getResult(result.getResultNumber()),
                       tracer.buildSizes(builder, shape));
    if (failed(define(result, map)))
      return failure();
  }
  return success();
}

LogicalResult FunctionImporter::importLinalg(linalg::LinalgOp op) {
  Block &block = *builder.getInsertionBlock();
  Operation *before = block.empty() ? nullptr : &block.back();
  FailureOr<SmallVector<Value>> values = importStructuredOp(context, op);
  if (failed(values))
    return failure();
  handOnSchedule(op, block, before);
  for (auto [out, value] : llvm::zip(op.getDpsInitsMutable(), *values))
    if (failed(isa<MemRefType>(out.get().getType())
                   ? write(out.get(), value)
                   : define(op.getTiedOpResult(&out), value)))
      return failure();
  return success();
}

LogicalResult FunctionImporter::importSoftmax(linalg::SoftmaxOp op) {
  Value input = lookup(op.getInput());
  Type element = getElementTypeOrSelf(op.getOutput());
  if (!isa<FloatType>(element) || !isa<FloatType>(getElementTypeOrSelf(input)))
    return refuse(op) << ": it needs floats";
  if (failed(
          classes.requireSameShape(input, lookup(op.getOutput()), op.getLoc())))
    return failure();
  Value shares = buildSoftmax(builder, op.getLoc(), input,
                              op.getDimensionAttr().getInt(), element, tracer);
  return op->getNumResults() == 0 ? write(op.getOutput(), shares)
                                  : define(op->getResult(0), shares);
}

LogicalResult FunctionImporter::importDim(Operation *op) {
  Value tensor = lookup(op->getOperand(0));
  int64_t rank = tensorTypeOf(tensor).getRank();
  std::optional<int64_t> axis = getConstantIntValue(lookup(op->getOperand(1)));
  if (!axis || *axis < 0 || *axis >= rank)
    return refuse(op) << ": its axis must be a constant below " << rank;
  return define(
      op->getResult(0),
      getValueOrCreateConstantIndexOp(
          builder, op->getLoc(), tracer.buildSize(builder, {tensor, *axis})));
}

/// Without a `scalar` the elements are undefined. Zeros then let a contraction
/// ignore them, and cost nothing unless they are read.
LogicalResult FunctionImporter::importFill(Operation *op, Value scalar,
                                           ValueRange dynamicSizes) {
  auto type = cast<ShapedType>(op->getResult(0).getType());
  if (failed(checkSizes(op, dynamicSizes)))
    return failure();
  SmallVector<OpFoldResult> sizes;
  for (size_t next = 0; int64_t size : type.getShape())
    sizes.push_back(ShapedType::isDynamic(size)
                        ? importSize(dynamicSizes[next++])
                        : builder.getIndexAttr(size));
  Location loc = op->getLoc();
  return define(op->getResult(0),
                scalar
                    ? createFill(builder, loc, lookup(scalar), sizes)
                    : createZeros(builder, loc, type.getElementType(), sizes));
}

/// No program may store to an `ml_program.global`, so it keeps its first value.
LogicalResult FunctionImporter::importGlobal(Operation *op, StringRef name) {
  Attribute value;
  if (auto global = symbols.lookup<memref::GlobalOp>(name))
    value = global.getConstantInitValue();
  if (auto global = symbols.lookup<ml_program::GlobalOp>(name))
    value = global.getValueAttr();
  Value old = op->getResult(0);
  if (isa_and_present<IntegerAttr, FloatAttr>(value) &&
      cast<TypedAttr>(value).getType() == old.getType())
    return define(old, Value(arith::ConstantOp::create(
                           builder, op->getLoc(), cast<TypedAttr>(value))));
  auto tensor = dyn_cast_if_present<ElementsAttr>(value);
  auto type = dyn_cast<ShapedType>(old.getType());
  if (!tensor || !type || type.getRank() != tensor.getShapedType().getRank() ||
      type.getElementType() != tensor.getElementType())
    return refuse(op) << ": @" << name << " is not a constant with a value";
  return define(old, importConstant(builder, op->getLoc(), tensor));
}

LogicalResult FunctionImporter::importCall(func::CallOp op) {
  auto callee = symbols.lookup<func::FuncOp>(op.getCallee());
  if (callee.isExternal())
    return refuse(op) << ": @" << op.getCallee() << " has no body";
  if (llvm::is_contained(callers, callee))
    return refuse(op) << ": @" << op.getCallee() << " is recursive";
  if (std::ssize(callers) > ir::kMaxCallDepth)
    return refuse(op) << ": calls nest more than " << ir::kMaxCallDepth
                      << " deep";
  auto aliasAll = [&](ValueRange olds, ValueRange others) {
    return llvm::all_of(llvm::zip(olds, others), [&](auto pair) {
      return succeeded(alias(std::get<0>(pair), std::get<1>(pair)));
    });
  };
  return success(
      aliasAll(callee.getArguments(), op.getOperands()) &&
      succeeded(importBody(callee)) &&
      aliasAll(op.getResults(), callee.front().getTerminator()->getOperands()));
}

LogicalResult FunctionImporter::importOp(Operation *op) {
  // Any other op with a region is named itself, not by what is inside it.
  if (op->getNumRegions() != 0 &&
      !isa<ir::GemmOp, ir::MapOp, ir::ReduceOp, linalg::LinalgOp, tensor::PadOp,
           tensor::GenerateOp>(op))
    return refuseUnknown(op);
  if (failed(checkOp(op)) || failed(checkDataScalars(op)))
    return failure();
  if (isArithmetic(op))
    return importArithmetic(op);
  return TypeSwitch<Operation *, LogicalResult>(op)
      .Case([&](linalg::SoftmaxOp softmax) { return importSoftmax(softmax); })
      .Case<ir::GemmOp, ir::MapOp, ir::ReduceOp>(
          [&](auto) { return importClone(op); })
      .Case([&](linalg::LinalgOp linalg) { return importLinalg(linalg); })
      .Case([&](ir::AssertOp) { return importClone(op); })
      .Case([&](func::CallOp call) { return importCall(call); })
      .Case([&](memref::GetGlobalOp get) {
        return importGlobal(op, get.getName());
      })
      .Case<ml_program::GlobalLoadOp, ml_program::GlobalLoadConstOp>(
          [&](auto load) {
            return importGlobal(op, load.getGlobal().getRootReference());
          })
      .Case<affine::AffineApplyOp, affine::AffineMinOp, affine::AffineMaxOp>(
          [&](auto affine) { return importAffine(op, affine.getAffineMap()); })
      .Case<tensor::ExtractOp, memref::LoadOp>(
          [&](auto) { return importExtract(op); })
      .Case([&](memref::TransposeOp view) { return importTranspose(view); })
      .Case<tensor::DimOp, memref::DimOp>([&](auto) { return importDim(op); })
      .Case<tensor::EmptyOp, memref::AllocOp, memref::AllocaOp>(
          [&](auto empty) {
            return importFill(op, {}, empty.getDynamicSizes());
          })
      .Case([&](tensor::SplatOp splat) {
        return importFill(op, splat.getInput(), splat.getDynamicSizes());
      })
      .Case<tensor::CollapseShapeOp, memref::CollapseShapeOp>(
          [&](auto collapse) { return importCollapse(collapse); })
      .Case<tensor::ExpandShapeOp, memref::ExpandShapeOp>(
          [&](auto expand) { return importExpand(expand); })
      .Case<tensor::ReshapeOp, memref::ReshapeOp>(
          [&](auto) { return importReshape(op); })
      .Case([&](tensor::InsertSliceOp insert) {
        // No launch can check an offset that comes from a tensor.
        if (llvm::none_of(insert.getOffsets(),
                          [&](Value old) { return isDataScalar(old); }) &&
            failed(traceRanges(insert, insert.getDest())))
          return failure();
        return define(insert, importAssembly(context, insert));
      })
      .Case<tensor::PadOp, tensor::ConcatOp, tensor::GenerateOp>(
          [&](auto typed) {
            return define(typed.getResult(), importAssembly(context, typed));
          })
      .Case<tensor::ExtractSliceOp, memref::SubViewOp>(
          [&](auto slice) { return importSlice(slice); })
      .Case(
          [&](tensor::FromElementsOp list) { return importFromElements(list); })
      .Case([&](cf::AssertOp assertion) { return importAssert(assertion); })
      .Case<tensor::CastOp, memref::CastOp>(
          [&](auto cast) { return alias(cast.getResult(), cast.getSource()); })
      .Case<memref::CopyOp, bufferization::MaterializeInDestinationOp>(
          [&](auto) { return importCopy(op); })
      .Case([&](bufferization::ToTensorOp read) {
        return define(read, lookup(read.getBuffer()));
      })
      .Case([](memref::DeallocOp) { return success(); })
      .Default([](Operation *other) { return refuseUnknown(other); });
}

} // namespace hetero::passes
