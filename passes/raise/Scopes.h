// Reads loop bounds, conditions and subscripts as polynomials.

#ifndef HETERO_PASSES_RAISE_SCOPES_H
#define HETERO_PASSES_RAISE_SCOPES_H

#include "passes/raise/Output.h"

namespace hetero::raise {

/// An `i1` that must have a certain value, and is no constraint.
struct Condition {
  mlir::Value value;
  bool isTrue;
};

/// The body of a loop or a branch, with what it adds to those around it.
struct Scope {
  std::optional<Var> counter;
  /// The induction variable is the counter if `step` is 1, and otherwise the
  /// lower bound plus `step` times the counter.
  IndexPolynomial step = 1, inductionValue;
  Polynomials constraints;
  llvm::SmallVector<Condition, 0> conditions;
  mlir::LocationAttr loc;
};

/// Scopes from the outside in.
using ScopePath = llvm::SmallVector<const Scope *>;

class Scopes {
public:
  explicit Scopes(Output &output) : output(output), algebra(output.algebra) {}

  /// Lets one name stand for sizes that `function` asserts to be equal.
  void readAssertions(mlir::Block &function);

  /// Whether `value` is known before any loop runs or any element is read.
  bool isInvariant(mlir::Value value);
  IndexPolynomial read(mlir::Value integer) { return read(integer, false); }
  IndexPolynomial readSubscript(mlir::Value index) { return read(index, true); }
  /// Keeps an invariant factor in one piece, since it may be a stride.
  IndexPolynomial multiply(const IndexPolynomial &x, const IndexPolynomial &y);
  /// The value of a loop's iteration argument, if it is a second counter.
  std::optional<IndexPolynomial> readInduction(mlir::BlockArgument argument);

  const Scope *scopeOf(mlir::Block *body);
  const Scope *scopeOf(Condition condition);
  ScopePath pathTo(mlir::Operation *op);

private:
  IndexPolynomial read(mlir::Value integer, bool isSubscript);
  std::optional<IndexPolynomial> readOp(mlir::Operation *op, bool isSubscript);
  bool isNeverNegative(mlir::Value integer, mlir::Operation *user);
  void addCondition(Scope &scope, Condition condition);
  bool addComparison(Scope &scope, Condition condition);

  Output &output;
  Algebra &algebra;
  std::deque<Scope> storage;
  llvm::DenseMap<mlir::Block *, const Scope *> scopes;
  llvm::DenseMap<mlir::Value, bool> invariants;
  std::array<llvm::DenseMap<mlir::Value, IndexPolynomial>, 2> polynomials;
};

} // namespace hetero::raise

#endif // HETERO_PASSES_RAISE_SCOPES_H
