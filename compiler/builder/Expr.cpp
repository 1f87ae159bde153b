// The functions that put expressions together.

#include "compiler/builder/ExprNode.h"

#include <numbers>

namespace hetero {

using compiler::ExprNode;
using enum ExprNode::Kind;

static Expr apply(ExprNode::Kind kind, std::initializer_list<Expr> operands) {
  return compiler::applyElementwise(kind, operands);
}

static Expr input(ExprNode::Kind kind, ElementType type) {
  compiler::checkType(type);
  return ExprNode::make({.kind = kind, .type = type});
}

Expr Expr::real(double constant) {
  return ExprNode::make({.kind = Real, .real = constant});
}

Expr Expr::integer(std::int64_t constant) {
  return ExprNode::make(
      {.kind = Integer,
       .type = llvm::isInt<32>(constant) ? ElementType::I32 : ElementType::I64,
       .integer = constant});
}

Expr Expr::acc() { return ExprNode::make({.kind = Acc}); }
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
Expr expm1(const Expr &x) { return apply(Expm1, {x}); }
Expr log1p(const Expr &x) { return apply(Log1p, {x}); }
Expr sin(const Expr &x) { return apply(Sin, {x}); }
Expr cos(const Expr &x) { return apply(Cos, {x}); }
Expr tanh(const Expr &x) { return apply(Tanh, {x}); }
Expr erf(const Expr &x) { return apply(Erf, {x}); }
Expr sqrt(const Expr &x) { return apply(Sqrt, {x}); }
Expr rsqrt(const Expr &x) { return apply(Rsqrt, {x}); }
Expr pow(const Expr &x, const Expr &y) { return apply(Pow, {x, y}); }
Expr floor(const Expr &x) { return apply(Floor, {x}); }
Expr ceil(const Expr &x) { return apply(Ceil, {x}); }
Expr rint(const Expr &x) { return apply(Rint, {x}); }

Expr operator==(const Expr &x, const Expr &y) { return apply(Equal, {x, y}); }
Expr operator!=(const Expr &x, const Expr &y) {
  return apply(NotEqual, {x, y});
}
Expr operator<(const Expr &x, const Expr &y) { return apply(Less, {x, y}); }
Expr operator<=(const Expr &x, const Expr &y) {
  return apply(LessEqual, {x, y});
}
Expr operator>(const Expr &x, const Expr &y) { return apply(Greater, {x, y}); }
Expr operator>=(const Expr &x, const Expr &y) {
  return apply(GreaterEqual, {x, y});
}
Expr operator!(const Expr &x) { return x == 0; }

Expr operator&(const Expr &x, const Expr &y) { return apply(And, {x, y}); }
Expr operator|(const Expr &x, const Expr &y) { return apply(Or, {x, y}); }
Expr operator^(const Expr &x, const Expr &y) { return apply(Xor, {x, y}); }
Expr operator%(const Expr &x, const Expr &y) {
  return apply(Remainder, {x, y});
}
Expr operator<<(const Expr &x, const Expr &count) {
  return apply(ShiftLeft, {x, count});
}
Expr operator>>(const Expr &x, const Expr &count) {
  return apply(ShiftRight, {x, count});
}
Expr floorDivide(const Expr &x, const Expr &y) {
  return apply(FloorDivide, {x, y});
}

Expr real(const Expr &x) { return apply(RealPart, {x}); }
Expr imag(const Expr &x) { return apply(ImaginaryPart, {x}); }
Expr conj(const Expr &x) { return apply(Conjugate, {x}); }

Expr makeComplex(const Expr &realPart, const Expr &imaginaryPart) {
  return apply(Complex, {realPart, imaginaryPart});
}

Expr select(const Expr &condition, const Expr &x, const Expr &y) {
  return apply(Select, {condition, x, y});
}

Expr fma(const Expr &x, const Expr &y, const Expr &z) {
  return apply(Fma, {x, y, z});
}

Expr cast(const Expr &x, ElementType type) {
  return compiler::applyElementwise(Cast, {x}, type);
}

Expr bitcast(const Expr &x, ElementType type) {
  return compiler::applyElementwise(Bitcast, {x}, type);
}

Expr clamp(const Expr &x, const Expr &low, const Expr &high) {
  return min(max(x, low), high);
}

Expr relu(const Expr &x) { return max(x, 0); }

Expr sigmoid(const Expr &x) { return 1 / (1 + exp(-apply(ToReal, {x}))); }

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
