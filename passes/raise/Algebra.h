// The variables of a nest's polynomials, and what can be proved about them. A
// *constraint* is a polynomial that is at least 0.

#ifndef HETERO_PASSES_RAISE_ALGEBRA_H
#define HETERO_PASSES_RAISE_ALGEBRA_H

#include "passes/raise/IndexPolynomial.h"

#include "mlir/IR/Value.h"

#include <deque>
#include <vector>

namespace hetero::raise {

using Polynomials = std::vector<IndexPolynomial>;
using Substitution = std::map<Var, IndexPolynomial>;
using Vars = llvm::SmallVector<Var>;

struct IndexVariable {
  enum Kind {
    Counter,  ///< Of a loop.
    Axis,     ///< Of a raised op. It runs from 0 to just below `a`.
    Symbol,   ///< `value`, which is known before any loop runs.
    Size,     ///< The size of the array `value` along axis `a`.
    Varying,  ///< `value`, which depends on data or on counters in other ways.
    Alias,    ///< `a`, kept in one piece.
    Min,      ///< Of `a` and `b`.
    Max,      ///< Of `a` and `b`.
    Quotient, ///< `a` divided by a positive `b`, rounded down.
  };
  Kind kind;
  mlir::Value value;
  IndexPolynomial a, b;
  bool isInvariant = false;

  bool isDerived() const { return kind >= Alias; }
};

class Algebra {
public:
  const IndexVariable &operator[](Var variable) const {
    return variables[variable];
  }

  Var newCounter() { return add({IndexVariable::Counter}); }
  Var newAxis(const IndexPolynomial &end) {
    return add({IndexVariable::Axis, {}, end});
  }
  IndexPolynomial symbol(mlir::Value value);
  IndexPolynomial varying(mlir::Value value);
  IndexPolynomial size(mlir::Value array, int64_t axis);
  /// An invariant `x` as a single term, so that it can serve as a stride.
  IndexPolynomial whole(const IndexPolynomial &x);
  IndexPolynomial min(const IndexPolynomial &x, const IndexPolynomial &y);
  IndexPolynomial max(const IndexPolynomial &x, const IndexPolynomial &y);
  IndexPolynomial quotient(const IndexPolynomial &x, const IndexPolynomial &y);

  /// From now on, `size` gives `value` in place of the variable `old`.
  void identify(Var old, const IndexPolynomial &value);

  bool isInvariant(const IndexPolynomial &x) const;
  bool dependsOnData(const IndexPolynomial &x) const;
  /// Whether `x` is a sum of counters or axes with invariant coefficients, and
  /// an invariant.
  bool isLinear(const IndexPolynomial &x) const;
  /// The counters and axes that `x` depends on, sorted.
  Vars countersOf(const IndexPolynomial &x) const;
  IndexPolynomial substitute(const IndexPolynomial &x,
                             const Substitution &values);

  /// The least and the greatest value of a linear `x` over its axes.
  std::pair<IndexPolynomial, IndexPolynomial> rangeOf(const IndexPolynomial &x);
  /// Constraints that together are `constraint`: a bound by a minimum is two.
  Polynomials split(const IndexPolynomial &constraint) const;
  /// Whether `goal` surely holds wherever the constraints `given` do.
  bool proves(const IndexPolynomial &goal, Polynomials given = {}) const;

private:
  Var add(IndexVariable variable);
  IndexPolynomial intern(const IndexVariable &variable);
  void visit(const IndexPolynomial &x, llvm::function_ref<void(Var)> see) const;
  Polynomials factsOf(Var variable) const;

  std::deque<IndexVariable> variables;
  std::map<std::tuple<int, void *, IndexPolynomial, IndexPolynomial>, Var>
      numbers;
  Substitution identified;
};

/// Divides a constraint by the common factor of its variables' coefficients.
IndexPolynomial tighten(const IndexPolynomial &constraint);

} // namespace hetero::raise

#endif // HETERO_PASSES_RAISE_ALGEBRA_H
