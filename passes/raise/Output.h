// Where raised code goes: its builder, the sizes that it computes, the checks
// that each launch makes, and the reason if a nest is refused.

#ifndef HETERO_PASSES_RAISE_OUTPUT_H
#define HETERO_PASSES_RAISE_OUTPUT_H

#include "passes/raise/Algebra.h"

#include "mlir/IR/Builders.h"

#include <set>

namespace hetero::raise {

/// Reports why the nest around `loc` cannot be raised.
mlir::InFlightDiagnostic refuse(mlir::Location loc);

class Output {
public:
  /// The code goes in front of `before`.
  Output(Algebra &algebra, mlir::Operation *before)
      : algebra(algebra), builder(before->getLoc(), before) {}

  /// Computes `x` as an `index` by `at`. `leaf` gives axes and varying values.
  mlir::Value build(mlir::ImplicitLocOpBuilder &at, const IndexPolynomial &x,
                    llvm::function_ref<mlir::Value(Var)> leaf);
  mlir::Value valueOf(const IndexPolynomial &invariant);
  mlir::OpFoldResult foldedOf(const IndexPolynomial &invariant);
  /// The number of positions along `axis`, which is never negative.
  mlir::OpFoldResult sizeOf(Var axis);
  /// Constraints that all hold unless one of `axes` is empty.
  Polynomials whenNotEmpty(llvm::ArrayRef<Var> axes) const;

  /// Sees to it that the invariant constraint `goal` holds whenever all of
  /// `when` do: by a proof, or else by an assertion. It refuses the nest if
  /// `goal` can never hold.
  void require(const IndexPolynomial &goal, const Polynomials &when,
               mlir::Location loc, const llvm::Twine &problem);
  /// Reports the first refusal. Work may go on, and is thrown away.
  void fail(mlir::Location loc, const llvm::Twine &reason);
  bool hasFailed() const { return isRefused; }

  Algebra &algebra;
  mlir::ImplicitLocOpBuilder builder;

private:
  mlir::Value buildVariable(mlir::ImplicitLocOpBuilder &at, Var variable,
                            llvm::function_ref<mlir::Value(Var)> leaf);

  std::map<IndexPolynomial, mlir::Value> values;
  std::set<Polynomials> required;
  bool isRefused = false;
};

} // namespace hetero::raise

#endif // HETERO_PASSES_RAISE_OUTPUT_H
