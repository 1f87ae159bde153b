// The functions that put expressions together.

#include "compiler/source/ExprNode.h"
#include "hetero/Error.h"

#include <numbers>

namespace hetero {

using compiler::ExprNode;
using enum ExprNode::Kind;

Expr ExprNode::make(ExprNode node) {
  // Writing an expression's code and destroying it both recurse.
  constexpr int kMaxDepth = 500;
  for (const Expr &operand : node.operands)
    node.depth = std::max(node.depth, of(operand).depth + 1);
  if (node.depth > kMaxDepth)
    throw Error(Error::Code::InvalidArgument, "an expression nests more than " +
                                                  std::to_string(kMaxDepth) +
                                                  " deep");
  return Expr(std::make_shared<const ExprNode>(std::move(node)));
}

static Expr apply(ExprNode::Kind kind, std::initializer_list<Expr> operands) {
  return ExprNode::make({.kind = kind, .operands = operands});
}

static Expr input(ExprNode::Kind kind, ElementType type) {
  return ExprNode::make({.kind = kind, .type = type});
}

Expr Expr::real(double constant) {
  return ExprNode::make({.kind = Real, .real = constant});
}

Expr Expr::integer(std::int64_t constant) {
  return ExprNode::make({.kind = Integer, .integer = constant});
}

Expr Expr::acc() { return apply(Acc, {}); }
Expr Expr::perRow(ElementType type) { return input(PerRow, type); }
Expr Expr::perColumn(ElementType type) { return input(PerColumn, type); }
Expr Expr::perElement(ElementType type) { return input(PerElement, type); }
Expr Expr::scalar(ElementType type) { return input(Scalar, type); }

Expr operator+(const Expr &x, const Expr &y) { return apply(Add, {x, y}); }
Expr operator-(const Expr &x, const Expr &y) { return apply(Subtract, {x, y}); }
Expr operator*(const Expr &x, const Expr &y) { return apply(Multiply, {x, y}); }
Expr operator/(const Expr &x, const Expr &y) { return apply(Divide, {x, y}); }
Expr operator-(const Expr &x) { return apply(Negate, {x}); }
Expr abs(const Expr &x) { return apply(Abs, {x}); }
Expr min(const Expr &x, const Expr &y) { return apply(Min, {x, y}); }
Expr max(const Expr &x, const Expr &y) { return apply(Max, {x, y}); }
Expr exp(const Expr &x) { return apply(Exp, {x}); }
Expr log(const Expr &x) { return apply(Log, {x}); }
Expr tanh(const Expr &x) { return apply(Tanh, {x}); }
Expr erf(const Expr &x) { return apply(Erf, {x}); }
Expr sqrt(const Expr &x) { return apply(Sqrt, {x}); }
Expr rsqrt(const Expr &x) { return apply(Rsqrt, {x}); }
Expr pow(const Expr &x, const Expr &y) { return apply(Pow, {x, y}); }
Expr floor(const Expr &x) { return apply(Floor, {x}); }
Expr ceil(const Expr &x) { return apply(Ceil, {x}); }
Expr rint(const Expr &x) { return apply(Rint, {x}); }

Expr fma(const Expr &x, const Expr &y, const Expr &z) {
  return apply(Fma, {x, y, z});
}

Expr cast(const Expr &x, ElementType type) {
  return ExprNode::make({.kind = Cast, .operands = {x}, .type = type});
}

Expr clamp(const Expr &x, const Expr &low, const Expr &high) {
  return min(max(x, low), high);
}

Expr relu(const Expr &x) { return max(x, 0); }

Expr silu(const Expr &x) {
  Expr real = apply(ToReal, {x});
  return real / (1 + exp(-real));
}

Expr gelu(const Expr &x) {
  constexpr double kScale = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  Expr real = apply(ToReal, {x});
  // As `1 + tanh`, which back ends compute more cheaply than tanh itself.
  return 0.5 * real *
         (1.0 + tanh(real * fma(real * real, kScale * 0.044715, kScale)));
}

Expr geluErf(const Expr &x) {
  Expr half = 0.5 * x;
  return fma(half, erf(x * (std::numbers::sqrt2 / 2)), half);
}

} // namespace hetero
