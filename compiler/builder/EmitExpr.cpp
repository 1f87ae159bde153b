// In the code a boolean is an i1, and an i4 is a sign-extended byte.

#include "compiler/builder/EmitExpr.h"

#include "compiler/source/ElementTypes.h"
#include "passes/frontend/ScalarCode.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"

#include <cmath>

using namespace mlir;

namespace hetero::compiler {
namespace {

using Kind = ExprNode::Kind;
using passes::Axes;
using runtime::isUnsigned;

/// A node, and for each of its axes the axis of the code that it follows.
struct NodeAt {
  const ExprNode *node;
  Axes axes;

  const ExprNode *operator->() const { return node; }
  bool operator<(const NodeAt &other) const {
    return std::tie(node, axes) < std::tie(other.node, other.axes);
  }

  [[nodiscard]] NodeAt operand(size_t index) const {
    const ExprNode &inner = node->operand(index);
    if (node->kind != Kind::Rearrange)
      return {&inner, inner.shape.empty() ? Axes() : axes};
    return {&inner, llvm::map_to_vector(node->axes, [&](int64_t axis) {
              return axis < 0 ? ir::kBroadcastAxis : axes[axis];
            })};
  }
};

bool isPositive(const ExprNode &node) {
  return node.kind == Kind::Integer && node.integer > 0;
}

class ExprEmitter {
public:
  ExprEmitter(OpBuilder &builder, const Surroundings &surroundings)
      : builder(builder.getUnknownLoc(), builder), surroundings(surroundings) {}

  Value emit(const NodeAt &at);

private:
  Value compute(const NodeAt &at);
  Value emitAs(const NodeAt &at, ElementType type);
  Value emitIndex(const NodeAt &at);
  Value emitPlainIndex(const NodeAt &at);
  Value emitOperation(const NodeAt &at, ElementType type);
  Value emitCast(const NodeAt &at);
  Value emitOnIntegers(Kind kind, ArrayRef<Value> x, bool isUnsigned);
  Value emitOnReals(Kind kind, ArrayRef<Value> x);
  Value compare(Kind kind, Value x, Value y, bool isUnsigned = false);
  Value divide(const ExprNode &node, Value x, Value y);
  Value saturate(Value real, ElementType to);
  Value fromStored(Value stored, ElementType type);

  Type typeOf(ElementType type) {
    return type == ElementType::Bool ? builder.getI1Type()
                                     : toMlirType(builder.getContext(), type);
  }
  Value number(int64_t whole, Type type) {
    return type.isInteger() ? integer(whole, type)
                            : real(static_cast<double>(whole), type);
  }
  Value real(double number, Type type) {
    return arith::ConstantOp::create(builder,
                                     builder.getFloatAttr(type, number));
  }
  Value integer(int64_t number, Type type) {
    return arith::ConstantIntOp::create(builder, type, number);
  }
  template <typename Op>
  Value create(ArrayRef<Value> operands) {
    return Op::create(builder, operands.back().getType(), operands);
  }

  ImplicitLocOpBuilder builder;
  const Surroundings &surroundings;
  std::map<NodeAt, Value> emitted, weakInF64;
};

/// The value in the node's own type, however narrow.
Value ExprEmitter::emit(const NodeAt &at) {
  if (auto known = emitted.find(at); known != emitted.end())
    return known->second;
  Value stored = surroundings.read(*at.node, at.axes);
  return emitted[at] = stored ? fromStored(stored, at->type) : compute(at);
}

Value ExprEmitter::fromStored(Value stored, ElementType type) {
  if (type == ElementType::Bool)
    return compare(Kind::NotEqual, stored, integer(0, stored.getType()));
  if (type != ElementType::I4)
    return stored;
  Value four = integer(4, stored.getType());
  return create<arith::ShRSIOp>({create<arith::ShLIOp>({stored, four}), four});
}

Value ExprEmitter::compute(const NodeAt &at) {
  switch (at->kind) {
  case Kind::Integer:
  case Kind::Real:
    return emitAs(at, at->type);
  case Kind::Position:
    return arith::IndexCastOp::create(builder, typeOf(at->type), emitIndex(at));
  case Kind::Rearrange:
  case Kind::Epilogue:
    return emit(at.operand(0));
  case Kind::Gather: {
    SmallVector<Value> indices;
    for (size_t index : llvm::seq<size_t>(1, at->operands.size()))
      indices.push_back(emitIndex(at.operand(index)));
    return fromStored(surroundings.gather(at->operand(0), indices), at->type);
  }
  case Kind::Cast:
    return emitCast(at);
  case Kind::Bitcast:
    return builder.createOrFold<arith::BitcastOp>(typeOf(at->type),
                                                  emit(at.operand(0)));
  default:
    return emitOperation(at, at->operandType);
  }
}

/// `type` is at least as strong as the node's own.
Value ExprEmitter::emitAs(const NodeAt &at, ElementType type) {
  if (at->kind == Kind::Real)
    return real(at->real, typeOf(type));
  if (at->kind == Kind::Integer)
    return number(at->integer, typeOf(type));
  if (at->isWeak && type == ElementType::F64) {
    Value &wide = weakInF64[at];
    return wide ? wide : wide = emitOperation(at, type);
  }
  return ir::convertScalar(builder, builder.getLoc(), emit(at), typeOf(type),
                           isUnsigned(at->type));
}

/// A position, perhaps divided by constants, or null for anything else. Fusion
/// knows block scales by such indices.
Value ExprEmitter::emitPlainIndex(const NodeAt &at) {
  if (at->kind == Kind::Position)
    return surroundings.position(at.axes[at->integer]);
  if (at->kind == Kind::Rearrange)
    return emitPlainIndex(at.operand(0));
  if (at->kind != Kind::FloorDivide || !at->isFree ||
      !isPositive(at->operand(1)))
    return {};
  Value dividend = emitPlainIndex(at.operand(0));
  return dividend ? create<arith::DivUIOp>({dividend, emitIndex(at.operand(1))})
                  : Value();
}

Value ExprEmitter::emitIndex(const NodeAt &at) {
  if (at->kind == Kind::Integer)
    return arith::ConstantIndexOp::create(builder, at->integer);
  if (Value plain = emitPlainIndex(at))
    return plain;
  return arith::IndexCastOp::create(builder, builder.getIndexType(),
                                    emitAs(at, computedTypeOf(at->type)));
}

Value ExprEmitter::emitOperation(const NodeAt &at, ElementType type) {
  // All operands come before their conversions. The order of the ops is part of
  // the text by which tuning records are found.
  for (size_t index : llvm::seq(at->operands.size()))
    if (const ExprNode &operand = at->operand(index);
        !operand.isConstant() && !operand.isWeak)
      emit(at.operand(index));
  SmallVector<Value> x;
  for (size_t index : llvm::seq(at->operands.size()))
    x.push_back(at->kind == Kind::Select && index == 0
                    ? emit(at.operand(index))
                    : emitAs(at.operand(index), type));
  if (at->kind == Kind::Select)
    return create<arith::SelectOp>(x);
  if (at->compares())
    return compare(at->kind, x[0], x[1], isUnsigned(type));
  if (at->kind == Kind::FloorDivide || at->kind == Kind::Remainder)
    return divide(*at.node, x[0], x[1]);
  return runtime::isFloat(type) ? emitOnReals(at->kind, x)
                                : emitOnIntegers(at->kind, x, isUnsigned(type));
}

Value ExprEmitter::compare(Kind kind, Value x, Value y, bool isUnsigned) {
  using enum arith::CmpFPredicate;
  using enum arith::CmpIPredicate;
  constexpr std::array kOnReals = {OEQ, UNE, OLT, OLE, OGT, OGE};
  constexpr std::array kOnSigned = {eq, ne, slt, sle, sgt, sge};
  constexpr std::array kOnUnsigned = {eq, ne, ult, ule, ugt, uge};
  size_t index = static_cast<size_t>(kind) - static_cast<size_t>(Kind::Equal);
  if (!x.getType().isInteger())
    return arith::CmpFOp::create(builder, kOnReals[index], x, y);
  return arith::CmpIOp::create(
      builder, (isUnsigned ? kOnUnsigned : kOnSigned)[index], x, y);
}

Value ExprEmitter::divide(const ExprNode &node, Value x, Value y) {
  Type type = x.getType();
  Value isZero;
  if (!isPositive(node.operand(1))) {
    isZero = compare(Kind::Equal, y, integer(0, type));
    y = create<arith::SelectOp>({isZero, integer(1, type), y});
  }
  Value quotient = isUnsigned(node.type) ? create<arith::DivUIOp>({x, y})
                                         : create<arith::FloorDivSIOp>({x, y});
  if (node.kind == Kind::Remainder)
    return create<arith::SubIOp>({x, create<arith::MulIOp>({quotient, y})});
  return isZero ? create<arith::SelectOp>({isZero, integer(0, type), quotient})
                : quotient;
}

// clang-format off
Value ExprEmitter::emitOnIntegers(Kind kind, ArrayRef<Value> x, bool isUnsigned) {
  Type type = x[0].getType();
  auto count = [&] {
    return create<arith::AndIOp>({x[1], integer(type.getIntOrFloatBitWidth() - 1, type)});
  };
  switch (kind) {
  case Kind::Add:      return create<arith::AddIOp>(x);
  case Kind::Subtract: return create<arith::SubIOp>(x);
  case Kind::Multiply: return create<arith::MulIOp>(x);
  case Kind::Negate:   return create<arith::SubIOp>({integer(0, type), x[0]});
  case Kind::Abs:      return isUnsigned ? x[0] : create<math::AbsIOp>(x);
  case Kind::Min:      return isUnsigned ? create<arith::MinUIOp>(x) : create<arith::MinSIOp>(x);
  case Kind::Max:      return isUnsigned ? create<arith::MaxUIOp>(x) : create<arith::MaxSIOp>(x);
  case Kind::And:      return create<arith::AndIOp>(x);
  case Kind::Or:       return create<arith::OrIOp>(x);
  case Kind::Xor:      return create<arith::XOrIOp>(x);
  case Kind::ShiftLeft:
    return create<arith::ShLIOp>({x[0], count()});
  case Kind::ShiftRight:
    return isUnsigned ? create<arith::ShRUIOp>({x[0], count()})
                      : create<arith::ShRSIOp>({x[0], count()});
  default:             return x[0];
  }
}

Value ExprEmitter::emitOnReals(Kind kind, ArrayRef<Value> x) {
  switch (kind) {
  case Kind::Add:      return create<arith::AddFOp>(x);
  case Kind::Subtract: return create<arith::SubFOp>(x);
  case Kind::Multiply: return create<arith::MulFOp>(x);
  case Kind::Negate:   return create<arith::NegFOp>(x);
  case Kind::Abs:      return create<math::AbsFOp>(x);
  case Kind::Min:      return create<arith::MinimumFOp>(x);
  case Kind::Max:      return create<arith::MaximumFOp>(x);
  case Kind::Divide:   return create<arith::DivFOp>(x);
  case Kind::Fma:      return create<math::FmaOp>(x);
  case Kind::Exp:      return create<math::ExpOp>(x);
  case Kind::Log:      return create<math::LogOp>(x);
  case Kind::Expm1:    return create<math::ExpM1Op>(x);
  case Kind::Log1p:    return create<math::Log1pOp>(x);
  case Kind::Sin:      return create<math::SinOp>(x);
  case Kind::Cos:      return create<math::CosOp>(x);
  case Kind::Tanh:     return create<math::TanhOp>(x);
  case Kind::Erf:      return create<math::ErfOp>(x);
  case Kind::Sqrt:     return create<math::SqrtOp>(x);
  case Kind::Rsqrt:    return create<math::RsqrtOp>(x);
  case Kind::Pow:      return create<math::PowFOp>(x);
  case Kind::Floor:    return create<math::FloorOp>(x);
  case Kind::Ceil:     return create<math::CeilOp>(x);
  case Kind::Rint:     return create<math::RoundEvenOp>(x);
  default:             return x[0];
  }
}
// clang-format on

/// `arith.fptosi` gives poison outside the integer's range, so it sees only
/// what is inside. The bounds are powers of two, which every float holds.
Value ExprEmitter::saturate(Value value, ElementType to) {
  using enum arith::CmpFPredicate;
  Type type = typeOf(to);
  bool isUnsigned = runtime::isUnsigned(to);
  unsigned width = to == ElementType::I4 ? 4 : type.getIntOrFloatBitWidth();
  Type from = value.getType();
  double end = std::ldexp(1, static_cast<int>(isUnsigned ? width : width - 1));
  Value low = real(isUnsigned ? 0 : -end, from), high = real(end, from);
  auto select = [&](arith::CmpFPredicate predicate, Value bound, Value ifSo,
                    Value otherwise) -> Value {
    return arith::SelectOp::create(
        builder, arith::CmpFOp::create(builder, predicate, value, bound), ifSo,
        otherwise);
  };
  Value inside = select(OLT, low, low, value);
  inside = select(OLT, high, inside, real(0, from));
  Value converted =
      isUnsigned ? arith::FPToUIOp::create(builder, type, inside).getResult()
                 : arith::FPToSIOp::create(builder, type, inside).getResult();
  return select(OGE, high,
                integer(isUnsigned ? -1 : llvm::maxIntN(width), type),
                converted);
}

Value ExprEmitter::emitCast(const NodeAt &at) {
  ElementType from = at->operandType, to = at->type;
  Value value = emitAs(at.operand(0), from);
  if (to == ElementType::Bool)
    return compare(Kind::NotEqual, value, number(0, value.getType()));
  if (runtime::isFloat(from) && !runtime::isFloat(to))
    return saturate(value, to);
  return fromStored(ir::convertScalar(builder, builder.getLoc(), value,
                                      typeOf(to), isUnsigned(from)),
                    to);
}

} // namespace

Value emitExpr(OpBuilder &builder, const ExprNode &node,
               const Surroundings &surroundings) {
  Value value =
      ExprEmitter(builder, surroundings)
          .emit({&node, passes::identityAxes(std::ssize(node.shape))});
  return ir::convertScalar(builder, value.getLoc(), value,
                           toMlirType(builder.getContext(), node.type),
                           /*isUnsigned=*/true);
}

} // namespace hetero::compiler
