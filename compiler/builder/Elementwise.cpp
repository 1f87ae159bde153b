// The types and shapes of elementwise operations, by the rules in Expr.h.

#include "compiler/builder/Complex.h"
#include "compiler/builder/ExprNode.h"

namespace hetero::compiler {
namespace {

using enum ElementType;
using Kind = ExprNode::Kind;
using runtime::isInteger;
using runtime::refuse;

/// Of two types that are computed in.
ElementType stronger(ElementType x, ElementType y) {
  for (ElementType type : {F64, F32, U64, I64})
    if (x == type || y == type)
      return type;
  return I32;
}

void checkOperands(const ExprNode &node) {
  if (node.kind == Kind::Select && node.operand(0).type != Bool)
    refuse("cannot select by ", describe(node.operands[0]),
           ": the condition must be a boolean, such as a comparison");
  if (node.kind >= Kind::And && node.kind <= Kind::Remainder)
    for (const Expr &operand : node.operands)
      if (!isInteger(operand.type()))
        refuse("cannot ", actionOf(node.kind), " ", describe(operand),
               ": it is no integer");
  if (node.kind != Kind::Bitcast)
    return;
  auto fillsItsBytes = [](ElementType type) {
    return type != Bool && type != I4 && !runtime::isComplex(type);
  };
  ElementType from = node.operand(0).type;
  if (!fillsItsBytes(from) || !fillsItsBytes(node.type) ||
      runtime::bytesOf(from) != runtime::bytesOf(node.type))
    refuse("cannot bitcast ", describe(node.operands[0]), " to ",
           runtime::nameOf(node.type),
           ": both must be real types of one width, of 8 bits or more");
}

ElementType operandTypeOf(const ExprNode &node,
                          std::optional<ElementType> constantsIn) {
  if (node.kind == Kind::Bitcast)
    return node.operand(0).type;
  auto operands =
      std::span(node.operands).subspan(node.kind == Kind::Select ? 1 : 0);
  ElementType type = node.needsReals() ? F32 : I32;
  bool areConstants = true, areBooleans = true;
  for (const Expr &operand : operands) {
    type = stronger(type, computedTypeOf(operand.type()));
    areConstants &= ExprNode::of(operand).isConstant();
    areBooleans &= operand.type() == Bool;
  }
  bool keepsBooleans = node.kind == Kind::Select ||
                       (node.kind >= Kind::And && node.kind <= Kind::Xor);
  if (areBooleans && keepsBooleans)
    return Bool;
  bool isCast = node.kind == Kind::Cast;
  if (isCast && node.type == F64 && (areConstants || node.operand(0).isWeak))
    return F64;
  return areConstants && type == F32 ? constantsIn.value_or(F32) : type;
}

} // namespace

ElementType computedTypeOf(ElementType type) {
  if (runtime::isFloat(type))
    return type == F64 ? F64 : F32;
  if (type == U64)
    return U64;
  return type == I64 || type == U32 ? I64 : I32;
}

std::string_view actionOf(Kind kind) {
  // clang-format off
  switch (kind) {
  case Kind::Complex:     return "make a complex number of";
  case Kind::Bitcast:     return "bitcast";
  case Kind::Select:      return "select among";
  case Kind::Equal: case Kind::NotEqual: case Kind::Less: case Kind::LessEqual:
  case Kind::Greater: case Kind::GreaterEqual: case Kind::Min: case Kind::Max:
    return "compare";
  case Kind::And: case Kind::Or: case Kind::Xor:
    return "combine the bits of";
  case Kind::ShiftLeft: case Kind::ShiftRight:
    return "shift";
  case Kind::FloorDivide: return "apply floorDivide to";
  case Kind::Remainder:   return "take the remainder of";
  case Kind::Add:         return "add";
  case Kind::Subtract:    return "subtract";
  case Kind::Multiply:    return "multiply";
  case Kind::Divide:      return "divide";
  default:                return "apply this function to";
  }
  // clang-format on
}

Dims commonShape(const std::vector<Expr> &operands, std::string_view action) {
  Dims shape;
  for (const Expr &operand : operands) {
    const Dims &own = operand.shape();
    if (own.size() > shape.size())
      shape.insert(shape.begin(), own.size() - shape.size(), 1);
    for (auto [size, other] :
         llvm::zip(llvm::reverse(shape), llvm::reverse(own))) {
      if (other != 1 && size != 1 && !mayBeEqual(size, other))
        refuse("cannot ", action, " ",
               llvm::join(llvm::map_range(operands, describe), " and "),
               ": the sizes ", size.str(), " and ", other.str(), " differ");
      if (size == 1 || (other != 1 && other.value()))
        size = other;
    }
  }
  return shape;
}

Expr applyElementwise(Kind kind, std::vector<Expr> operands, ElementType type,
                      std::optional<ElementType> constantsIn) {
  checkType(type);
  auto any = [&](auto holds) {
    return llvm::any_of(operands,
                        [&](const Expr &x) { return holds(ExprNode::of(x)); });
  };
  if (any([](const ExprNode &x) { return x.isOpen; }))
    return ExprNode::make(
        {.kind = kind, .operands = std::move(operands), .type = type});

  Dims shape = commonShape(operands, actionOf(kind));
  if (kind < Kind::Integer ||
      (kind == Kind::Cast && runtime::isComplex(type)) ||
      any([](const ExprNode &x) { return x.kind == Kind::Complex; }))
    return applyToComplex(kind, operands, type, shape);

  ExprNode node{
      .kind = kind, .operands = operands, .type = type, .shape = shape};
  checkOperands(node);
  node.operandType = operandTypeOf(node, constantsIn);
  if (kind != Kind::Cast && kind != Kind::Bitcast) {
    node.type = node.compares() ? Bool : node.operandType;
    node.isWeak =
        node.type == F32 && !constantsIn &&
        !any([](const ExprNode &x) { return !x.isWeak && !x.isConstant(); });
  }
  for (Expr &operand : node.operands)
    operand = asOperand(operand, shape);
  return ExprNode::make(std::move(node));
}

} // namespace hetero::compiler
