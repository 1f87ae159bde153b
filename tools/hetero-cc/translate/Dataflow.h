// A nest with its scalar variables and branches gone: what is left is loops,
// loads and stores, each with the conditions under which the program gets
// there.

#ifndef HETERO_TOOLS_HETERO_CC_TRANSLATE_DATAFLOW_H
#define HETERO_TOOLS_HETERO_CC_TRANSLATE_DATAFLOW_H

#include "tools/hetero-cc/translate/Terms.h"

namespace hetero::cc {

/// Where in the nest something is evaluated.
struct Context {
  LoopSet loops = 0;
  std::vector<TermId> conditions;
};

struct MemoryUse {
  TermId address;
  /// What is stored, or the `Op::Load` whose value is this access's number.
  TermId value;
  bool isStore;
  Context context;
  std::size_t offset;
  std::string name;
};

/// One entry of a body.
struct BodyEntry {
  bool isLoop;
  int index; ///< Of the loop or the access.
};

/// Its counter always rises: where the variable falls, it is the negation.
struct CountedLoop {
  int counter = -1;     ///< The number of its variable.
  TermId variable = -1; ///< That variable's value, an `Op::Index`.
  TermId start = -1, test = -1, step = -1;
  bool isReversed = false;
  /// Whether its increment assigns more than its variable.
  bool incrementsOthers = false;
  /// The variables that advance with it at a fixed stride.
  std::vector<int> followers;
  Context context; ///< Around it.
  std::vector<BodyEntry> body;
  std::size_t offset = 0;
};

/// A variable that one iteration leaves to the next.
struct Carry {
  int loop, variable;
  TermId initial, next;
};

/// An assertion, or the bounds check of `at`.
struct Check {
  TermId test;
  Context context;
};

struct Dataflow {
  std::vector<CountedLoop> loops;
  std::vector<MemoryUse> accesses;
  std::vector<Carry> carries;
  std::vector<Check> checks;
  std::vector<BodyEntry> body;
  /// The variables that are assigned after their declaration.
  std::set<int> assigned;
};

/// Runs the nest on symbols. Each outer variable starts as the `Op::Root` of
/// its number; for those `inMemory`, that root is their address.
Dataflow buildDataflow(const Syntax &syntax, const std::set<int> &inMemory,
                       Terms &terms);

/// What the stores need, apart from their addresses.
struct DataUses {
  DataUses(const Dataflow &flow, const Terms &table);

  std::set<TermId> terms;
  std::set<int> accesses, carries;
};

} // namespace hetero::cc

#endif // HETERO_TOOLS_HETERO_CC_TRANSLATE_DATAFLOW_H
