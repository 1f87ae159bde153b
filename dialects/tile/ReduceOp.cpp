// The verifier of `tile.reduce`.

#include "dialects/tile/TileOps.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace hetero::tile {

static SmallVector<Type> elementTypesOf(ValueRange tiles) {
  return llvm::map_to_vector(
      tiles, [](Value tile) { return getElementTypeOrSelf(tile); });
}

LogicalResult ReduceOp::verifyRegions() {
  if (getInputs().empty() || getInits().empty() ||
      !llvm::equal(getInits().getTypes(), getResultTypes()))
    return emitOpError(
        "needs an input, a result, and an init like each result");
  auto haveShape = [](ValueRange tiles, ArrayRef<int64_t> shape) {
    return llvm::all_of(tiles, [&](Value tile) {
      return tileTypeOf(tile).getShape() == shape;
    });
  };
  SmallVector<int64_t> shape(tileTypeOf(getInputs().front()).getShape());
  if (!haveShape(getInputs(), shape))
    return emitOpError("needs inputs of one shape");
  shape[getAxis()] = 1;
  if (!haveShape(getInits(), shape))
    return emitOpError("needs results of its inputs' shape, with size 1 along "
                       "axis ")
           << getAxis();

  SmallVector<Type> accumulators = elementTypesOf(getInits());
  SmallVector<Type> elements = elementTypesOf(getInputs());
  if (!getIdentities().empty() &&
      (accumulators != elements ||
       !llvm::equal(getIdentities().getTypes(), elements)))
    return emitOpError("needs an input and an identity of each result's "
                       "element type");
  SmallVector<Type> arguments = accumulators;
  arguments.append(elements);
  if (!llvm::equal(getBody()->getArgumentTypes(), arguments))
    return emitOpError("needs a body that takes the accumulators and an "
                       "element of each input");
  auto yield = dyn_cast<YieldOp>(getBody()->back());
  if (!yield || !llvm::equal(yield.getOperandTypes(), accumulators))
    return emitOpError("must yield ") << accumulators;
  return success();
}

} // namespace hetero::tile
