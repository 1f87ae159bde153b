// Turns the iterations of some loops into a box, which an op on whole arrays
// can run over, and a mask that says which points of the box count.
//
// A space starts with *open* counters and their constraints. `simplify` changes
// variables, to undo what a programmer did to the loops, and `close` replaces
// open counters by axes that start at 0.

#ifndef HETERO_PASSES_RAISE_SPACE_H
#define HETERO_PASSES_RAISE_SPACE_H

#include "passes/raise/Scopes.h"

namespace hetero::raise {

struct Mask {
  Polynomials constraints;
  llvm::SmallVector<Condition, 0> conditions;

  bool isEmpty() const { return constraints.empty() && conditions.empty(); }
};

class Space {
public:
  explicit Space(Output &output) : output(&output), algebra(&output.algebra) {}

  void enter(llvm::ArrayRef<const Scope *> path);
  /// Joins tile loops with their point loops, and undoes skews and reversals,
  /// where that makes `subscripts` simpler. The first `written` are a store's.
  void simplify(const Polynomials &subscripts, size_t written = 0);
  /// Replaces the open `counters` by new axes, and returns those.
  Vars close(llvm::ArrayRef<Var> counters);
  /// Hands out the part of the mask that involves no open counter. The caller
  /// must discard what is computed outside it.
  Mask takeMask();

  /// A polynomial of the source's counters, in this space's variables.
  IndexPolynomial translate(const IndexPolynomial &x) const {
    return algebra->substitute(x, values);
  }
  const Vars &openCounters() const { return open; }
  const Vars &axes() const { return closed; }
  /// All the masks that were taken.
  const Mask &taken() const { return takenMask; }
  /// Whether the axes and the masks that were taken say everything.
  bool isSettled() const { return open.empty() && mask.isEmpty(); }
  /// Whether nothing but the bounds of each counter restricts the space.
  bool isBox() const;
  bool hasEntered(llvm::ArrayRef<const Scope *> path) const;

private:
  struct Interval {
    std::optional<IndexPolynomial> first, end;
  };

  void substitute(Var counter, const IndexPolynomial &value);
  void dropRedundant();
  bool joinTile(const Polynomials &subscripts);
  bool joinTile(Var point, const IndexPolynomial &offset,
                const IndexPolynomial &width, const Polynomials &subscripts);
  bool unskew(const Polynomials &subscripts, size_t written);
  bool narrow(Interval &interval, Var counter,
              const IndexPolynomial &constraint);
  std::map<Var, Interval> findHull();

  Output *output;
  Algebra *algebra;
  Substitution values;
  Vars open, closed;
  std::map<Var, const Scope *> loops;
  ScopePath entered;
  Mask mask, takenMask;
};

} // namespace hetero::raise

#endif // HETERO_PASSES_RAISE_SPACE_H
