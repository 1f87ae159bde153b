// The bounds of a nest's loops as polynomials, and the points that each part of
// the nest is evaluated at.

#ifndef HETERO_TOOLS_HETERO_CC_TRANSLATE_ITERATIONSPACE_H
#define HETERO_TOOLS_HETERO_CC_TRANSLATE_ITERATIONSPACE_H

#include "tools/hetero-cc/translate/Dataflow.h"
#include "tools/hetero-cc/translate/TermPolynomial.h"

namespace hetero::cc {

/// A counter runs from the greatest of `lowers` to below the least of `uppers`.
struct LoopBounds {
  std::vector<TermPolynomial> lowers, uppers;
  TermPolynomial step;
  /// The box around all its values. These have no counters in them.
  TermPolynomial origin, end;
  /// Whether an address depends on it.
  bool isAxis = false;
  /// Whether it walks over tiles, which other loops walk through.
  bool isOverTiles = false;
};

/// Polynomials that are all at least 0.
using Inequalities = std::set<TermPolynomial>;

class IterationSpace {
public:
  /// Moves conditions that say the same as a bound out of `flow`.
  IterationSpace(Dataflow &flow, Terms &terms);

  /// The number of points in a loop's box.
  TermPolynomial tripCount(int loop);
  /// The values of `axes` for which the context is reached, beyond what their
  /// boxes say. Conditions that are not linear are taken to hold.
  Inequalities project(const Context &context, LoopSet axes);
  /// The conditions that `project` cannot use.
  std::vector<TermId> opaqueConditions(const Context &context);
  /// Puts last the axis along which all of `values` are linear, if any.
  loops::Footprint axesOf(const std::vector<TermPolynomial> &values);
  void addPiece(loops::Footprint &where, const Inequalities &piece);

  std::vector<LoopBounds> bounds;
  std::vector<loops::Requirement> requirements;

private:
  // Bounds.cpp
  std::optional<Inequalities> linearize(TermId test);
  Inequalities splitExtrema(const TermPolynomial &nonNegative);
  TermPolynomial assumeEvenRows(TermPolynomial bound, int loop);
  bool addBound(int loop, const TermPolynomial &nonNegative);
  void readBounds();
  void foldConditions();
  void findBox(int loop);
  void mergeFixedBounds(LoopBounds &loop);

  // Tiles.cpp
  void findAxes();
  void countFromTileStart(int outer);
  void countInElements(int outer);
  void completeTiles(int outer);

  // Footprints.cpp
  void require(TermId test, const Context &context, const std::string &failure);
  void requireExact(TermId value, const Context &context);
  void stateAssumptions();
  bool mayWrap(TermId value);
  bool isImplied(const TermPolynomial &nonNegative);

  Dataflow &flow;
  Terms &terms;
  TermAlgebra algebra;
  /// What must hold at run time, and the message if it does not.
  std::vector<std::pair<Check, std::string>> assumptions;
  /// The conditions that have become bounds.
  std::set<TermId> folded;
};

} // namespace hetero::cc

#endif // HETERO_TOOLS_HETERO_CC_TRANSLATE_ITERATIONSPACE_H
