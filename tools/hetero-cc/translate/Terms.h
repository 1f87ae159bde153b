// The expressions of one nest. Equal terms have equal ids.

#ifndef HETERO_TOOLS_HETERO_CC_TRANSLATE_TERMS_H
#define HETERO_TOOLS_HETERO_CC_TRANSLATE_TERMS_H

#include "tools/hetero-cc/source/Syntax.h"

#include <map>

namespace hetero::cc {

using loops::Term;
using loops::TermId;

/// Bit `l` stands for loop `l`.
using LoopSet = std::uint64_t;
inline LoopSet only(int loop) { return LoopSet{1} << loop; }
/// In ascending order, which for nested loops is from the outside in.
std::vector<int> membersOf(LoopSet loops);

class Terms {
public:
  struct Traits {
    LoopSet counters = 0;
    /// Whether the run-time library can evaluate it: it is all integers, and
    /// depends on nothing that the nest computes.
    bool isComputable = true;
    /// Whether evaluating it where the program does not might fault.
    bool isRisky = false;
    bool hasLoad = false;
    /// Of the tree that it unfolds to.
    double size = 1;
  };

  Term operator[](TermId id) const { return table[id]; }

  /// Folds constants, and finds minima and maxima however they are written.
  TermId make(Term term);
  TermId leaf(Op op, CType type, std::int64_t value) {
    return make({op, type, value});
  }
  TermId constant(std::int64_t value) {
    return leaf(Op::Constant, kLong, value);
  }
  TermId counter(int loop) { return leaf(Op::Counter, kLong, loop); }
  TermId cast(TermId value, CType type) {
    return make({Op::Cast, type, 0, {value, -1, -1}});
  }
  TermId binary(Op op, TermId left, TermId right);
  TermId select(TermId test, TermId ifTrue, TermId ifFalse) {
    return make({Op::Select, table[ifTrue].type, 0, {test, ifTrue, ifFalse}});
  }
  TermId negate(TermId test);
  /// Appends the tests that `test` joins with `&&`.
  void splitConjunction(TermId test, std::vector<TermId> &parts) const;

  /// Replaces the counters of some loops.
  TermId substitute(TermId id, const std::map<int, TermId> &counters);
  /// Changes what an `Op::Index` stands for, in every term that uses it.
  void redefine(TermId index, TermId value);

  [[nodiscard]] std::optional<std::int64_t> integer(TermId id) const;
  Traits traits(TermId id);

  /// Roots that are the addresses of objects, which can always be read.
  std::set<TermId> objects;

private:
  std::optional<TermId> simplify(const Term &term);
  std::optional<TermId> simplifySelect(const Term &term);
  /// The integer that a double holds exactly, as in `fmin(i + 32, n)`.
  std::optional<TermId> asInteger(TermId id);
  [[nodiscard]] bool isInObject(TermId address) const;

  std::vector<Term> table;
  std::map<Term, TermId> ids;
  std::map<TermId, Traits> knownTraits;
};

inline bool isComparison(Op op) { return op >= Op::Less && op <= Op::NotEqual; }

} // namespace hetero::cc

#endif // HETERO_TOOLS_HETERO_CC_TRANSLATE_TERMS_H
