#include "passes/raise/Output.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;

namespace hetero::raise {

InFlightDiagnostic refuse(Location loc) {
  return emitError(loc) << "cannot raise this loop nest: ";
}

void Output::fail(Location loc, const Twine &reason) {
  if (!std::exchange(isRefused, true))
    refuse(loc) << reason;
}

Value Output::buildVariable(ImplicitLocOpBuilder &at, Var number,
                            function_ref<Value(Var)> leaf) {
  const IndexVariable &variable = algebra[number];
  if (variable.kind == IndexVariable::Symbol)
    return getValueOrCreateCastToIndexLike(at, at.getLoc(), at.getIndexType(),
                                           variable.value);
  if (variable.kind == IndexVariable::Size) {
    int64_t axis = *variable.a.asConstant();
    if (isa<MemRefType>(variable.value.getType()))
      return at.createOrFold<memref::DimOp>(variable.value, axis);
    return at.createOrFold<tensor::DimOp>(variable.value, axis);
  }
  if (!variable.isDerived())
    return leaf(number);
  Value a = build(at, variable.a, leaf);
  if (variable.kind == IndexVariable::Alias)
    return a;
  Value b = build(at, variable.b, leaf);
  if (variable.kind == IndexVariable::Min)
    return at.createOrFold<arith::MinSIOp>(a, b);
  if (variable.kind == IndexVariable::Max)
    return at.createOrFold<arith::MaxSIOp>(a, b);
  return at.createOrFold<arith::FloorDivSIOp>(a, b);
}

Value Output::build(ImplicitLocOpBuilder &at, const IndexPolynomial &x,
                    function_ref<Value(Var)> leaf) {
  auto number = [&](int64_t value) -> Value {
    return arith::ConstantIndexOp::create(at, value);
  };
  if (x.asConstant())
    return number(*x.asConstant());
  if (algebra.isInvariant(x))
    if (&at != &builder || values.contains(x))
      return valueOf(x);
  Value sum;
  for (const auto &[monomial, coefficient] : llvm::reverse(x.terms())) {
    bool subtracts = sum && coefficient == -1;
    Value product;
    if (monomial.empty() || (coefficient != 1 && !subtracts))
      product = number(subtracts ? 1 : coefficient);
    for (Var factor : monomial) {
      IndexPolynomial alone = IndexPolynomial::of(factor);
      Value value = algebra[factor].isInvariant && x != alone
                        ? valueOf(alone)
                        : buildVariable(at, factor, leaf);
      product = product ? arith::MulIOp::create(at, value, product) : value;
    }
    if (subtracts)
      sum = arith::SubIOp::create(at, sum, product);
    else
      sum = sum ? arith::AddIOp::create(at, sum, product) : product;
  }
  return sum;
}

Value Output::valueOf(const IndexPolynomial &invariant) {
  if (!values.contains(invariant)) {
    Value value = build(builder, invariant, nullptr);
    values[invariant] = value;
  }
  return values[invariant];
}

OpFoldResult Output::foldedOf(const IndexPolynomial &invariant) {
  if (invariant.asConstant())
    return builder.getIndexAttr(*invariant.asConstant());
  return valueOf(invariant);
}

OpFoldResult Output::sizeOf(Var axis) {
  return foldedOf(algebra.max(algebra[axis].a, 0));
}

Polynomials Output::whenNotEmpty(ArrayRef<Var> axes) const {
  Polynomials constraints;
  for (Var axis : axes)
    constraints.push_back(algebra[axis].a - 1);
  return constraints;
}

void Output::require(const IndexPolynomial &goal, const Polynomials &when,
                     Location loc, const Twine &problem) {
  if (algebra.proves(goal, when))
    return;
  if (algebra.proves(-goal - 1, when))
    return fail(loc, problem);
  std::set<IndexPolynomial> conditions;
  for (const IndexPolynomial &condition : when)
    if (!algebra.proves(condition))
      conditions.insert(condition);
  Polynomials key(conditions.begin(), conditions.end());
  key.push_back(goal);
  if (!required.insert(key).second)
    return;

  auto compare = [&](arith::CmpIPredicate predicate, const IndexPolynomial &x) {
    // The negative terms go to the other side.
    IndexPolynomial right;
    for (const auto &[monomial, coefficient] : x.terms())
      right =
          right - IndexPolynomial(monomial, std::min<int64_t>(coefficient, 0));
    Value left = valueOf(x + right);
    return arith::CmpIOp::create(builder, loc, predicate, left, valueOf(right));
  };
  Value holds = compare(arith::CmpIPredicate::sge, goal);
  for (const IndexPolynomial &condition : conditions)
    holds = arith::OrIOp::create(builder, loc, holds,
                                 compare(arith::CmpIPredicate::slt, condition));
  std::string place;
  if (auto line = loc->findInstanceOf<FileLineColLoc>())
    place = llvm::formatv("in line {0}, ", line.getLine());
  cf::AssertOp::create(builder, loc, holds, (place + problem).str());
}

} // namespace hetero::raise
