// Sizes that a program computes from those of its arguments.
//
// Exporters write `batch x tokens` as dozens of ops, with a case for a size of
// -1 that can never arise:
//
//   select(b * 2 < 0, (b * 2 * t * 16) / (t * 16), b * 2)
//
// A formula is kept as a polynomial, and a comparison is decided where the
// range of its operands allows. So this one is `b * 2`, and two formulas that
// are built differently can be seen to be equal.

#ifndef HETERO_DIALECTS_HETERO_SIZEFORMULA_H
#define HETERO_DIALECTS_HETERO_SIZEFORMULA_H

#include "mlir/IR/Builders.h"

namespace hetero::ir {

/// Wraps a *term* (SizeChecks.h) in normal form. A null formula stands for a
/// number that a launch cannot work out, and anything made from it is null.
class SizeFormula {
public:
  SizeFormula() = default;
  /// `term` must be well formed.
  explicit SizeFormula(mlir::Attribute term) : attribute(term) {}

  static SizeFormula ofConstant(mlir::MLIRContext *context, int64_t value);
  static SizeFormula ofAxis(mlir::BlockArgument tensor, int64_t axis);
  static SizeFormula ofScalar(mlir::BlockArgument scalar);
  /// `op` is one of the operators of `runtime/cost/Formula.cpp`.
  static SizeFormula apply(llvm::StringRef op,
                           llvm::ArrayRef<SizeFormula> operands);

  /// -1 if there is no such operator.
  static int countOperands(llvm::StringRef op);

  explicit operator bool() const { return attribute != nullptr; }
  mlir::Attribute term() const { return attribute; }
  /// Whether both are known, and equal for all arguments.
  bool equals(SizeFormula other) const {
    return attribute && attribute == other.attribute;
  }
  bool equals(int64_t value) const { return asConstant() == value; }

  std::optional<int64_t> asConstant() const;
  /// The number of an argument and its axis, which is -1 for a scalar.
  std::optional<std::pair<int64_t, int64_t>> asArgument() const;
  bool isNonNegative() const;
  bool isMultipleOf(SizeFormula divisor) const;
  /// Whether it is known, and depends on no scalar argument.
  bool dependsOnlyOnShapes() const;

  /// Replaces each argument's size or value, and simplifies.
  SizeFormula substitute(
      llvm::function_ref<SizeFormula(int64_t input, int64_t axis)> find) const;

  /// Computes it, as an index, from the arguments of the builder's function.
  mlir::OpFoldResult build(mlir::OpBuilder &builder, mlir::Location loc) const;

private:
  mlir::Attribute attribute;
};

inline SizeFormula operator+(SizeFormula x, SizeFormula y) {
  return SizeFormula::apply("+", {x, y});
}
inline SizeFormula operator-(SizeFormula x, SizeFormula y) {
  return SizeFormula::apply("-", {x, y});
}
inline SizeFormula operator*(SizeFormula x, SizeFormula y) {
  return SizeFormula::apply("*", {x, y});
}

SizeFormula productOf(mlir::MLIRContext *context,
                      llvm::ArrayRef<SizeFormula> factors);

/// Finds the formulas of integer scalars. It remembers them, so it must not be
/// used once an op that it has seen is erased.
class ScalarTracer {
public:
  using AxisLookup = llvm::function_ref<SizeFormula(mlir::Value, int64_t)>;

  /// `sizeOf` gives the formula for a `tensor.dim`.
  SizeFormula trace(mlir::Value scalar, AxisLookup sizeOf);

private:
  SizeFormula traceOp(mlir::Value scalar, AxisLookup sizeOf);

  llvm::DenseMap<mlir::Value, SizeFormula> known;
};

} // namespace hetero::ir

#endif // HETERO_DIALECTS_HETERO_SIZEFORMULA_H
