#include "passes/legalize/Activations.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

// Each function here gives the `x` of its formula, or null if the value has
// another form. Null may be passed on.

namespace hetero::passes {
namespace {

bool isConstant(Value value, double expected) {
  if (auto broadcast = value.getDefiningOp<vector::BroadcastOp>())
    value = broadcast.getSource();
  APFloat found(0.0);
  if (!matchPattern(value, m_ConstantFloat(&found)))
    return false;
  APFloat rounded(expected);
  bool isInexact = false;
  rounded.convert(found.getSemantics(), APFloat::rmNearestTiesToEven,
                  &isInexact);
  return found.bitwiseIsEqual(rounded);
}

template <typename Op>
Op definedBy(Value value) {
  return value ? value.getDefiningOp<Op>() : Op();
}

/// `Op(x)`
template <typename Op>
Value argumentOf(Value value) {
  auto op = definedBy<Op>(value);
  return op ? op->getOperand(0) : Value();
}

/// What `match` makes of the two operands of `Op`, in either order.
template <typename Op, typename Match>
Value eitherWay(Value value, Match match) {
  auto op = definedBy<Op>(value);
  if (!op)
    return {};
  Value x = match(op->getOperand(0), op->getOperand(1));
  return x ? x : match(op->getOperand(1), op->getOperand(0));
}

/// `x Op constant`
template <typename Op>
Value beside(Value value, double constant) {
  return eitherWay<Op>(value, [&](Value x, Value other) {
    return isConstant(other, constant) ? x : Value();
  });
}

Value ifSame(Value x, Value other) { return x == other ? x : Value(); }

Value matchSilu(Value value) {
  auto quotient = definedBy<arith::DivFOp>(value);
  if (!quotient)
    return {};
  return ifSame(
      quotient.getLhs(),
      argumentOf<arith::NegFOp>(matchOnePlus<math::ExpOp>(quotient.getRhs())));
}

/// `x * fma(x * x, kCubic, kLinear)`
Value matchGeluCubic(Value value) {
  return eitherWay<arith::MulFOp>(value, [](Value x, Value factor) {
    auto sum = definedBy<math::FmaOp>(factor);
    if (!sum || !isConstant(sum.getB(), ActivationMatch::kCubic) ||
        !isConstant(sum.getC(), ActivationMatch::kLinear))
      return Value();
    return ifSame(x, eitherWay<arith::MulFOp>(sum.getA(), ifSame));
  });
}

Value matchGelu(Value value) {
  return eitherWay<arith::MulFOp>(value, [](Value half, Value gate) {
    return ifSame(beside<arith::MulFOp>(half, 0.5),
                  matchGeluCubic(matchOnePlus<math::TanhOp>(gate)));
  });
}

Value matchGeluErf(Value value) {
  auto sum = definedBy<math::FmaOp>(value);
  if (!sum || sum.getA() != sum.getC())
    return {};
  return ifSame(beside<arith::MulFOp>(sum.getA(), 0.5),
                beside<arith::MulFOp>(argumentOf<math::ErfOp>(sum.getB()),
                                      ActivationMatch::kErfScale));
}

} // namespace

template <typename Function>
Value matchOnePlus(Value sum) {
  return argumentOf<Function>(beside<arith::AddFOp>(sum, 1));
}
template Value matchOnePlus<math::ExpOp>(Value);
template Value matchOnePlus<math::TanhOp>(Value);

std::optional<ActivationMatch> ActivationMatch::endingWith(Operation *op) {
  if (op->getNumResults() != 1)
    return std::nullopt;
  Value result = op->getResult(0);
  if (!isa<Float32Type, Float64Type>(getElementTypeOrSelf(result)))
    return std::nullopt;
  if (Value x = matchSilu(result))
    return ActivationMatch{Kind::Silu, x};
  if (Value x = matchGelu(result))
    return ActivationMatch{Kind::Gelu, x};
  if (Value x = matchGeluErf(result))
    return ActivationMatch{Kind::GeluErf, x};
  return std::nullopt;
}

} // namespace hetero::passes
