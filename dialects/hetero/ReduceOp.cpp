// The builder and the verifiers of `hetero.reduce`.

#include "dialects/hetero/HeteroOps.h"
#include "dialects/hetero/Limits.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace hetero::ir {

/// The inputs' shape, as static as any of them has it, without `axes`.
static SmallVector<int64_t> keptShape(TypeRange inputs,
                                      ArrayRef<int64_t> axes) {
  SmallVector<int64_t> shape;
  for (int64_t axis : llvm::seq(cast<ShapedType>(inputs.front()).getRank())) {
    if (llvm::is_contained(axes, axis))
      continue;
    int64_t &size = shape.emplace_back(ShapedType::kDynamic);
    for (Type input : inputs)
      size = std::max(size, cast<ShapedType>(input).getDimSize(axis));
  }
  return shape;
}

void ReduceOp::build(OpBuilder &builder, OperationState &state,
                     ValueRange inputs, ValueRange inits,
                     ArrayRef<int64_t> axes) {
  SmallVector<int64_t> shape = keptShape(inputs.getTypes(), axes);
  SmallVector<Type> types;
  for (Value init : inits)
    types.push_back(RankedTensorType::get(shape, getElementTypeOrSelf(init)));
  build(builder, state, types, inputs, inits, axes, false, false);
  Block &body = state.regions.front()->emplaceBlock();
  for (ValueRange values : {inits, inputs})
    for (Value value : values)
      body.addArgument(getElementTypeOrSelf(value), state.location);
}

SmallVector<int64_t> ReduceOp::getKeptAxes() {
  SmallVector<int64_t> kept(getSlices() ? 1 : 0, kBroadcastAxis);
  int64_t rank = cast<ShapedType>(getInputs().front().getType()).getRank();
  for (int64_t axis : llvm::seq(rank))
    if (!llvm::is_contained(getAxes(), axis))
      kept.push_back(axis);
  return kept;
}

static LogicalResult verifyAxes(ReduceOp op) {
  int64_t rank = cast<ShapedType>(op.getInputs().front().getType()).getRank();
  for (int64_t before = -1; int64_t axis : op.getAxes()) {
    if (axis < 0 || axis >= rank)
      return op.emitOpError("reduces axis ")
             << axis << ", but its inputs have rank " << rank;
    if (axis <= std::exchange(before, axis))
      return op.emitOpError("needs its axes in ascending order, each once");
  }
  return success();
}

static LogicalResult verifyResult(ReduceOp op, OpResult result) {
  auto type = cast<RankedTensorType>(result.getType());
  SmallVector<int64_t> shape =
      keptShape(op.getInputs().getTypes(), op.getAxes());
  if (op.getSlices()) {
    int64_t slices = type.getRank() > 0 ? type.getDimSize(0) : 0;
    if (slices < 1 || !op.getUnordered())
      return op.emitOpError(
          "needs a static number of slices, and must be unordered");
    shape.insert(shape.begin(), slices);
  }
  unsigned number = result.getResultNumber();
  if (failed(verifyCompatibleShape(type.getShape(), shape)))
    return op.emitOpError("result ")
           << number << " is " << type << ", but the inputs make it "
           << type.clone(shape);
  Type init = op.getInits()[number].getType();
  if (getElementTypeOrSelf(init) != type.getElementType() ||
      (isa<ShapedType>(init) && failed(verifyCompatibleShape(init, type))))
    return op.emitOpError("result ")
           << number << " is " << type << ", and cannot start from " << init;
  return success();
}

LogicalResult ReduceOp::verify() {
  if (getInputs().empty() || getInits().empty() ||
      getInits().size() != getNumResults())
    return emitOpError("needs an input, a result, and an init for each result");
  if (failed(verifyTensors(*this)))
    return failure();
  SmallVector<Type> inputs(getInputs().getTypes());
  if (failed(verifyCompatibleShapes(inputs)))
    return emitOpError("needs inputs of one shape, but got ") << inputs;
  if (failed(verifyAxes(*this)))
    return failure();
  for (OpResult result : getResults())
    if (failed(verifyResult(*this, result)))
      return failure();
  if (failed(verifyCompatibleShapes(getResultTypes())))
    return emitOpError("needs results of one shape");
  if (getUnordered() &&
      !llvm::equal(inputs, getInits().getTypes(), [](Type input, Type init) {
        return getElementTypeOrSelf(input) == init;
      }))
    return emitOpError("is unordered, and so needs a scalar init of the "
                       "element type of each input");
  return success();
}

LogicalResult ReduceOp::verifyRegions() {
  SmallVector<Type> arguments;
  for (OperandRange values : {getInits(), getInputs()})
    for (Value value : values)
      arguments.push_back(getElementTypeOrSelf(value));
  return verifyScalarCode(*this, getBody().front(), arguments);
}

} // namespace hetero::ir
