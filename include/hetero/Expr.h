// Expressions: the values of a program, or the epilogue of a GEMM.

#ifndef HETERO_EXPR_H
#define HETERO_EXPR_H

#include "hetero/ElementType.h"
#include "hetero/Export.h"

#include <concepts>
#include <memory>
#include <vector>

namespace hetero {

namespace compiler {
struct ExprNode;
} // namespace compiler

class Dim;

/// A tensor or a number, given by its formula. The functions here work on each
/// element, and broadcast as NumPy's do. ProgramBuilder.h has the inputs of
/// whole programs, products, views and reductions. A GEMM's epilogue starts
/// from the static functions below:
///
///     Expr acc = Expr::acc(), bias = Expr::perColumn(ElementType::BF16);
///     gemm.epilogue = gelu(acc + bias);
///
/// Narrow floats are computed in f32, u32 in i64, and booleans and narrower
/// integers in i32, which wraps. Of two types the later one in i32, i64, u64,
/// f32, f64 wins, and the result is complex if either is. A constant takes the
/// other side's type, except that a floating-point one turns integers into f32.
class HETERO_API Expr {
public:
  template <std::floating_point T>
  Expr(T constant) : Expr(real(static_cast<double>(constant))) {}
  template <std::integral T>
  Expr(T constant) : Expr(integer(static_cast<std::int64_t>(constant))) {}

  /// `alpha * A B + beta * C`, in the accumulator type.
  static Expr acc();

  /// Each call makes one more input of the kernel: M values, N values, a tensor
  /// of the result's shape, or a number. A launch takes these inputs in the
  /// order in which they first appear in the expression, from left to right.
  static Expr perRow(ElementType type);
  static Expr perColumn(ElementType type);
  static Expr perElement(ElementType type);
  static Expr scalar(ElementType type);

  /// These throw for a part of an epilogue, which has no GEMM yet. A number has
  /// rank 0, and a negative axis counts from the last.
  [[nodiscard]] ElementType type() const;
  [[nodiscard]] const std::vector<Dim> &shape() const;
  [[nodiscard]] int rank() const;
  [[nodiscard]] const Dim &size(int axis) const;

private:
  friend compiler::ExprNode;
  explicit Expr(std::shared_ptr<const compiler::ExprNode> impl)
      : impl(std::move(impl)) {}
  static Expr real(double constant);
  static Expr integer(std::int64_t constant);
  std::shared_ptr<const compiler::ExprNode> impl;
};

HETERO_API Expr operator+(const Expr &x, const Expr &y);
HETERO_API Expr operator-(const Expr &x, const Expr &y);
HETERO_API Expr operator*(const Expr &x, const Expr &y);
HETERO_API Expr operator-(const Expr &x);
HETERO_API Expr abs(const Expr &x);

/// NaN on either side gives NaN.
HETERO_API Expr min(const Expr &x, const Expr &y);
HETERO_API Expr max(const Expr &x, const Expr &y);
HETERO_API Expr clamp(const Expr &x, const Expr &low, const Expr &high);
HETERO_API Expr relu(const Expr &x);

/// Floats round to nearest even, and integers wrap. A float becomes an integer
/// by dropping its fraction and saturating; NaN gives 0. All but 0 is true. A
/// complex number can become only another, or a boolean.
HETERO_API Expr cast(const Expr &x, ElementType type);
/// The same bits as another type of the same width.
HETERO_API Expr bitcast(const Expr &x, ElementType type);

/// These give booleans. With NaN on either side only `!=` holds.
HETERO_API Expr operator==(const Expr &x, const Expr &y);
HETERO_API Expr operator!=(const Expr &x, const Expr &y);
HETERO_API Expr operator<(const Expr &x, const Expr &y);
HETERO_API Expr operator<=(const Expr &x, const Expr &y);
HETERO_API Expr operator>(const Expr &x, const Expr &y);
HETERO_API Expr operator>=(const Expr &x, const Expr &y);
HETERO_API Expr operator!(const Expr &x);
/// `x` where the boolean `condition` holds, and `y` elsewhere.
HETERO_API Expr select(const Expr &condition, const Expr &x, const Expr &y);

/// On the bits of integers. Two booleans give a boolean.
HETERO_API Expr operator&(const Expr &x, const Expr &y);
HETERO_API Expr operator|(const Expr &x, const Expr &y);
HETERO_API Expr operator^(const Expr &x, const Expr &y);
/// Only for integers. The count is taken modulo the width that is computed in,
/// and `>>` keeps the sign.
HETERO_API Expr operator<<(const Expr &x, const Expr &count);
HETERO_API Expr operator>>(const Expr &x, const Expr &count);
/// Only for integers. As in NumPy, the quotient rounds down, the remainder has
/// the sign of `y`, and both are 0 where `y` is.
HETERO_API Expr floorDivide(const Expr &x, const Expr &y);
HETERO_API Expr operator%(const Expr &x, const Expr &y);

/// Complex numbers also take `+`, `-`, `*`, `/`, `==`, `!=`, `abs`, `exp`,
/// `select` and `cast`. `real`, `imag` and `conj` take real numbers too.
HETERO_API Expr makeComplex(const Expr &realPart, const Expr &imaginaryPart);
HETERO_API Expr real(const Expr &x);
HETERO_API Expr imag(const Expr &x);
HETERO_API Expr conj(const Expr &x);

// All that follow, division too, turn integers into f32 first.

HETERO_API Expr operator/(const Expr &x, const Expr &y);
HETERO_API Expr fma(const Expr &x, const Expr &y, const Expr &z);
HETERO_API Expr exp(const Expr &x);
HETERO_API Expr log(const Expr &x);
HETERO_API Expr expm1(const Expr &x);
HETERO_API Expr log1p(const Expr &x);
HETERO_API Expr sin(const Expr &x);
HETERO_API Expr cos(const Expr &x);
HETERO_API Expr tanh(const Expr &x);
HETERO_API Expr erf(const Expr &x);
HETERO_API Expr sqrt(const Expr &x);
HETERO_API Expr rsqrt(const Expr &x);
HETERO_API Expr pow(const Expr &x, const Expr &y);

HETERO_API Expr floor(const Expr &x);
HETERO_API Expr ceil(const Expr &x);
/// To the nearest whole number; a tie goes to the even one.
HETERO_API Expr rint(const Expr &x);

/// `1 / (1 + exp(-x))`
HETERO_API Expr sigmoid(const Expr &x);
/// `x / (1 + exp(-x))`
HETERO_API Expr silu(const Expr &x);
/// `x / 2 * (1 + tanh(sqrt(2 / pi) * (x + 0.044715 * x^3)))`
HETERO_API Expr gelu(const Expr &x);
/// `x / 2 * (1 + erf(x / sqrt(2)))`
HETERO_API Expr geluErf(const Expr &x);

} // namespace hetero

#endif // HETERO_EXPR_H
