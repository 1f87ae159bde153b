// Imports scalars that do not come from `arith`, and tensors that are lists of
// scalars.
//
// Kernels work out scalars from the arguments, and cannot read memory to do so.
// A scalar that depends on a tensor's elements, a *data scalar*, therefore
// stands for a tensor of rank 0, and arithmetic on it for maps of rank 0. It
// may be the offset of a slice, which is then a gather, but it may not be a
// size.

#include "dialects/hetero/Views.h"
#include "passes/frontend/Constants.h"
#include "passes/frontend/FunctionImporter.h"
#include "passes/frontend/Importable.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;

namespace hetero::passes {

/// Each element of a `tensor.from_elements` is one select in a map.
constexpr int64_t kMaxListedElements = 256;

bool FunctionImporter::isDataScalar(Value old) {
  return !isa<ShapedType>(old.getType()) &&
         isa<ShapedType>(lookup(old).getType());
}

LogicalResult FunctionImporter::checkDataScalars(Operation *op) {
  if (isArithmetic(op) ||
      isa<linalg::LinalgOp, func::CallOp, cf::AssertOp, tensor::ExtractOp,
          memref::LoadOp, tensor::FromElementsOp>(op))
    return success();
  ValueRange allowed;
  if (isa<tensor::SplatOp>(op))
    allowed = op->getOperands().take_front();
  if (isa<tensor::ExtractSliceOp, tensor::InsertSliceOp>(op))
    allowed = cast<OffsetSizeAndStrideOpInterface>(op).getOffsets();
  for (Value old : op->getOperands())
    if (isDataScalar(old) &&
        llvm::count(op->getOperands(), old) != llvm::count(allowed, old))
      return isa<ir::GemmOp, ir::MapOp, ir::ReduceOp>(op)
                 ? refuse(op) << ": one of its scalars comes from a tensor; "
                                 "pass that tensor as an input"
                 : refuseDataDependent(op);
  return success();
}

/// The element of `tensor` at a row-major position, if it is known.
Value FunctionImporter::findElement(Value tensor, int64_t position) {
  if (auto listed = elements.find(tensor); listed != elements.end())
    return listed->second[position];
  TypedAttr value;
  if (DenseElementsAttr dense; matchPattern(tensor, m_Constant(&dense)))
    value = cast<TypedAttr>(dense.getValues<Attribute>()[position]);
  // A splat is a map that yields a constant.
  if (auto map = tensor.getDefiningOp<ir::MapOp>())
    matchPattern(map.getBody().front().getTerminator()->getOperand(0),
                 m_Constant(&value));
  return value ? arith::ConstantOp::create(builder, tensor.getLoc(), value)
               : Value();
}

/// For `tensor.extract` and `memref.load`.
LogicalResult FunctionImporter::importExtract(Operation *op) {
  Location loc = op->getLoc();
  Value tensor = lookup(op->getOperand(0)), old = op->getResult(0);
  ValueRange indices = op->getOperands().drop_front();
  std::optional<int64_t> position = 0;
  for (auto [index, size] :
       llvm::zip_equal(indices, tensorTypeOf(tensor).getShape())) {
    int64_t at = getConstantIntValue(lookup(index)).value_or(-1);
    if (!position || at < 0 || at >= size ||
        llvm::MulOverflow(*position, size, *position) ||
        llvm::AddOverflow(*position, at, *position))
      position.reset();
  }
  if (Value known = position ? findElement(tensor, *position) : Value())
    return define(old,
                  isa<ShapedType>(known.getType())
                      ? known
                      : ir::convertScalar(builder, loc, known, old.getType()));
  ScalarCode code(loc);
  SmallVector<Value> at = llvm::map_to_vector(indices, [&](Value index) {
    return code.readAs(index.getType(), lookup(index), {});
  });
  return define(
      old, code.finishMap(builder, code.gather(tensor, at), {}).getResult());
}

/// Outside the tensor it gives zeros, as any gather does.
LogicalResult FunctionImporter::importGatheredSlice(tensor::ExtractSliceOp op) {
  Location loc = op.getLoc();
  FailureOr<Formulas> sizes = traceNumbers(op, op.getMixedSizes());
  if (failed(sizes) || failed(checkSizes(op, op.getSizes())))
    return failure();
  ScalarCode code(loc);
  auto read = [&](OpFoldResult old) {
    return code.readAs(
        builder.getIndexType(),
        getValueOrCreateConstantIndexOp(builder, loc, context.lookupSize(old)),
        {});
  };
  llvm::SmallBitVector dropped = op.getDroppedDims();
  SmallVector<Value> indices;
  SmallVector<OpFoldResult> kept;
  for (auto [axis, offset, size, step] :
       llvm::enumerate(op.getMixedOffsets(), *sizes, op.getMixedStrides())) {
    Value &index = indices.emplace_back(read(offset));
    if (dropped[axis])
      continue;
    Value position = code.position(std::ssize(kept));
    position = arith::MulIOp::create(code.builder(), loc, position, read(step));
    index = arith::AddIOp::create(code.builder(), loc, index, position);
    kept.push_back(size.build(builder, loc));
  }
  Value element = code.gather(lookup(op.getSource()), indices);
  return define(op, code.finishMap(builder, element, kept).getResult());
}

/// For `affine.apply`, `min` and `max`.
LogicalResult FunctionImporter::importAffine(Operation *op, AffineMap map) {
  if (!hasPlainDivisors(map) || map.getNumResults() == 0)
    return refuse(op) << ": each divisor must be a positive constant";
  Location loc = op->getLoc();
  SmallVector<Value> operands = llvm::map_to_vector(
      op->getOperands(), [&](Value old) { return lookup(old); });
  Value result;
  for (AffineExpr expression : map.getResults()) {
    Value value =
        evaluateAffine(builder, loc, expression,
                       ArrayRef(operands).take_front(map.getNumDims()),
                       ArrayRef(operands).drop_front(map.getNumDims()));
    if (!result)
      result = value;
    else if (isa<affine::AffineMinOp>(op))
      result = arith::MinSIOp::create(builder, loc, result, value);
    else
      result = arith::MaxSIOp::create(builder, loc, result, value);
  }
  return define(op->getResult(0), result);
}

/// Most of these are shapes, whose maps nothing reads in the end.
LogicalResult FunctionImporter::importFromElements(tensor::FromElementsOp op) {
  Location loc = op.getLoc();
  RankedTensorType type = op.getType();
  if (type.getNumElements() > kMaxListedElements)
    return refuse(op) << ": it has " << type.getNumElements()
                      << " elements, and the limit is " << kMaxListedElements;
  SmallVector<OpFoldResult> sizes =
      getAsIndexOpFoldResult(op.getContext(), type.getShape());
  SmallVector<Value> scalars = llvm::map_to_vector(
      op.getElements(), [&](Value old) { return lookup(old); });
  if (scalars.empty())
    return define(op, createZeros(builder, loc, type.getElementType(), sizes));

  ScalarCode code(loc);
  OpBuilder &inner = code.builder();
  auto constant = [&](int64_t value) -> Value {
    return arith::ConstantIndexOp::create(inner, loc, value);
  };
  Value position = constant(0);
  for (auto [axis, size] : llvm::enumerate(type.getShape())) {
    position = arith::MulIOp::create(inner, loc, position, constant(size));
    position = arith::AddIOp::create(inner, loc, position,
                                     code.position(static_cast<int64_t>(axis)));
  }
  Value value;
  for (auto [index, scalar] : llvm::enumerate(scalars)) {
    Value element = code.readAs(type.getElementType(), scalar, {});
    Value isHere =
        arith::CmpIOp::create(inner, loc, arith::CmpIPredicate::eq, position,
                              constant(static_cast<int64_t>(index)));
    value = value ? arith::SelectOp::create(inner, loc, isHere, element, value)
                  : element;
  }
  Value map = code.finishMap(builder, value, sizes);
  elements[map] = scalars;
  return define(op, map);
}

} // namespace hetero::passes
