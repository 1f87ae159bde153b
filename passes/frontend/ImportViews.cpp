// Imports reshapes and slices, and the arithmetic and assertions on their
// sizes.
//
//  1. A view of a tensor is a view op, with its sizes in their simplest form.
//  2. A collapse or expansion that only drops or adds axes of size 1 is a map.
//     Most are broadcasts, which fuse into their readers.
//  3. A view of a memref stays tied to it. It is made anew whenever the memref
//     has changed, and writing to it writes to the memref.
//  4. What cannot be proved about sizes is checked at each launch.

#include "dialects/hetero/Views.h"
#include "passes/frontend/Assembly.h"
#include "passes/frontend/ElementAssertions.h"
#include "passes/frontend/FunctionImporter.h"
#include "passes/frontend/Importable.h"
#include "passes/frontend/ScalarCode.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;

namespace hetero::passes {
namespace {

using ir::SizeFormula;

Axes longAxesOf(Value shaped) {
  auto type = cast<ShapedType>(shaped.getType());
  return llvm::filter_to_vector(
      identityAxes(type.getRank()),
      [&](int64_t axis) { return type.getDimSize(axis) != 1; });
}

SizeFormula productAlong(ArrayRef<SizeFormula> sizes, ArrayRef<int64_t> axes) {
  SizeFormula product = sizes[axes.front()];
  for (int64_t axis : axes.drop_front())
    product = product * sizes[axis];
  return product;
}

/// Whether each index of `range` is at least 0 and below `size`.
SizeFormula isWithin(const SliceRange &range, SizeFormula size) {
  MLIRContext *context = size.term().getContext();
  SizeFormula zero = SizeFormula::ofConstant(context, 0);
  SizeFormula one = SizeFormula::ofConstant(context, 1);
  auto apply = [](StringRef op, SizeFormula x, SizeFormula y) {
    return SizeFormula::apply(op, {x, y});
  };
  SizeFormula last = range.offset + (range.size - one) * range.step;
  bool ascends = range.step.isNonNegative();
  SizeFormula low = ascends ? range.offset : apply("min", range.offset, last);
  SizeFormula high = ascends ? last : apply("max", range.offset, last);
  SizeFormula fits = apply("&", apply(">=", low, zero), apply("<", high, size));
  return apply("&", apply(">=", range.size, zero),
               apply("|", apply("==", range.size, zero), fits));
}

} // namespace

FailureOr<Formulas>
FunctionImporter::traceNumbers(Operation *op, ArrayRef<OpFoldResult> olds) {
  Formulas numbers;
  for (OpFoldResult number : olds) {
    if (auto old = dyn_cast<Value>(number))
      number = lookup(old);
    if (!numbers.emplace_back(classes.formulaOf(number)))
      return refuseDataDependent(op);
  }
  return numbers;
}

FailureOr<Formulas> FunctionImporter::traceShape(Operation *op,
                                                 Value oldTensor) {
  Formulas sizes = ir::formulasOf(lookup(oldTensor));
  if (!llvm::all_of(sizes, [](SizeFormula size) { return bool(size); }))
    return refuseDataDependent(op);
  return sizes;
}

OpFoldResult FunctionImporter::importSize(Value old) {
  Value size = lookup(old);
  SizeFormula formula = classes.formulaOf(size);
  if (!formula || size.getDefiningOp<tensor::DimOp>())
    return getAsOpFoldResult(size);
  return formula.build(builder, old.getLoc());
}

LogicalResult FunctionImporter::require(SizeFormula condition,
                                        const Twine &message, Location loc) {
  if (!condition)
    return emitError(loc)
           << "cannot check at launch that this does not happen: " << message;
  if (std::optional<int64_t> holds = condition.asConstant())
    return *holds != 0 ? success() : emitError(loc) << message;
  assertions.try_emplace(condition.term(), builder.getStringAttr(message));
  return classes.addAssertion(condition.term(), loc);
}

LogicalResult FunctionImporter::importAssert(cf::AssertOp op) {
  SizeFormula condition = classes.formulaOf(lookup(op.getArg()));
  if (!condition) {
    buildDeviceAssertion(builder, op.getLoc(), lookup(op.getArg()),
                         op.getMsg());
    return success();
  }
  if (condition.equals(0))
    return emitError(op.getLoc())
           << "this assertion always fails: " << op.getMsg();
  return require(condition, op.getMsg(), op.getLoc());
}

/// Axis i of `tensor` becomes axis `axes[i]`.
static Value buildTranspose(OpBuilder &builder, Location loc, Value tensor,
                            ArrayRef<int64_t> axes, SizeTracer &tracer) {
  SmallVector<OpFoldResult> sizes(axes.size());
  for (auto [own, axis] : llvm::enumerate(axes))
    sizes[axis] = tracer.buildSize(builder, {tensor, own});
  ScalarCode code(loc);
  return code.finishMap(builder, code.read(tensor, axes), sizes);
}

Value FunctionImporter::buildView(Value tensor, const ViewRecipe &recipe) {
  if (!recipe.order.empty())
    return buildTranspose(builder, recipe.loc, tensor,
                          invertPermutationVector(recipe.order), tracer);
  if (!recipe.ranges.empty())
    tensor = buildSlice(builder, recipe.loc, tensor, recipe.ranges, &classes);
  return buildReshape(builder, recipe.loc, tensor, recipe.sizes, &classes);
}

Value FunctionImporter::writeThrough(Value parent, const ViewRecipe &recipe,
                                     Value value) {
  Location loc = recipe.loc;
  if (!recipe.order.empty())
    return buildTranspose(builder, loc, value, recipe.order, tracer);
  if (recipe.ranges.empty() ||
      buildSlice(builder, loc, parent, recipe.ranges, &classes) == parent)
    return buildReshape(builder, loc, value, ir::formulasOf(parent), &classes);
  Formulas sizes;
  SmallVector<OpFoldResult> offsets, steps;
  for (const SliceRange &range : recipe.ranges) {
    sizes.push_back(range.size);
    offsets.push_back(range.offset.build(builder, loc));
    steps.push_back(range.step.build(builder, loc));
  }
  return buildInsertion(context, loc,
                        buildReshape(builder, loc, value, sizes, &classes),
                        parent, offsets, steps);
}

/// Rule 3.
Value FunctionImporter::read(size_t place) {
  SmallVector<size_t> chain = {place};
  while (contents[chain.back()].view)
    chain.push_back(contents[chain.back()].parent);
  Value content = contents[chain.pop_back_val()].content;
  for (size_t index : llvm::reverse(chain)) {
    Place &own = contents[index];
    if (own.view && std::exchange(own.parentContent, content) != content)
      own.content = buildView(content, *own.view);
    content = own.content;
  }
  return content;
}

LogicalResult FunctionImporter::write(Value old, Value value) {
  if (failed(refine(value, old)))
    return failure();
  size_t place = places.at(old);
  for (; contents[place].view; place = contents[place].parent) {
    Value parent = read(contents[place].parent);
    Place &own = contents[place];
    own.content = value;
    own.parentContent = value = writeThrough(parent, *own.view, value);
  }
  contents[place].content = value;
  return classifyNewSizes();
}

LogicalResult FunctionImporter::defineView(Operation *op,
                                           const ViewRecipe &recipe) {
  for (SizeFormula size : recipe.sizes) {
    if (!size)
      return refuseDataDependent(op);
    if (int64_t known = size.asConstant().value_or(0); known < 0)
      return refuse(op) << ": it has a size of " << known;
  }
  Value old = op->getResult(0), parent = lookup(op->getOperand(0));
  if (failed(define(old, buildView(parent, recipe))))
    return failure();
  if (isa<MemRefType>(old.getType())) {
    Place &place = contents[places.at(old)];
    place.view = recipe;
    place.parent = places.at(op->getOperand(0));
    place.parentContent = parent;
  }
  return success();
}

/// Rule 2. Null if it does not apply.
static Value buildUnitReshape(OpBuilder &builder, Operation *op, Value input,
                              SizeTracer &tracer) {
  Axes from = longAxesOf(op->getOperand(0)), to = longAxesOf(op->getResult(0));
  if (from.size() != to.size() || isa<MemRefType>(op->getResult(0).getType()))
    return {};
  Axes axes(rankOf(input), ir::kBroadcastAxis);
  SmallVector<OpFoldResult> sizes(rankOf(op->getResult(0)),
                                  builder.getIndexAttr(1));
  for (auto [own, followed] : llvm::zip(from, to)) {
    axes[own] = followed;
    sizes[followed] = tracer.buildSize(builder, {input, own});
  }
  ScalarCode code(op->getLoc());
  return code.finishMap(builder, code.read(input, axes), sizes);
}

template <typename Op>
LogicalResult FunctionImporter::importCollapse(Op op) {
  if (Value map = buildUnitReshape(builder, op, lookup(op.getSrc()), tracer))
    return define(op, map);
  FailureOr<Formulas> from = traceShape(op, op.getSrc());
  if (failed(from))
    return failure();
  ViewRecipe recipe{op.getLoc()};
  for (const ReassociationIndices &group : op.getReassociationIndices())
    recipe.sizes.push_back(productAlong(*from, group));
  return defineView(op, recipe);
}
template LogicalResult
    FunctionImporter::importCollapse(tensor::CollapseShapeOp);
template LogicalResult
    FunctionImporter::importCollapse(memref::CollapseShapeOp);

template <typename Op>
LogicalResult FunctionImporter::importExpand(Op op) {
  FailureOr<Formulas> from = traceShape(op, op.getSrc());
  if (failed(from))
    return failure();
  FailureOr<Formulas> to =
      traceNumbers(op, getMixedValues(op.getStaticOutputShape(),
                                      op.getOutputShape(), op.getContext()));
  if (failed(to))
    return failure();
  for (auto [size, group] : llvm::zip(*from, op.getReassociationIndices()))
    if (failed(
            classes.requireEqual(size, productAlong(*to, group), op.getLoc())))
      return failure();
  if (Value map = buildUnitReshape(builder, op, lookup(op.getSrc()), tracer))
    return define(op, map);
  return defineView(op, {op.getLoc(), {}, *to});
}
template LogicalResult FunctionImporter::importExpand(tensor::ExpandShapeOp);
template LogicalResult FunctionImporter::importExpand(memref::ExpandShapeOp);

/// Its second operand is a tensor or memref that holds the new shape.
LogicalResult FunctionImporter::importReshape(Operation *op) {
  auto type = cast<ShapedType>(op->getResult(0).getType());
  Value shape = lookup(op->getOperand(1));
  ViewRecipe recipe{op->getLoc()};
  for (int64_t axis : llvm::seq(type.getRank())) {
    Value size = findElement(shape, axis);
    recipe.sizes.push_back(size ? classes.formulaOf(size) : SizeFormula());
  }

  FailureOr<Formulas> from = traceShape(op, op->getOperand(0));
  if (failed(from))
    return failure();
  for (auto [size, stated] : llvm::zip(recipe.sizes, type.getShape()))
    if (ShapedType::isStatic(stated)) {
      SizeFormula known = SizeFormula::ofConstant(op->getContext(), stated);
      if (failed(classes.requireEqual(size, known, op->getLoc())))
        return failure();
      size = known;
    }
  SizeFormula before = ir::productOf(op->getContext(), *from);
  SizeFormula after = ir::productOf(op->getContext(), recipe.sizes);
  if (after && failed(require(SizeFormula::apply("==", {before, after}),
                              "a reshape must keep the number of elements",
                              op->getLoc())))
    return failure();
  return defineView(op, recipe);
}

FailureOr<SmallVector<SliceRange>>
FunctionImporter::traceRanges(OffsetSizeAndStrideOpInterface op,
                              Value oldTensor) {
  SmallVector<OpFoldResult> olds = op.getMixedOffsets();
  olds.append(op.getMixedSizes());
  olds.append(op.getMixedStrides());
  FailureOr<Formulas> numbers = traceNumbers(op, olds);
  if (failed(numbers))
    return failure();
  FailureOr<Formulas> sizes = traceShape(op, oldTensor);
  if (failed(sizes))
    return failure();
  SmallVector<SliceRange> ranges;
  for (size_t rank = sizes->size(); size_t axis : llvm::seq(rank)) {
    ranges.push_back({(*numbers)[axis], (*numbers)[rank + axis],
                      (*numbers)[2 * rank + axis]});
    if (failed(require(isWithin(ranges.back(), (*sizes)[axis]),
                       "a slice reaches outside its tensor along axis " +
                           Twine(axis),
                       op.getLoc())))
      return failure();
  }
  return ranges;
}

LogicalResult FunctionImporter::importSlice(OffsetSizeAndStrideOpInterface op) {
  if (llvm::any_of(op.getOffsets(),
                   [&](Value old) { return isDataScalar(old); }))
    return importGatheredSlice(cast<tensor::ExtractSliceOp>(*op));
  FailureOr<SmallVector<SliceRange>> ranges =
      traceRanges(op, op->getOperand(0));
  if (failed(ranges))
    return failure();
  auto subview = dyn_cast<memref::SubViewOp>(*op);
  llvm::SmallBitVector dropped =
      subview ? subview.getDroppedDims()
              : cast<tensor::ExtractSliceOp>(*op).getDroppedDims();
  ViewRecipe recipe{op.getLoc(), *ranges};
  for (auto [axis, range] : llvm::enumerate(*ranges))
    if (!dropped[axis])
      recipe.sizes.push_back(range.size);
  return defineView(op, recipe);
}

LogicalResult FunctionImporter::importTranspose(memref::TransposeOp op) {
  ViewRecipe recipe{op.getLoc()};
  for (AffineExpr axis : op.getPermutation().getResults())
    recipe.order.push_back(cast<AffineDimExpr>(axis).getPosition());
  return defineView(op, recipe);
}

} // namespace hetero::passes
