#include "passes/frontend/SizeClasses.h"

#include "dialects/hetero/StridedView.h"
#include "passes/frontend/Cleanup.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;

namespace hetero::passes {
namespace {

using ir::SizeFormula;
using Size = ir::FunctionSignature::Size;

Attribute constantTerm(MLIRContext *context, int64_t size) {
  return Builder(context).getI64IntegerAttr(size);
}

Attribute argumentTerm(BlockArgument argument, int64_t axis) {
  return Builder(argument.getContext())
      .getI64ArrayAttr({argument.getArgNumber(), axis});
}

/// The constant or the axis of an argument that `term` is, if it is one.
std::optional<Size> asSize(Attribute term) {
  if (auto constant = dyn_cast<IntegerAttr>(term))
    return Size{.constant = constant.getInt()};
  auto list = cast<ArrayAttr>(term);
  if (list.size() != 2 || !isa<IntegerAttr>(list[0]))
    return std::nullopt;
  return Size{.input = cast<IntegerAttr>(list[0]).getInt(),
              .axis = cast<IntegerAttr>(list[1]).getInt()};
}

/// Constants come first, then the axes of arguments in order, then formulas of
/// those, then the rest.
std::pair<int64_t, int64_t> precedenceOf(Attribute term) {
  if (std::optional<Size> size = asSize(term))
    return {size->input, size->axis};
  return {INT64_MAX, SizeFormula(term).dependsOnlyOnShapes() ? 0 : 1};
}

} // namespace

/// Null for a tensor from any other op, about which nothing is known.
Attribute SizeClasses::termOf(TensorAxis of) const {
  auto [tensor, axis] = of;
  if (RankedTensorType type = tensorTypeOf(tensor); !type.isDynamicDim(axis))
    return constantTerm(tensor.getContext(), type.getDimSize(axis));
  if (auto argument = dyn_cast<BlockArgument>(tensor))
    return argumentTerm(argument, axis);
  return terms.lookup(of);
}

SizeFormula SizeClasses::formulaOf(OpFoldResult number) {
  if (std::optional<int64_t> constant = getConstantIntValue(number);
      constant && isa<Attribute>(number))
    return SizeFormula::ofConstant(number.getContext(), *constant);
  return scalars.trace(cast<Value>(number), [&](Value tensor, int64_t axis) {
    return SizeFormula(termOf({tensor, axis}));
  });
}

/// Replaces each argument's size by the constant or axis of its class.
SizeFormula SizeClasses::normalize(SizeFormula formula) {
  return formula.substitute([&](int64_t input, int64_t axis) {
    Builder builder(formula.term().getContext());
    return SizeFormula(
        axis < 0 ? builder.getI64ArrayAttr({input})
                 : representativeOf(builder.getI64ArrayAttr({input, axis})));
  });
}

bool SizeClasses::areEqual(SizeFormula size, SizeFormula other) {
  return size && other &&
         (representativeOf(size.term()) == representativeOf(other.term()) ||
          normalize(size).equals(normalize(other)));
}

Attribute SizeClasses::representativeOf(Attribute term) {
  return representatives.lookup_or(classes.getOrInsertLeaderValue(term), term);
}

LogicalResult SizeClasses::unify(Attribute term, Attribute other,
                                 Location loc) {
  if (!term || !other)
    return success();
  Attribute first = representativeOf(term), second = representativeOf(other);
  if (first == second)
    return success();
  if (isa<IntegerAttr>(first) && isa<IntegerAttr>(second))
    return emitError(loc) << "a size must be both "
                          << cast<IntegerAttr>(first).getInt() << " and "
                          << cast<IntegerAttr>(second).getInt();
  representatives[*classes.unionSets(term, other)] =
      precedenceOf(second) < precedenceOf(first) ? second : first;
  equalities.push_back({term, other});
  return success();
}

LogicalResult SizeClasses::requireEqual(TensorAxis axis, TensorAxis other,
                                        Location loc) {
  // An axis of unknown size must still tie together those that it meets.
  if (!termOf(axis))
    terms[axis] = termOf(other);
  else if (!termOf(other))
    terms[other] = termOf(axis);
  return unify(termOf(axis), termOf(other), loc);
}

LogicalResult SizeClasses::requireEqual(SizeFormula size, SizeFormula other,
                                        Location loc) {
  return unify(size.term(), other.term(), loc);
}

/// A size that no launch can evaluate goes unchecked. That is safe, because
/// `hetero-infer-signature` refuses it if a kernel comes to rely on it.
LogicalResult SizeClasses::requireFormula(TensorAxis axis, SizeFormula size,
                                          Location loc) {
  if (Attribute known = termOf(axis))
    return unify(known, size.term(), loc);
  terms[axis] = size.term();
  return success();
}

LogicalResult SizeClasses::requireSize(TensorAxis axis, OpFoldResult size,
                                       Location loc) {
  return requireFormula(axis, formulaOf(size), loc);
}

LogicalResult SizeClasses::addAssertion(Attribute condition, Location loc) {
  auto list = dyn_cast<ArrayAttr>(condition);
  if (!list || list[0] != StringAttr::get(loc.getContext(), "=="))
    return success();
  // The assertion is its own record.
  size_t recorded = equalities.size();
  LogicalResult result = unify(list[1], list[2], loc);
  equalities.truncate(recorded);
  return result;
}

LogicalResult SizeClasses::addView(Operation *op) {
  Location loc = op->getLoc();
  Value source = op->getOperand(0), result = op->getResult(0);
  auto productAlong = [&](Value tensor, ArrayRef<int64_t> axes) {
    return ir::productOf(op->getContext(),
                         llvm::map_to_vector(axes, [&](int64_t axis) {
                           return SizeFormula(termOf({tensor, axis}));
                         }));
  };
  if (isa<tensor::CastOp>(op))
    return requireSameShape(result, source, loc);
  if (auto collapse = dyn_cast<tensor::CollapseShapeOp>(op)) {
    for (auto [axis, group] :
         llvm::enumerate(collapse.getReassociationIndices()))
      if (failed(
              requireFormula({result, axis}, productAlong(source, group), loc)))
        return failure();
    return success();
  }
  auto expand = dyn_cast<tensor::ExpandShapeOp>(op);
  ValueRange sizes = expand ? expand.getOutputShape()
                            : cast<tensor::ExtractSliceOp>(op).getSizes();
  RankedTensorType type = tensorTypeOf(result);
  for (int64_t axis : llvm::seq(type.getRank()))
    if (type.isDynamicDim(axis) &&
        failed(requireSize({result, axis}, sizes[type.getDynamicDimIndex(axis)],
                           loc)))
      return failure();
  if (expand)
    for (auto [axis, group] : llvm::enumerate(expand.getReassociationIndices()))
      if (failed(
              requireFormula({source, axis}, productAlong(result, group), loc)))
        return failure();
  return success();
}

LogicalResult SizeClasses::requireSameShape(Value tensor, Value other,
                                            Location loc) {
  for (int64_t axis : llvm::seq(rankOf(tensor)))
    if (failed(requireEqual({tensor, axis}, {other, axis}, loc)))
      return failure();
  return success();
}

LogicalResult SizeClasses::addReduce(ir::ReduceOp op) {
  for (Value input : op.getInputs())
    if (failed(requireSameShape(op.getInputs().front(), input, op.getLoc())))
      return failure();
  for (Value result : op.getResults())
    for (int64_t axis : llvm::seq(rankOf(result)))
      for (TensorAxis source : findSourceAxes({result, axis}))
        if (failed(requireEqual({result, axis}, source, op.getLoc())))
          return failure();
  return success();
}

LogicalResult SizeClasses::addOp(Operation *op) {
  if (ir::isViewOp(op))
    return addView(op);
  if (auto reduce = dyn_cast<ir::ReduceOp>(op))
    return addReduce(reduce);
  if (!isa<ir::GemmOp, ir::MapOp>(op))
    return success();
  Location loc = op->getLoc();
  if (auto gemm = dyn_cast<ir::GemmOp>(op)) {
    SmallVector<TensorAxis> k = findAxes(gemm, ir::Role::K);
    if (failed(requireEqual(k[0], k[1], loc)))
      return failure();
    if (gemm.getEnds() &&
        failed(requireEqual(findAxes(gemm, ir::Role::Batch).front(),
                            {gemm.getEnds(), 0}, loc)))
      return failure();
  }
  Value result = op->getResult(0);
  auto map = dyn_cast<ir::MapOp>(op);
  for (int64_t axis : llvm::seq(rankOf(result))) {
    for (TensorAxis source : findSourceAxes({result, axis}))
      if (failed(requireEqual({result, axis}, source, loc)))
        return failure();
    Value size = map ? findSizeOperand(map, axis) : Value();
    if (size && failed(requireSize({result, axis}, size, loc)))
      return failure();
  }
  return success();
}

LogicalResult SizeClasses::addFunction(func::FuncOp function) {
  // A term may date from before its argument's type became static.
  for (BlockArgument argument : function.getArguments())
    for (int64_t axis : llvm::seq(rankOf(argument)))
      if (failed(unify(argumentTerm(argument, axis), termOf({argument, axis}),
                       argument.getLoc())))
        return failure();
  if (auto list = function->getAttrOfType<ArrayAttr>(ir::kAssertionsAttrName))
    for (ArrayAttr pair : list.getAsRange<ArrayAttr>())
      if (failed(addAssertion(pair[0], function.getLoc())))
        return failure();
  for (Operation &op : function.front())
    if (failed(addOp(&op)))
      return failure();
  Operation *terminator = function.front().getTerminator();
  for (auto [index, result] : llvm::enumerate(terminator->getOperands())) {
    Value updated = findUpdatedArgument(function, index);
    if (updated && rankOf(updated) == rankOf(result) &&
        failed(requireSameShape(result, updated, terminator->getLoc())))
      return failure();
  }
  return success();
}

LogicalResult SizeClasses::addRecorded(func::FuncOp function) {
  auto checks = function->getAttrOfType<ArrayAttr>(ir::kSizeChecksAttrName);
  if (!checks)
    return success();
  for (ArrayAttr pair : checks.getAsRange<ArrayAttr>())
    if (failed(unify(pair[0], pair[1], function.getLoc())))
      return failure();
  return success();
}

Size SizeClasses::sizeOf(TensorAxis axis) {
  Attribute term = representativeOf(termOf(axis));
  if (SizeFormula simpler = normalize(SizeFormula(term)))
    term = simpler.term();
  return asSize(term).value_or(Size{.formula = term});
}

void SizeClasses::recordFormulas(func::FuncOp function) {
  Builder builder(function.getContext());
  SetVector<Attribute> checks;
  if (auto list = function->getAttrOfType<ArrayAttr>(ir::kSizeChecksAttrName))
    checks.insert_range(list);
  for (auto [term, other] : equalities)
    if (!normalize(SizeFormula(term)).equals(normalize(SizeFormula(other))))
      checks.insert(builder.getArrayAttr({term, other}));
  if (!checks.empty())
    function->setAttr(ir::kSizeChecksAttrName,
                      builder.getArrayAttr(checks.getArrayRef()));
}

LogicalResult SizeClasses::recordLost(func::FuncOp function) const {
  SizeClasses remaining;
  if (failed(remaining.addFunction(function)))
    return failure();
  size_t implied = remaining.equalities.size();
  for (auto [term, other] : equalities)
    if (!remaining.areEqual(SizeFormula(term), SizeFormula(other)) &&
        failed(remaining.unify(term, other, function.getLoc())))
      return failure();

  Builder builder(function.getContext());
  SmallVector<Attribute> lost;
  for (const auto &pair : llvm::drop_begin(remaining.equalities, implied))
    lost.push_back(builder.getArrayAttr(pair));
  if (lost.empty())
    function->removeAttr(ir::kSizeChecksAttrName);
  else
    function->setAttr(ir::kSizeChecksAttrName, builder.getArrayAttr(lost));
  return success();
}

} // namespace hetero::passes
