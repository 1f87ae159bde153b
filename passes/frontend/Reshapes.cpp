#include "passes/frontend/Reshapes.h"

#include "dialects/hetero/StridedView.h"
#include "dialects/hetero/Views.h"
#include "passes/frontend/Constants.h"
#include "passes/frontend/ScalarCode.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace hetero::passes {
namespace {

using ir::SizeFormula;

bool areEqual(SizeFormula x, SizeFormula y, SizeClasses *classes) {
  return x.equals(y) || (classes && classes->areEqual(x, y));
}

SizeFormula productOf(ArrayRef<SizeFormula> factors) {
  return ir::productOf(factors.front().term().getContext(), factors);
}

/// How many axes of each shape make up the smallest group at one end.
std::optional<std::pair<size_t, size_t>> matchEnd(ArrayRef<SizeFormula> from,
                                                  ArrayRef<SizeFormula> to,
                                                  bool isFront,
                                                  SizeClasses *classes) {
  auto end = [&](ArrayRef<SizeFormula> sizes, size_t count) {
    return productOf(isFront ? sizes.take_front(count)
                             : sizes.take_back(count));
  };
  for (size_t total = 2; total <= from.size() + to.size(); ++total)
    for (size_t own = 1; own < total && own <= from.size(); ++own)
      if (total - own <= to.size() &&
          areEqual(end(from, own), end(to, total - own), classes))
        return {{own, total - own}};
  return std::nullopt;
}

Value castTo(OpBuilder &builder, Location loc, Value tensor, Type type) {
  if (tensor.getType() == type)
    return tensor;
  return tensor::CastOp::create(builder, loc, type, tensor);
}

/// `type`, with those of `sizes` that are static.
RankedTensorType makeStatic(RankedTensorType type, ArrayRef<int64_t> sizes) {
  SmallVector<int64_t> shape(type.getShape());
  for (auto [own, size] : llvm::zip_equal(shape, sizes))
    own = ShapedType::isDynamic(own) ? size : own;
  return type.clone(shape);
}

SmallVector<int64_t> shapeOf(ArrayRef<SizeFormula> sizes) {
  return llvm::map_to_vector(sizes, [](SizeFormula size) {
    return size.asConstant().value_or(ShapedType::kDynamic);
  });
}

/// A view of a tensor whose elements are all alike, or that has none, is just
/// another such tensor. Null for any other.
Value buildUniform(OpBuilder &builder, Location loc, Value tensor,
                   ArrayRef<SizeFormula> sizes) {
  if (llvm::is_contained(shapeOf(sizes), 0) ||
      llvm::is_contained(tensorTypeOf(tensor).getShape(), 0))
    return createZeros(builder, loc, getElementTypeOrSelf(tensor),
                       buildAll(builder, loc, sizes));
  auto map = tensor.getDefiningOp<ir::MapOp>();
  if (!map || map.getSchedule() ||
      !map.getBody().getOps<ir::IndexOp>().empty() ||
      llvm::any_of(map.getInputs(), rankOf))
    return {};
  ScalarCode code(loc);
  SmallVector<Value> inputs = llvm::map_to_vector(
      map.getInputs(), [&](Value input) { return code.read(input); });
  return code.finishMap(builder,
                        code.append(map.getBody().front(), inputs, Axes()),
                        buildAll(builder, loc, sizes));
}

Value collapse(OpBuilder &builder, Location loc, Value tensor,
               ArrayRef<ReassociationIndices> groups) {
  if (rankOf(tensor) == std::ssize(groups))
    return tensor;
  if (groups.empty())
    tensor = castTo(
        builder, loc, tensor,
        tensorTypeOf(tensor).clone(SmallVector<int64_t>(rankOf(tensor), 1)));
  return tensor::CollapseShapeOp::create(builder, loc, tensor, groups);
}

Value expand(OpBuilder &builder, Location loc, Value tensor,
             ArrayRef<ReassociationIndices> groups,
             ArrayRef<SizeFormula> sizes) {
  RankedTensorType type = tensorTypeOf(tensor);
  if (sizes.size() == groups.size())
    return castTo(builder, loc, tensor, makeStatic(type, shapeOf(sizes)));
  type = type.clone(shapeOf(sizes));
  tensor = castTo(builder, loc, tensor,
                  tensor::CollapseShapeOp::inferCollapsedType(type, groups));
  return tensor::ExpandShapeOp::create(builder, loc, type, tensor, groups,
                                       buildAll(builder, loc, sizes));
}

LogicalResult checkAlike(Operation *op, Type type, Type other) {
  if (succeeded(verifyCompatibleShape(type, other)))
    return success();
  return emitError(op->getLoc())
         << "a tensor must be both a " << type << " and a " << other;
}

/// For a collapse or a cast, whose result follows from its source.
LogicalResult refreshResult(Operation *op, RankedTensorType inferred) {
  Value result = op->getResult(0);
  if (failed(checkAlike(op, inferred, result.getType())))
    return failure();
  RankedTensorType wanted =
      makeStatic(inferred, tensorTypeOf(result).getShape());
  if (isa<tensor::CastOp>(op) && wanted == inferred) {
    result.replaceAllUsesWith(op->getOperand(0));
    op->erase();
  } else if (isa<tensor::CastOp>(op) || wanted == inferred) {
    result.setType(wanted);
  } else {
    result.setType(inferred);
    OpBuilder builder(op->getNextNode());
    Value cast = castTo(builder, op->getLoc(), result, wanted);
    result.replaceAllUsesExcept(cast, cast.getDefiningOp());
  }
  return success();
}

LogicalResult refresh(Operation *op) {
  Value source = op->getOperand(0), result = op->getResult(0);
  if (auto collapse = dyn_cast<tensor::CollapseShapeOp>(op))
    return refreshResult(
        op, tensor::CollapseShapeOp::inferCollapsedType(
                tensorTypeOf(source), collapse.getReassociationIndices()));
  if (isa<tensor::CastOp>(op))
    return refreshResult(op, tensorTypeOf(source));

  for (auto [axis, size] : llvm::enumerate(shapeOf(ir::formulasOf(result))))
    if (size >= 0)
      setStaticSize({result, axis}, size);
  auto expand = dyn_cast<tensor::ExpandShapeOp>(op);
  if (!expand)
    return success();
  RankedTensorType needed = tensor::CollapseShapeOp::inferCollapsedType(
      expand.getResultType(), expand.getReassociationIndices());
  if (failed(checkAlike(op, source.getType(), needed)))
    return failure();
  OpBuilder builder(op);
  op->setOperand(0, castTo(builder, op->getLoc(), source, needed));
  return success();
}

} // namespace

Formulas toFormulas(ArrayRef<OpFoldResult> numbers) {
  return llvm::map_to_vector(
      numbers, [](OpFoldResult number) { return ir::formulaOf(number); });
}

SmallVector<OpFoldResult> buildAll(OpBuilder &builder, Location loc,
                                   ArrayRef<SizeFormula> formulas) {
  return llvm::map_to_vector(formulas, [&](SizeFormula formula) {
    return formula.build(builder, loc);
  });
}

SmallVector<AxisGroup> matchAxes(ArrayRef<SizeFormula> from,
                                 ArrayRef<SizeFormula> to,
                                 SizeClasses *classes) {
  SmallVector<std::pair<size_t, size_t>> counts, last;
  while (auto front = matchEnd(from, to, /*isFront=*/true, classes)) {
    counts.push_back(*front);
    from = from.drop_front(front->first);
    to = to.drop_front(front->second);
  }
  while (auto back = matchEnd(from, to, /*isFront=*/false, classes)) {
    last.insert(last.begin(), *back);
    from = from.drop_back(back->first);
    to = to.drop_back(back->second);
  }
  // What is left is a group, or else axes of size 1, which join a neighbour.
  if (!from.empty() && !to.empty()) {
    counts.emplace_back(from.size(), to.size());
  } else {
    auto &neighbour = counts.empty() ? last.front() : counts.back();
    neighbour.first += from.size();
    neighbour.second += to.size();
  }
  counts.append(last);

  SmallVector<AxisGroup> groups;
  int64_t own = 0, other = 0;
  for (auto [before, after] : counts) {
    AxisGroup &group = groups.emplace_back();
    std::generate_n(std::back_inserter(group.from), before,
                    [&] { return own++; });
    std::generate_n(std::back_inserter(group.to), after,
                    [&] { return other++; });
  }
  return groups;
}

Value buildReshape(OpBuilder &builder, Location loc, Value tensor,
                   ArrayRef<SizeFormula> sizes, SizeClasses *classes) {
  tensor = ir::stripReshapes(tensor);
  if (Value uniform = buildUniform(builder, loc, tensor, sizes))
    return uniform;
  SmallVector<ReassociationIndices> joined, split;
  if (rankOf(tensor) > 0 && !sizes.empty())
    for (const AxisGroup &group :
         matchAxes(ir::formulasOf(tensor), sizes, classes)) {
      joined.push_back(group.from);
      split.push_back(group.to);
    }
  return expand(builder, loc, collapse(builder, loc, tensor, joined), split,
                sizes);
}

Value buildReshape(OpBuilder &builder, Location loc, Value tensor,
                   ArrayRef<OpFoldResult> sizes) {
  return buildReshape(builder, loc, tensor, toFormulas(sizes));
}

Value buildSlice(OpBuilder &builder, Location loc, Value tensor,
                 ArrayRef<SliceRange> ranges, SizeClasses *classes) {
  Formulas offsets, sizes, steps;
  bool isWhole = true;
  for (auto [range, own] : llvm::zip_equal(ranges, ir::formulasOf(tensor))) {
    offsets.push_back(range.offset);
    sizes.push_back(range.size);
    steps.push_back(range.size.equals(1) ? range.size : range.step);
    isWhole &= range.offset.equals(0) && steps.back().equals(1) &&
               areEqual(range.size, own, classes);
  }
  if (isWhole)
    return tensor;
  if (Value uniform = buildUniform(builder, loc, tensor, sizes))
    return uniform;
  SmallVector<OpFoldResult> first = buildAll(builder, loc, offsets);
  SmallVector<OpFoldResult> counts = buildAll(builder, loc, sizes);
  return tensor::ExtractSliceOp::create(builder, loc, tensor, first, counts,
                                        buildAll(builder, loc, steps));
}

LogicalResult refreshViews(Block &body) {
  for (Operation &op : llvm::make_early_inc_range(body))
    if (ir::isViewOp(&op) && failed(refresh(&op)))
      return failure();
  return success();
}

} // namespace hetero::passes
