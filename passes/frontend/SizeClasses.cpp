#include "passes/frontend/SizeClasses.h"

#include "passes/frontend/Cleanup.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace hetero::passes {
namespace {

using Size = ir::FunctionSignature::Size;

/// The ops that may go into one size, which every launch then evaluates.
constexpr int kMaxOpsInTerm = 64;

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

/// Constants come first, then the axes of arguments in order, then the rest.
std::pair<int64_t, int64_t> precedenceOf(Attribute term) {
  Size size = asSize(term).value_or(Size{.input = INT64_MAX});
  return {size.input, size.axis};
}

StringRef operatorOf(arith::CmpIPredicate predicate) {
  using enum arith::CmpIPredicate;
  switch (predicate) {
  case eq:
    return "==";
  case ne:
    return "!=";
  case slt:
  case ult:
    return "<";
  case sle:
  case ule:
    return "<=";
  case sgt:
  case ugt:
    return ">";
  case sge:
  case uge:
    return ">=";
  }
  return {};
}

/// The name of `op` in a term, or nothing if a launch cannot evaluate it. Sizes
/// are far from 2^63, so the signed and unsigned forms of an op share a name.
StringRef operatorOf(Operation *op) {
  return TypeSwitch<Operation *, StringRef>(op)
      .Case([](arith::AddIOp) { return "+"; })
      .Case([](arith::SubIOp) { return "-"; })
      .Case([](arith::MulIOp) { return "*"; })
      .Case<arith::DivSIOp, arith::DivUIOp>([](auto) { return "/"; })
      .Case<arith::RemSIOp, arith::RemUIOp>([](auto) { return "%"; })
      .Case([](arith::FloorDivSIOp) { return "floordiv"; })
      .Case<arith::CeilDivSIOp, arith::CeilDivUIOp>(
          [](auto) { return "ceildiv"; })
      .Case<arith::MinSIOp, arith::MinUIOp>([](auto) { return "min"; })
      .Case<arith::MaxSIOp, arith::MaxUIOp>([](auto) { return "max"; })
      .Case([](arith::ShLIOp) { return "<<"; })
      .Case<arith::ShRSIOp, arith::ShRUIOp>([](auto) { return ">>"; })
      .Case([](arith::AndIOp) { return "&"; })
      .Case([](arith::OrIOp) { return "|"; })
      .Case([](arith::XOrIOp) { return "^"; })
      .Case([](arith::CmpIOp cmp) { return operatorOf(cmp.getPredicate()); })
      .Case([](arith::SelectOp) { return "select"; })
      .Default([](Operation *) { return StringRef(); });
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

/// Null if a launch could not evaluate `scalar`.
Attribute SizeClasses::termOf(Value scalar, int &opsLeft) const {
  Builder builder(scalar.getContext());
  if (!scalar.getType().isIntOrIndex() || --opsLeft < 0)
    return {};
  if (auto argument = dyn_cast<BlockArgument>(scalar))
    return builder.getI64ArrayAttr({argument.getArgNumber()});
  if (APInt number; matchPattern(scalar, m_ConstantInt(&number)))
    return constantTerm(scalar.getContext(), number.getBitWidth() == 1
                                                 ? number.getBoolValue()
                                                 : number.getSExtValue());
  Operation *op = scalar.getDefiningOp();
  if (auto dim = dyn_cast<tensor::DimOp>(op)) {
    int64_t axis = dim.getConstantIndex().value_or(-1);
    bool exists = axis >= 0 && axis < rankOf(dim.getSource());
    return exists ? termOf({dim.getSource(), axis}) : Attribute();
  }
  if (isa<arith::IndexCastOp, arith::IndexCastUIOp, arith::ExtSIOp,
          arith::ExtUIOp, arith::TruncIOp>(op))
    return termOf(op->getOperand(0), opsLeft);

  StringRef name = operatorOf(op);
  if (name.empty())
    return {};
  SmallVector<Attribute> parts = {builder.getStringAttr(name)};
  for (Value operand : op->getOperands())
    if (!parts.emplace_back(termOf(operand, opsLeft)))
      return {};
  return builder.getArrayAttr(parts);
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

/// A size that no launch can evaluate goes unchecked. That is safe, because
/// `hetero-infer-signature` refuses it if a kernel comes to rely on it.
LogicalResult SizeClasses::requireSize(TensorAxis axis, OpFoldResult size,
                                       Location loc) {
  int opsLeft = kMaxOpsInTerm;
  std::optional<int64_t> constant = getConstantIntValue(size);
  Attribute term = constant ? constantTerm(loc.getContext(), *constant)
                            : termOf(cast<Value>(size), opsLeft);
  if (Attribute known = termOf(axis))
    return unify(known, term, loc);
  terms[axis] = term;
  return success();
}

LogicalResult SizeClasses::requireSameShape(Value tensor, Value other,
                                            Location loc) {
  for (int64_t axis : llvm::seq(rankOf(tensor)))
    if (failed(requireEqual({tensor, axis}, {other, axis}, loc)))
      return failure();
  return success();
}

LogicalResult SizeClasses::addOp(Operation *op) {
  if (!isa<ir::GemmOp, ir::MapOp>(op))
    return success();
  Location loc = op->getLoc();
  if (auto gemm = dyn_cast<ir::GemmOp>(op)) {
    SmallVector<TensorAxis> k = findAxes(gemm, ir::Role::K);
    if (failed(requireEqual(k[0], k[1], loc)))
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
  return asSize(representativeOf(termOf(axis))).value_or(Size());
}

LogicalResult SizeClasses::recordLost(func::FuncOp function) const {
  SizeClasses remaining;
  if (failed(remaining.addFunction(function)))
    return failure();
  size_t implied = remaining.equalities.size();
  for (auto [term, other] : equalities)
    if (failed(remaining.unify(term, other, function.getLoc())))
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
