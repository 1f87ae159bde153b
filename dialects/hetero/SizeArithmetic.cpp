// Translates between formulas and the `arith` ops that compute sizes.

#include "dialects/hetero/HeteroOps.h"
#include "dialects/hetero/SizeFormula.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;

namespace hetero::ir {
namespace {

struct Spelling {
  StringRef op, signedName, unsignedName;
};

/// Sizes are far from 2^63, so the two forms of an op share an operator.
constexpr Spelling kOps[] = {
    {"+", "arith.addi"},
    {"-", "arith.subi"},
    {"*", "arith.muli"},
    {"/", "arith.divsi", "arith.divui"},
    {"%", "arith.remsi", "arith.remui"},
    {"floordiv", "arith.floordivsi"},
    {"ceildiv", "arith.ceildivsi", "arith.ceildivui"},
    {"min", "arith.minsi", "arith.minui"},
    {"max", "arith.maxsi", "arith.maxui"},
    {"<<", "arith.shli"},
    {">>", "arith.shrsi", "arith.shrui"},
    {"&", "arith.andi"},
    {"|", "arith.ori"},
    {"^", "arith.xori"},
    {"select", "arith.select"},
};
constexpr Spelling kPredicates[] = {
    {"==", "eq"},         {"!=", "ne"},        {"<", "slt", "ult"},
    {"<=", "sle", "ule"}, {">", "sgt", "ugt"}, {">=", "sge", "uge"},
};

const Spelling *findName(ArrayRef<Spelling> table, StringRef name) {
  const Spelling *found = llvm::find_if(table, [&](const Spelling &each) {
    return each.signedName == name || each.unsignedName == name;
  });
  return found == table.end() ? nullptr : found;
}

const Spelling *findOperator(ArrayRef<Spelling> table, StringRef op) {
  const Spelling *found = std::ranges::find(table, op, &Spelling::op);
  return found == table.end() ? nullptr : found;
}

SizeFormula compare(arith::CmpIOp op, SizeFormula x, SizeFormula y) {
  StringRef name = stringifyEnum(op.getPredicate());
  const Spelling *predicate = findName(kPredicates, name);
  SizeFormula result = SizeFormula::apply(predicate->op, {x, y});
  if (name != predicate->unsignedName)
    return result;
  // Without a sign, a negative number is greater than all others.
  SizeFormula zero = SizeFormula::ofConstant(op.getContext(), 0);
  for (SizeFormula operand : {x, y})
    if (!operand.isNonNegative())
      result = SizeFormula::apply(
          "^", {result, SizeFormula::apply("<", {operand, zero})});
  return result;
}

Value buildValue(OpBuilder &builder, Location loc, SizeFormula formula) {
  return getValueOrCreateConstantIndexOp(builder, loc,
                                         formula.build(builder, loc));
}

} // namespace

int SizeFormula::countOperands(StringRef op) {
  if (!findOperator(kOps, op) && !findOperator(kPredicates, op))
    return -1;
  return op == "select" ? 3 : 2;
}

/// The operands have been traced. A boolean is 0 or 1.
SizeFormula ScalarTracer::traceOp(Value scalar, AxisLookup sizeOf) {
  MLIRContext *context = scalar.getContext();
  if (!scalar.getType().isIntOrIndex())
    return {};
  if (auto argument = dyn_cast<BlockArgument>(scalar))
    return isa<func::FuncOp>(argument.getOwner()->getParentOp())
               ? SizeFormula::ofScalar(argument)
               : SizeFormula();
  if (APInt number; matchPattern(scalar, m_ConstantInt(&number)))
    return SizeFormula::ofConstant(context, number.getBitWidth() == 1
                                                ? number.getBoolValue()
                                                : number.getSExtValue());
  Operation *op = scalar.getDefiningOp();
  if (auto dim = dyn_cast<tensor::DimOp>(op)) {
    int64_t axis = dim.getConstantIndex().value_or(-1);
    auto type = dyn_cast<RankedTensorType>(dim.getSource().getType());
    bool exists = type && axis >= 0 && axis < type.getRank();
    return exists ? sizeOf(dim.getSource(), axis) : SizeFormula();
  }
  SmallVector<SizeFormula> operands = llvm::map_to_vector(
      op->getOperands(), [&](Value operand) { return known.lookup(operand); });
  SizeFormula result;
  if (isa<arith::IndexCastOp, arith::ExtSIOp>(op) &&
      op->getOperand(0).getType().isInteger(1))
    result = SizeFormula::ofConstant(context, 0) - operands[0];
  else if (isa<arith::IndexCastOp, arith::IndexCastUIOp, arith::ExtSIOp,
               arith::ExtUIOp, arith::TruncIOp>(op))
    result = operands[0];
  else if (auto comparison = dyn_cast<arith::CmpIOp>(op))
    return compare(comparison, operands[0], operands[1]);
  else if (const Spelling *found = findName(kOps, op->getName().getStringRef()))
    result = SizeFormula::apply(found->op, operands);
  if (scalar.getType().isInteger(1))
    return SizeFormula::apply("&",
                              {result, SizeFormula::ofConstant(context, 1)});
  return result;
}

SizeFormula ScalarTracer::trace(Value scalar, AxisLookup sizeOf) {
  // A chain of scalar ops can be too long to follow by recursion.
  SmallVector<Value> pending = {scalar};
  while (!pending.empty()) {
    Value next = pending.back();
    size_t count = pending.size();
    if (Operation *op = next.getDefiningOp(); op && !known.contains(next))
      for (Value operand : op->getOperands())
        if (operand.getType().isIntOrIndex() && !known.contains(operand))
          pending.push_back(operand);
    if (pending.size() > count)
      continue;
    if (!known.contains(next)) {
      SizeFormula formula = traceOp(next, sizeOf);
      known[next] = formula;
    }
    pending.pop_back();
  }
  return known.lookup(scalar);
}

OpFoldResult SizeFormula::build(OpBuilder &builder, Location loc) const {
  if (std::optional<int64_t> constant = asConstant())
    return builder.getIndexAttr(*constant);
  Type index = builder.getIndexType();
  if (auto source = asArgument()) {
    Value argument = builder.getInsertionBlock()
                         ->getParent()
                         ->getParentOfType<func::FuncOp>()
                         .getArgument(source->first);
    if (source->second < 0)
      return convertScalar(builder, loc, argument, index);
    return tensor::DimOp::create(builder, loc, argument, source->second)
        .getResult();
  }
  auto list = cast<ArrayAttr>(attribute);
  StringRef op = cast<StringAttr>(list[0]).getValue();
  SmallVector<Value> operands;
  for (Attribute operand : llvm::drop_begin(list))
    operands.push_back(buildValue(builder, loc, SizeFormula(operand)));
  if (const Spelling *found = findOperator(kPredicates, op)) {
    Value holds =
        arith::CmpIOp::create(builder, loc,
                              arith::symbolizeCmpIPredicate(found->signedName)
                                  .value_or(arith::CmpIPredicate::eq),
                              operands[0], operands[1]);
    return convertScalar(builder, loc, holds, index, /*isUnsigned=*/true);
  }
  if (op == "select")
    operands[0] = arith::CmpIOp::create(
        builder, loc, arith::CmpIPredicate::ne, operands[0],
        arith::ConstantIndexOp::create(builder, loc, 0));
  return builder
      .create(loc, builder.getStringAttr(findOperator(kOps, op)->signedName),
              operands, index)
      ->getResult(0);
}

} // namespace hetero::ir
