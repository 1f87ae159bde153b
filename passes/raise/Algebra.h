// The variables of a nest's polynomials, and what can be proved about them. A
// *constraint* is a polynomial that is at least 0.

#ifndef HETERO_PASSES_RAISE_ALGEBRA_H
#define HETERO_PASSES_RAISE_ALGEBRA_H

#include "passes/raise/Polynomial.h"

#include "mlir/IR/Value.h"

#include <deque>
#include <vector>

namespace hetero::raise {

using Polynomials = std::vector<Polynomial>;
using Substitution = std::map<Var, Polynomial>;
using Vars = llvm::SmallVector<Var>;

struct Variable {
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
  Polynomial a, b;
  bool isInvariant = false;

  bool isDerived() const { return kind >= Alias; }
};

class Algebra {
public:
  const Variable &operator[](Var variable) const { return variables[variable]; }

  Var newCounter() { return add({Variable::Counter}); }
  Var newAxis(const Polynomial &end) { return add({Variable::Axis, {}, end}); }
  Polynomial symbol(mlir::Value value);
  Polynomial varying(mlir::Value value);
  Polynomial size(mlir::Value array, int64_t axis);
  /// An invariant `x` as a single term, so that it can serve as a stride.
  Polynomial whole(const Polynomial &x);
  Polynomial min(const Polynomial &x, const Polynomial &y);
  Polynomial max(const Polynomial &x, const Polynomial &y);
  Polynomial quotient(const Polynomial &x, const Polynomial &y);

  /// From now on, `size` gives `value` in place of the variable `old`.
  void identify(Var old, const Polynomial &value);

  bool isInvariant(const Polynomial &x) const;
  bool dependsOnData(const Polynomial &x) const;
  /// Whether `x` is a sum of counters or axes with invariant coefficients, and
  /// an invariant.
  bool isLinear(const Polynomial &x) const;
  /// The counters and axes that `x` depends on, sorted.
  Vars countersOf(const Polynomial &x) const;
  Polynomial substitute(const Polynomial &x, const Substitution &values);

  /// The least and the greatest value of a linear `x` over its axes.
  std::pair<Polynomial, Polynomial> rangeOf(const Polynomial &x);
  /// Constraints that together are `constraint`: a bound by a minimum is two.
  Polynomials split(const Polynomial &constraint) const;
  /// Whether `goal` surely holds wherever the constraints `given` do.
  bool proves(const Polynomial &goal, Polynomials given = {}) const;

private:
  Var add(Variable variable);
  Polynomial intern(const Variable &variable);
  void visit(const Polynomial &x, llvm::function_ref<void(Var)> see) const;
  Polynomials factsOf(Var variable) const;

  std::deque<Variable> variables;
  std::map<std::tuple<int, void *, Polynomial, Polynomial>, Var> numbers;
  Substitution identified;
};

/// Divides a constraint by the common factor of its variables' coefficients.
Polynomial tighten(const Polynomial &constraint);

} // namespace hetero::raise

#endif // HETERO_PASSES_RAISE_ALGEBRA_H
