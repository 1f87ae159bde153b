#include "passes/legalize/Integers.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;

namespace hetero::passes {
namespace {

bool isBoolean(Type type) { return getElementTypeOrSelf(type).isInteger(1); }

/// The results of an op on i1 that is simpler in logic than in i8, or none.
SmallVector<Number, 2> inLogic(Emitter &emitter, Operation *op) {
  Number a(emitter, op->getOperands().front());
  Number b(emitter, op->getOperands().back());
  if (isa<math::AbsIOp, math::CtPopOp>(op))
    return {a};
  if (isa<math::CountLeadingZerosOp, math::CountTrailingZerosOp>(op))
    return {a ^ 1};
  if (isa<arith::AddUIExtendedOp>(op))
    return {a ^ b, a & b};
  if (isa<arith::MulSIExtendedOp, arith::MulUIExtendedOp>(op))
    return {a & b, a.like(0)};
  return {};
}

bool isSignedDivision(Operation *op) {
  return isa<arith::DivSIOp, arith::RemSIOp, arith::CeilDivSIOp,
             arith::FloorDivSIOp>(op);
}

bool isDivision(Operation *op) {
  return isSignedDivision(op) ||
         isa<arith::DivUIOp, arith::RemUIOp, arith::CeilDivUIOp>(op);
}

bool isShift(Operation *op) {
  return isa<arith::ShLIOp, arith::ShRSIOp, arith::ShRUIOp>(op);
}

bool readsNumbers(Operation *op) {
  if (auto compare = dyn_cast<arith::CmpIOp>(op))
    return compare.getPredicate() != arith::CmpIPredicate::eq &&
           compare.getPredicate() != arith::CmpIPredicate::ne;
  return isDivision(op) || isShift(op) ||
         isa<arith::AddIOp, arith::SubIOp, arith::MulIOp, arith::MaxSIOp,
             arith::MaxUIOp, arith::MinSIOp, arith::MinUIOp, arith::SIToFPOp,
             arith::UIToFPOp, math::FPowIOp>(op);
}

/// Divides by 1 where the division would be undefined: by zero, and of the most
/// negative number by -1.
void guardDivision(Operation *op, const Number &a, const Number &b) {
  APInt known;
  if (matchPattern(b.value(), m_ConstantInt(&known)) &&
      known.isStrictlyPositive())
    return;
  Number undefined = b.equals(0);
  if (isSignedDivision(op))
    undefined =
        undefined |
        (b.equals(-1) & a.equals(a.like(APInt::getSignedMinValue(a.width()))));
  op->setOperand(1, b.unless(undefined, 1).value());
}

/// A quotient that rounds up or down, from the one that rounds towards zero.
Number roundedQuotient(Operation *op, const Number &a, const Number &b) {
  if (isa<arith::CeilDivUIOp>(op)) {
    Number quotient = a.apply<arith::DivUIOp>(b);
    return quotient.unless((quotient * b).differs(a), quotient + 1);
  }
  Number quotient = a.apply<arith::DivSIOp>(b);
  Number inexact = (quotient * b).differs(a);
  return isa<arith::CeilDivSIOp>(op)
             ? quotient.unless(inexact & ((a ^ b) >= 0), quotient + 1)
             : quotient.unless(inexact & ((a ^ b) < 0), quotient - 1);
}

/// A count of the width or more shifts every bit out, where LLVM's shift would
/// give poison.
void guardShift(Operation *op, const Number &a, const Number &count) {
  APInt known;
  if (matchPattern(count.value(), m_ConstantInt(&known)) &&
      known.ult(a.width()))
    return;
  Number fits = count.isBelow(a.width());
  op->setOperand(1, a.like(a.width() - 1).unless(fits, count).value());
  if (!isa<arith::ShRSIOp>(op))
    op->setOperand(0, a.like(0).unless(fits, a).value());
}

} // namespace

std::pair<Number, Number> multiplyUnsigned(const Number &a, const Number &b) {
  unsigned width = a.width();
  if (width < 64) {
    Type wide = a.builder().getIntegerType(2 * width);
    Number product = a.to<arith::ExtUIOp>(wide) * b.to<arith::ExtUIOp>(wide);
    return {product.to<arith::TruncIOp>(a.element()),
            product.shiftedDown(width).to<arith::TruncIOp>(a.element())};
  }
  // No back end need have i128, so this is long multiplication in halves.
  auto low = [](const Number &x) { return x & 0xffffffff; };
  auto high = [](const Number &x) { return x.shiftedDown(32); };
  Number first = high(a) * low(b) + high(low(a) * low(b));
  Number second = low(a) * high(b) + low(first);
  return {a * b, high(a) * high(b) + high(first) + high(second)};
}

void widenBooleans(Emitter &emitter, Operation *op) {
  if (!llvm::any_of(op->getOperandTypes(), isBoolean))
    return;
  emitter.moveTo(op);
  if (SmallVector<Number, 2> results = inLogic(emitter, op); !results.empty())
    return replace(op, results);
  if (!readsNumbers(op))
    return;

  // Extending the sign keeps the unsigned order too. Only a cast would see
  // that true has become 255, and not 1.
  Type byte = emitter.getI8Type();
  bool isUnsigned = isa<arith::UIToFPOp>(op);
  for (OpOperand &operand : op->getOpOperands()) {
    Number x(emitter, operand.get());
    if (isBoolean(x.element()))
      operand.set(
          (isUnsigned ? x.to<arith::ExtUIOp>(byte) : x.to<arith::ExtSIOp>(byte))
              .value());
  }
  Value result = op->getResult(0);
  if (isa<arith::CmpIOp>(op) || !isBoolean(result.getType()))
    return;
  Number wide(emitter, result);
  result.setType(wide.withElement(byte));
  emitter.setInsertionPointAfter(op);
  Value bit = wide.to<arith::TruncIOp>(emitter.getI1Type()).value();
  result.replaceAllUsesExcept(bit, bit.getDefiningOp());
}

void expandIntegerOp(Emitter &emitter, Operation *op) {
  if (!isDivision(op) && !isShift(op) &&
      !isa<arith::AddUIExtendedOp, arith::MulSIExtendedOp,
           arith::MulUIExtendedOp>(op))
    return;
  emitter.moveTo(op);
  Number a(emitter, op->getOperand(0));
  Number b(emitter, op->getOperand(1));
  if (isShift(op))
    return guardShift(op, a, b);
  if (isDivision(op)) {
    guardDivision(op, a, b);
    if (isa<arith::CeilDivSIOp, arith::CeilDivUIOp, arith::FloorDivSIOp>(op))
      replace(op, roundedQuotient(op, a, {emitter, op->getOperand(1)}));
    return;
  }
  if (isa<arith::AddUIExtendedOp>(op)) {
    Number sum = a + b;
    return replace(op, {sum, sum.isBelow(a)});
  }
  auto [low, high] = multiplyUnsigned(a, b);
  // Read as unsigned, a negative factor is too large by 2^width.
  if (unsigned sign = a.width() - 1; isa<arith::MulSIExtendedOp>(op))
    high = high - ((a >> sign) & b) - ((b >> sign) & a);
  replace(op, {low, high});
}

} // namespace hetero::passes
