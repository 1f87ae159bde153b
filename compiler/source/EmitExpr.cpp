// Turns an expression into `arith` and `math` ops, by the rules in Expr.h.

#include "compiler/source/ElementTypes.h"
#include "compiler/source/ExprNode.h"
#include "dialects/hetero/HeteroOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"

#include <cmath>

using namespace mlir;

namespace hetero::compiler {
namespace {

using Kind = ExprNode::Kind;

/// The types that are computed in, from the weakest to the strongest.
enum class Level : uint8_t { I32, I64, F32, F64 };

Level levelOf(Type type) {
  if (type.isInteger())
    return type.isInteger(64) ? Level::I64 : Level::I32;
  return type.isF64() ? Level::F64 : Level::F32;
}

class ExprEmitter {
public:
  ExprEmitter(OpBuilder &builder, Value sum,
              function_ref<Value(const ExprNode &)> read)
      : builder(builder.getUnknownLoc(), builder), sum(sum), read(read) {}

  Value emitCast(const ExprNode &source, ElementType to);

private:
  Value emit(const ExprNode &node);
  Value emitAs(const ExprNode &node, Type type);
  Type commonType(ArrayRef<const ExprNode *> operands, Level least);
  Value emitOperation(const ExprNode &node);
  Value emitOnIntegers(Kind kind, ArrayRef<Value> x);
  Value emitOnReals(Kind kind, ArrayRef<Value> x);
  Value saturate(Value real, IntegerType type, bool isUnsigned);

  Value real(double number, Type type) {
    return arith::ConstantOp::create(builder,
                                     builder.getFloatAttr(type, number));
  }
  Value integer(int64_t number, Type type) {
    return arith::ConstantIntOp::create(builder, type, number);
  }
  template <typename Op>
  Value create(ArrayRef<Value> operands) {
    return Op::create(builder, operands.front().getType(), operands);
  }

  ImplicitLocOpBuilder builder;
  Value sum;
  function_ref<Value(const ExprNode &)> read;
  DenseMap<const ExprNode *, Value> emitted;
};

/// The value of a node that is no constant. Inputs and casts keep their own
/// type, however narrow.
Value ExprEmitter::emit(const ExprNode &node) {
  if (Value known = emitted.lookup(&node))
    return known;
  Value value;
  if (node.isInput())
    value = read(node);
  else if (node.kind == Kind::Acc)
    value = sum;
  else if (node.kind == Kind::Cast)
    value = emitCast(ExprNode::of(node.operands.front()), node.type);
  else
    value = emitOperation(node);
  return emitted[&node] = value;
}

Value ExprEmitter::emitAs(const ExprNode &node, Type type) {
  if (node.kind == Kind::Real)
    return real(node.real, type);
  if (node.kind == Kind::Integer)
    return type.isInteger() ? integer(node.integer, type)
                            : real(static_cast<double>(node.integer), type);
  return ir::convertScalar(builder, builder.getLoc(), emit(node), type,
                           node.type == ElementType::U8);
}

/// Also emits the operands, and so decides the order of the inputs.
Type ExprEmitter::commonType(ArrayRef<const ExprNode *> operands, Level least) {
  Level level = least;
  for (const ExprNode *operand : operands) {
    if (!operand->isConstant())
      level = std::max(level, levelOf(emit(*operand).getType()));
    else if (operand->kind == Kind::Real)
      level = std::max(level, Level::F32);
    else if (!llvm::isInt<32>(operand->integer))
      level = std::max(level, Level::I64);
  }
  // Constants alone, as in sqrt(Expr(2)), must not spoil a GEMM in f64.
  if (level == Level::F32 && sum.getType().isF64() &&
      llvm::all_of(operands, std::mem_fn(&ExprNode::isConstant)))
    level = Level::F64;
  std::array<Type, 4> types = {builder.getI32Type(), builder.getI64Type(),
                               builder.getF32Type(), builder.getF64Type()};
  return types[static_cast<size_t>(level)];
}

Value ExprEmitter::emitOperation(const ExprNode &node) {
  auto operands = llvm::map_to_vector(
      node.operands, [](const Expr &expr) { return &ExprNode::of(expr); });
  Type type = commonType(operands, node.needsReals() ? Level::F32 : Level::I32);
  SmallVector<Value> x = llvm::map_to_vector(
      operands, [&](const ExprNode *each) { return emitAs(*each, type); });
  return type.isInteger() ? emitOnIntegers(node.kind, x)
                          : emitOnReals(node.kind, x);
}

// clang-format off
Value ExprEmitter::emitOnIntegers(Kind kind, ArrayRef<Value> x) {
  switch (kind) {
  case Kind::Add:      return create<arith::AddIOp>(x);
  case Kind::Subtract: return create<arith::SubIOp>(x);
  case Kind::Multiply: return create<arith::MulIOp>(x);
  case Kind::Negate:   return create<arith::SubIOp>({integer(0, x[0].getType()), x[0]});
  case Kind::Abs:      return create<math::AbsIOp>(x);
  case Kind::Min:      return create<arith::MinSIOp>(x);
  case Kind::Max:      return create<arith::MaxSIOp>(x);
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
Value ExprEmitter::saturate(Value value, IntegerType type, bool isUnsigned) {
  using enum arith::CmpFPredicate;
  unsigned width = type.getWidth();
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

Value ExprEmitter::emitCast(const ExprNode &source, ElementType to) {
  Type type = toMlirType(builder.getContext(), to);
  Level least = type.isF64() && source.isConstant() ? Level::F64 : Level::I32;
  Value value = emitAs(source, commonType(&source, least));
  if (type.isInteger() && !value.getType().isInteger())
    return saturate(value, cast<IntegerType>(type), to == ElementType::U8);
  return ir::convertScalar(builder, builder.getLoc(), value, type);
}

} // namespace

Value emitExpr(OpBuilder &builder, const Expr &expr, ElementType result,
               Value sum, function_ref<Value(const ExprNode &)> read) {
  return ExprEmitter(builder, sum, read).emitCast(ExprNode::of(expr), result);
}

} // namespace hetero::compiler
