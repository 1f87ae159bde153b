// What an `Expr` is made of, and how it becomes scalar code.

#ifndef HETERO_COMPILER_SOURCE_EXPRNODE_H
#define HETERO_COMPILER_SOURCE_EXPRNODE_H

#include "hetero/Expr.h"

#include "mlir/IR/Builders.h"

#include <vector>

namespace hetero::compiler {

struct ExprNode {
  /// The order matters to `isInput` and `needsReals`.
  // clang-format off
  enum class Kind : std::uint8_t {
    PerRow, PerColumn, PerElement, Scalar,
    Acc, Integer, Real, Cast,
    Add, Subtract, Multiply, Negate, Abs, Min, Max,
    ToReal, Divide, Fma, Exp, Log, Tanh, Erf, Sqrt, Rsqrt, Pow, Floor, Ceil, Rint,
  };
  // clang-format on

  Kind kind = Kind::Acc;
  std::vector<Expr> operands;
  ElementType type = ElementType::F32; ///< Of an input or a cast.
  double real = 0;
  std::int64_t integer = 0;
  int depth = 1;

  [[nodiscard]] bool isInput() const { return kind <= Kind::Scalar; }
  [[nodiscard]] bool isConstant() const {
    return kind == Kind::Integer || kind == Kind::Real;
  }
  [[nodiscard]] bool needsReals() const { return kind >= Kind::ToReal; }

  static Expr make(ExprNode node);
  static const ExprNode &of(const Expr &expr) { return *expr.impl; }
};

/// Writes the code of `expr`, cast to `result`, and returns its value. `sum`
/// stands for `Expr::acc`. `read` is called once for each input, in the order
/// that a launch takes them, and gives its element.
mlir::Value emitExpr(mlir::OpBuilder &builder, const Expr &expr,
                     ElementType result, mlir::Value sum,
                     llvm::function_ref<mlir::Value(const ExprNode &)> read);

} // namespace hetero::compiler

#endif // HETERO_COMPILER_SOURCE_EXPRNODE_H
