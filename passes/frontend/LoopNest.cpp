#include "passes/frontend/LoopNest.h"

#include "dialects/hetero/StridedView.h"
#include "passes/Int.h"
#include "passes/frontend/Cleanup.h"
#include "passes/frontend/Importable.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"

using namespace mlir;

namespace hetero::passes {

Axes axesOf(ArrayRef<int64_t> input, ArrayRef<int64_t> result) {
  return llvm::map_to_vector(input, [&](int64_t loop) -> int64_t {
    return loop == kNoLoop ? ir::kBroadcastAxis
                           : llvm::find(result, loop) - result.begin();
  });
}

/// A loop has the size of its first axis, or of one that is static.
LogicalResult LoopNest::addAxisToLoop(TensorAxis axis, unsigned loop) {
  bool isFirst = !loopSizes[loop];
  if (isFirst)
    loopAxes[loop] = axis;
  if (isFirst || !tensorTypeOf(axis.first).isDynamicDim(axis.second))
    loopSizes[loop] = context.sizes.buildSize(context.builder, axis);
  return context.classes.requireEqual(loopAxes[loop], axis, op.getLoc());
}

/// Rule 1.
LogicalResult LoopNest::readOperand(OpOperand &source, AffineMap map) {
  if (!hasPlainDivisors(map))
    return refuse(op) << ": operand " << source.getOperandNumber()
                      << " is indexed by " << AffineMapAttr::get(map)
                      << ", but each divisor must be a positive constant";
  Value tensor = context.lookup(source.get());
  Operand &operand = operands.emplace_back(Operand{map});
  for (auto [axis, index] : llvm::enumerate(map.getResults())) {
    if (index == 0 && tensorTypeOf(tensor).getDimSize(axis) == 1) {
      operand.loops.push_back(kNoLoop);
      continue;
    }
    auto loop = dyn_cast<AffineDimExpr>(index);
    operand.isGathered |=
        !loop || llvm::is_contained(operand.loops, loop.getPosition());
    for (int64_t each : llvm::seq<int64_t>(map.getNumDims()))
      if (index.isFunctionOfDim(each))
        operand.loops.push_back(each);
    if (loop && failed(addAxisToLoop({tensor, axis}, loop.getPosition())))
      return failure();
  }
  if (operand.isGathered && op.isDpsInit(&source))
    return refuse(op) << ": its result is indexed by "
                      << AffineMapAttr::get(map)
                      << ", but each index must be a loop of its own, or 0 "
                         "along a size of 1";
  return success();
}

/// Reads a gathered operand along its axes after all, if each of its indices
/// comes down to a loop that has the axis's size.
void LoopNest::dropUnitLoops(Value tensor, Operand &operand) {
  SmallVector<AffineExpr> positions;
  for (auto [loop, size] : llvm::enumerate(loopSizes))
    positions.push_back(isOneInteger(size)
                            ? getAffineConstantExpr(0, op.getContext())
                            : getAffineDimExpr(loop, op.getContext()));
  Loops loops;
  for (auto [axis, index] : llvm::enumerate(operand.indices.getResults())) {
    AffineExpr rest =
        isa<AffineDimExpr>(index) ? index : index.replaceDims(positions);
    OpFoldResult size =
        context.sizes.buildSize(context.builder, {tensor, axis});
    auto loop = dyn_cast<AffineDimExpr>(rest);
    if (rest == 0 && isOneInteger(size))
      loops.push_back(kNoLoop);
    else if (loop && !llvm::is_contained(loops, loop.getPosition()) &&
             context.classes.areEqual(
                 context.classes.formulaOf(size),
                 context.classes.formulaOf(loopSizes[loop.getPosition()])))
      loops.push_back(loop.getPosition());
    else
      return;
  }
  operand.loops = loops;
  operand.isGathered = false;
}

/// Has each launch check the indices of the first and the last iteration, as
/// linalg's verifier does for static sizes. Those between are safe in any case.
LogicalResult LoopNest::requireInBounds(OpOperand &operand) {
  Builder builder(op.getLoc(), context.builder);
  auto toInt = [&](OpFoldResult number) {
    return Int(builder,
               getValueOrCreateConstantIndexOp(builder, op.getLoc(), number));
  };
  Int zero = toInt(builder.getIndexAttr(0)), runs = zero.equals(0), fits = runs;
  SmallVector<Value> first(loopSizes.size(), zero), last;
  for (OpFoldResult size : loopSizes) {
    runs = runs & toInt(size).exceeds(0);
    last.push_back(toInt(size) - 1);
  }
  Value tensor = context.lookup(operand.get());
  for (auto [axis, index] : llvm::enumerate(
           operands[operand.getOperandNumber()].indices.getResults()))
    for (ArrayRef<Value> at : {first, last}) {
      Int size = toInt(context.sizes.buildSize(builder, {tensor, axis}));
      Int position(builder, evaluateAffine(builder, op.getLoc(), index, at));
      if (!isa<AffineDimExpr>(index))
        fits = fits & position.exceeds(-1) & size.exceeds(position);
    }
  ir::SizeFormula holds =
      context.classes.formulaOf(runs.select(fits, zero.equals(0)).get());
  return context.require(
      holds,
      "operand " + Twine(operand.getOperandNumber()) + " of '" +
          op->getName().getStringRef() +
          "' is too small for the indices that it is read at",
      op.getLoc());
}

LogicalResult LoopNest::readLoops() {
  loopAxes.resize(op.getNumLoops());
  loopSizes.resize(op.getNumLoops());
  for (auto [operand, map] :
       llvm::zip_equal(op->getOpOperands(), op.getIndexingMapsArray()))
    if (failed(readOperand(operand, map)))
      return failure();
  bool hasUnitLoop = llvm::any_of(loopSizes, isOneInteger);
  for (auto [source, operand] : llvm::zip(op->getOpOperands(), operands)) {
    if (operand.isGathered && hasUnitLoop)
      dropUnitLoops(context.lookup(source.get()), operand);
    if (operand.isGathered && op.hasDynamicShape() &&
        failed(requireInBounds(source)))
      return failure();
  }
  SmallVector<utils::IteratorType> iterators = op.getIteratorTypesArray();
  for (int64_t index : llvm::seq(op.getNumDpsInits()))
    for (auto [loop, iterator] : llvm::enumerate(iterators))
      if (llvm::is_contained(loopsOfOut(index), loop) !=
          (iterator == utils::IteratorType::parallel))
        return refuse(op) << ": its result must be indexed by the parallel "
                             "loops, and by no other";
  return success();
}

const Loops &LoopNest::loopsOfOut(int64_t index) {
  return operands[op.getDpsInitOperand(index)->getOperandNumber()].loops;
}

Loops LoopNest::reductionLoops() {
  SmallVector<unsigned> loops;
  op.getReductionDims(loops);
  return {loops.begin(), loops.end()};
}

SmallVector<OpFoldResult> LoopNest::sizesOf(ArrayRef<int64_t> loops) {
  return llvm::map_to_vector(loops, [&](int64_t loop) -> OpFoldResult {
    return loop == kNoLoop ? context.builder.getIndexAttr(1) : loopSizes[loop];
  });
}

SmallVector<OpFoldResult> LoopNest::mergedSizesOf(ArrayRef<Loops> groups) {
  OpBuilder &builder = context.builder;
  Location loc = op.getLoc();
  return llvm::map_to_vector(groups, [&](const Loops &group) {
    SmallVector<OpFoldResult> factors = sizesOf(group);
    OpFoldResult product = factors.front();
    for (OpFoldResult factor : llvm::drop_begin(factors))
      product = getAsOpFoldResult(builder.createOrFold<arith::MulIOp>(
          loc, getValueOrCreateConstantIndexOp(builder, loc, product),
          getValueOrCreateConstantIndexOp(builder, loc, factor)));
    return product;
  });
}

SetVector<Value> LoopNest::sliceOf(Value value) {
  SetVector<Value> slice;
  slice.insert(value);
  for (size_t next = 0; next < slice.size(); ++next)
    if (Operation *source = slice[next].getDefiningOp();
        source && source->getBlock() == &body)
      slice.insert_range(source->getOperands());
  return slice;
}

Loops LoopNest::loopsOf(Value value) {
  SetVector<Value> slice = sliceOf(value);
  SetVector<int64_t> loops;
  for (BlockArgument argument : body.getArguments())
    if (slice.contains(argument))
      loops.insert_range(operands[argument.getArgNumber()].loops);
  for (auto index : body.getOps<linalg::IndexOp>())
    if (slice.contains(index))
      loops.insert(static_cast<int64_t>(index.getDim()));
  loops.remove(kNoLoop);
  return {loops.begin(), loops.end()};
}

bool LoopNest::needsGather(Value value) {
  return llvm::any_of(sliceOf(value), [&](Value needed) {
    if (needed.getParentBlock() != &body)
      return false;
    auto argument = dyn_cast<BlockArgument>(needed);
    return argument ? operands[argument.getArgNumber()].isGathered
                    : isa<tensor::ExtractOp>(needed.getDefiningOp());
  });
}

/// Writes the body of one map.
class LoopNest::MapWriter {
public:
  MapWriter(LoopNest &nest, ArrayRef<Loops> groups)
      : nest(nest), groups(groups), loc(nest.op.getLoc()), code(loc),
        source(nest.context, code) {
    for (const Loops &group : groups)
      followed.push_back(group.size() == 1 ? group.front() : kNoLoop);
  }

  Value write(Value value);

private:
  Value positionAlong(int64_t loop);
  Value readOperand(BlockArgument argument);
  Value readAlongAxes(tensor::ExtractOp extract);
  bool isFollowed(ArrayRef<int64_t> loops) const {
    return llvm::all_of(loops, [&](int64_t loop) {
      return loop == kNoLoop || llvm::is_contained(followed, loop);
    });
  }

  LoopNest &nest;
  ArrayRef<Loops> groups;
  Loops followed; ///< For each axis, its loop if it has only one.
  Location loc;
  ScalarCode code;
  SourceCode source;
};

/// Rule 2. Every size fits in 32 bits, where division is much faster.
Value LoopNest::MapWriter::positionAlong(int64_t loop) {
  const Loops *group = llvm::find_if(groups, [&](const Loops &each) {
    return llvm::is_contained(each, loop);
  });
  if (group == groups.end())
    return code.position(ir::kBroadcastAxis);
  Value position = code.position(group - groups.begin());
  if (group->size() == 1)
    return position;

  ImplicitLocOpBuilder builder(loc, code.builder());
  auto narrow = [&](Value index) {
    return builder.createOrFold<arith::IndexCastUIOp>(builder.getI32Type(),
                                                      index);
  };
  auto sizeOf = [&](int64_t each) {
    return narrow(code.read(getValueOrCreateConstantIndexOp(
        nest.context.builder, loc, nest.loopSizes[each])));
  };
  position = narrow(position);
  for (int64_t inner : llvm::reverse(*group)) {
    if (inner == loop)
      break;
    position = builder.createOrFold<arith::DivUIOp>(position, sizeOf(inner));
  }
  if (loop != group->front())
    position = builder.createOrFold<arith::RemUIOp>(position, sizeOf(loop));
  return builder.createOrFold<arith::IndexCastUIOp>(builder.getIndexType(),
                                                    position);
}

/// The kernels of such parts can write them side by side, so nothing is gained
/// by choosing among them for each element of a window.
static bool joinsComputedParts(Value tensor) {
  auto map = tensor.getDefiningOp<ir::MapOp>();
  return map && llvm::count_if(map.getInputs(), [](Value input) {
                  Operation *source = ir::stripReshapes(input).getDefiningOp();
                  return source && source->getNumRegions() != 0;
                }) > 1;
}

Value LoopNest::MapWriter::readOperand(BlockArgument argument) {
  const Operand &operand = nest.operands[argument.getArgNumber()];
  Value tensor =
      nest.context.lookup(nest.op->getOperand(argument.getArgNumber()));
  if (!operand.isGathered && isFollowed(operand.loops))
    return code.readAs(argument.getType(), tensor,
                       axesOf(operand.loops, followed));
  SmallVector<Value> positions, indices;
  for (int64_t loop : llvm::seq<int64_t>(nest.op.getNumLoops()))
    positions.push_back(positionAlong(loop));
  for (AffineExpr index : operand.indices.getResults())
    indices.push_back(evaluateAffine(code.builder(), loc, index, positions));
  return ir::convertScalar(code.builder(), loc,
                           joinsComputedParts(tensor)
                               ? code.gather(tensor, indices)
                               : code.gatherInside(tensor, indices),
                           argument.getType());
}

/// Exporters write a broadcast as a `tensor.extract`. If its indices are loops
/// of the tensor's own static sizes, it needs no gather. Otherwise this gives
/// null.
Value LoopNest::MapWriter::readAlongAxes(tensor::ExtractOp extract) {
  Value tensor = nest.context.lookup(extract.getTensor());
  Loops loops;
  for (auto [index, size] :
       llvm::zip_equal(extract.getIndices(), tensorTypeOf(tensor).getShape())) {
    auto position = index.getDefiningOp<linalg::IndexOp>();
    if (size == 1 && isZeroInteger(index))
      loops.push_back(kNoLoop);
    else if (position && !llvm::is_contained(loops, position.getDim()) &&
             isConstantIntValue(nest.loopSizes[position.getDim()], size))
      loops.push_back(static_cast<int64_t>(position.getDim()));
    else
      return {};
  }
  if (!isFollowed(loops))
    return {};
  return code.readAs(extract.getType(), tensor, axesOf(loops, followed));
}

/// The map keeps the body's order of arguments and ops.
Value LoopNest::MapWriter::write(Value value) {
  SetVector<Value> slice = nest.sliceOf(value);
  for (BlockArgument argument : nest.body.getArguments())
    if (slice.contains(argument))
      source.map(argument, readOperand(argument));
  SmallVector<Operation *> scalars;
  for (Value needed : slice) {
    if (needed.getParentBlock() != &nest.body) {
      if (!isa<ShapedType>(needed.getType()))
        source.lookup(needed);
    } else if (Operation *scalar = needed.getDefiningOp()) {
      scalars.push_back(scalar);
    }
  }
  llvm::sort(scalars, std::mem_fn(&Operation::isBeforeInBlock));
  scalars.erase(llvm::unique(scalars), scalars.end());

  for (Operation *scalar : scalars) {
    Value known;
    if (auto index = dyn_cast<linalg::IndexOp>(scalar))
      known = positionAlong(static_cast<int64_t>(index.getDim()));
    else if (auto extract = dyn_cast<tensor::ExtractOp>(scalar))
      known = readAlongAxes(extract);
    if (known)
      source.map(scalar->getResult(0), known);
    else
      source.copy(scalar);
  }
  return lookThroughCopy(code.finishMap(
      nest.context.builder, source.lookup(value), nest.mergedSizesOf(groups)));
}

Value LoopNest::buildMergedMap(Value value, ArrayRef<Loops> groups) {
  return MapWriter(*this, groups).write(value);
}

Value LoopNest::buildMap(Value value, ArrayRef<int64_t> loops) {
  return buildMergedMap(value, llvm::map_to_vector(loops, [](int64_t loop) {
                          return Loops{loop};
                        }));
}

} // namespace hetero::passes
