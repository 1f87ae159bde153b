// Reads loops' headers, and the conditions that act like them.

#include "tools/hetero-cc/translate/IterationSpace.h"

#include <algorithm>
#include <bit>

namespace hetero::cc {

IterationSpace::IterationSpace(Dataflow &flow, Terms &terms)
    : flow(flow), terms(terms), algebra(terms) {
  auto count = static_cast<int>(flow.loops.size());
  for (int index : DataUses(flow, terms).accesses)
    if (!terms.traits(flow.accesses[index].address).isComputable)
      throw Kept("a subscript of '" + flow.accesses[index].name +
                 "' depends on a value that the nest computes");
  readBounds();
  for (int loop = count - 1; loop >= 0; --loop)
    countFromTileStart(loop);
  foldConditions();
  findAxes();
  for (int loop = 0; loop < count; ++loop)
    countInElements(loop);
  for (LoopBounds &loop : bounds)
    mergeFixedBounds(loop);
  for (int loop = 0; loop < count; ++loop) {
    completeTiles(loop);
    findBox(loop);
  }
  stateAssumptions();
}

/// `min(a, b) - i >= 0` says that `a - i >= 0` and `b - i >= 0`.
Inequalities IterationSpace::splitExtrema(const TermPolynomial &nonNegative) {
  for (const auto &[atoms, factor] : nonNegative.products) {
    if (atoms.size() != 1 || terms.traits(atoms[0]).counters == 0 ||
        terms[atoms[0]].op != (factor > 0 ? Op::Min : Op::Max))
      continue;
    TermPolynomial rest = nonNegative;
    rest.products.erase(atoms);
    auto [a, b, unused] = terms[atoms[0]].operands;
    Inequalities all = splitExtrema(rest + algebra.of(a) * factor);
    all.merge(splitExtrema(rest + algebra.of(b) * factor));
    return all;
  }
  return {nonNegative};
}

/// The result is not yet known to be affine.
std::optional<Inequalities> IterationSpace::linearize(TermId test) {
  Terms::Traits traits = terms.traits(test);
  if (!traits.isComputable)
    return std::nullopt;
  if (traits.counters == 0)
    return Inequalities{algebra.of(test) - 1};
  Term comparison = terms[test];
  if (!isComparison(comparison.op) || comparison.op == Op::NotEqual)
    return std::nullopt;
  TermPolynomial excess =
      algebra.of(comparison.operands[1]) - algebra.of(comparison.operands[0]);
  if (comparison.op == Op::Equal)
    return Inequalities{excess, excess * -1};
  return splitExtrema(comparison.op == Op::Less ? excess - 1 : excess);
}

/// Replaces what a bound reads from each row, as in `k < a[i].size()`, with
/// what the first row says.
TermPolynomial IterationSpace::assumeEvenRows(TermPolynomial bound, int loop) {
  const Context &context = flow.loops[loop].context;
  for (const auto &[atoms, factor] : TermPolynomial(bound).products) {
    if (atoms.size() != 1)
      continue;
    Terms::Traits traits = terms.traits(atoms[0]);
    if (!traits.hasLoad || traits.counters == 0 ||
        (traits.counters & ~context.loops) != 0)
      continue;
    std::map<int, TermPolynomial> firstRow;
    for (int outer : membersOf(traits.counters)) {
      const std::vector<TermPolynomial> &lowers = bounds[outer].lowers;
      if (lowers.size() != 1 || algebra.countersOf(lowers[0]) != 0)
        return bound;
      firstRow[outer] = lowers[0];
    }
    TermPolynomial each = algebra.of(atoms[0]);
    TermPolynomial first = algebra.substitute(each, firstRow);
    TermId isEven =
        terms.binary(Op::Equal, algebra.termOf(each), algebra.termOf(first));
    assumptions.push_back({{isEven, context}, "rows differ in length"});
    bound = bound + (first - each) * factor;
  }
  return bound;
}

bool IterationSpace::addBound(int loop, const TermPolynomial &nonNegative) {
  if (!algebra.isAffine(nonNegative))
    return false;
  TermPolynomial counter = algebra.counter(loop);
  TermPolynomial slope = *algebra.slope(nonNegative, loop);
  if (slope == 1)
    bounds[loop].lowers.push_back(counter - nonNegative);
  else if (slope == -1)
    bounds[loop].uppers.push_back(nonNegative + counter + 1);
  return slope == 1 || slope == -1;
}

void IterationSpace::readBounds() {
  bounds.assign(flow.loops.size(), {});
  assumptions.clear();
  for (int index = 0; index < std::ssize(flow.loops); ++index) {
    const CountedLoop &loop = flow.loops[index];
    LoopBounds &own = bounds[index];
    own.step = algebra.of(loop.step);
    auto add = [&](TermId test, int slope) {
      std::optional<Inequalities> parts = linearize(test);
      if (!parts)
        throw Kept("a loop's bound depends on a value that the nest computes");
      for (TermPolynomial part : *parts) {
        if (slope < 0)
          part = assumeEvenRows(part, index);
        if (algebra.slope(part, index) != TermPolynomial(slope) ||
            !addBound(index, part))
          throw Kept("a loop's bound is not linear in the counters");
      }
    };
    auto precedes = [&](Op op, TermId first, TermId second) {
      return loop.isReversed ? terms.binary(op, second, first)
                             : terms.binary(op, first, second);
    };
    add(precedes(Op::LessEqual, loop.start, loop.variable), 1);
    std::vector<TermId> tests;
    terms.splitConjunction(loop.test, tests);
    for (TermId test : tests) {
      auto [left, right, unused] = terms[test].operands;
      if (terms[test].op == Op::NotEqual && own.step == 1 &&
          tests.size() == 1) {
        bool isLeft = terms.traits(left).counters & only(index);
        test = precedes(Op::Less, isLeft ? left : right, isLeft ? right : left);
      }
      add(test, -1);
    }
    if (own.uppers.empty() || (own.step != 1 && own.lowers.size() > 1))
      throw Kept("a loop's bound is not linear in the counters");
  }
}

/// `if (j <= i)` around all that the loop over `j` does is a bound of that
/// loop.
void IterationSpace::foldConditions() {
  LoopSet carrying = 0;
  for (int carry : DataUses(flow, terms).carries)
    carrying |= only(flow.carries[carry].loop);
  std::vector<Context *> all, effects;
  for (CountedLoop &loop : flow.loops)
    all.push_back(&loop.context);
  for (MemoryUse &access : flow.accesses)
    (access.isStore ? effects : all).push_back(&access.context);
  for (Check &check : flow.checks)
    effects.push_back(&check.context);
  all.insert(all.end(), effects.begin(), effects.end());

  for (Context *context : effects) {
    for (TermId test : std::vector(context->conditions)) {
      Terms::Traits traits = terms.traits(test);
      std::optional<Inequalities> parts = linearize(test);
      if (!parts || traits.counters == 0 ||
          (traits.isRisky && test != context->conditions.front()))
        continue;
      int loop = static_cast<int>(std::bit_width(traits.counters)) - 1;
      auto escapes = [&](const Context *other) {
        return (other->loops & only(loop)) &&
               std::ranges::count(other->conditions, test) == 0;
      };
      if ((carrying & only(loop)) || bounds[loop].step != 1 ||
          std::ranges::any_of(effects, escapes))
        continue;
      LoopBounds before = bounds[loop];
      if (!std::ranges::all_of(*parts, [&](const TermPolynomial &part) {
            return addBound(loop, part);
          })) {
        bounds[loop] = before;
        continue;
      }
      folded.insert(test);
      for (Context *other : all)
        std::erase(other->conditions, test);
    }
  }
}

/// Leaves at most one bound without counters on each side, as the last.
void IterationSpace::mergeFixedBounds(LoopBounds &loop) {
  for (auto [list, op] :
       {std::pair(&loop.lowers, Op::Max), std::pair(&loop.uppers, Op::Min)}) {
    std::optional<TermPolynomial> fixed;
    std::vector<TermPolynomial> merged;
    for (const TermPolynomial &bound : std::set(list->begin(), list->end())) {
      if (algebra.countersOf(bound) != 0)
        merged.push_back(bound);
      else
        fixed = fixed ? algebra.apply(op, *fixed, bound) : bound;
    }
    if (fixed)
      merged.push_back(*fixed);
    *list = std::move(merged);
  }
}

void IterationSpace::findBox(int index) {
  LoopBounds &loop = bounds[index];
  auto extreme = [&](const TermPolynomial &bound, bool isGreatest) {
    std::map<int, TermPolynomial> corner;
    for (int outer : membersOf(algebra.countersOf(bound))) {
      std::optional<std::int64_t> slope =
          algebra.slope(bound, outer)->constant();
      bool isAtEnd = slope && (*slope > 0) == isGreatest;
      if (!slope || (isAtEnd && bounds[outer].step != 1))
        throw Kept("a loop's bound follows a counter in an uneven way");
      corner[outer] = isAtEnd ? bounds[outer].end - 1 : bounds[outer].origin;
    }
    return algebra.substitute(bound, corner);
  };
  loop.origin = extreme(loop.lowers.back(), /*isGreatest=*/false);
  loop.end = extreme(loop.uppers.back(), /*isGreatest=*/true);
  if (loop.isAxis && loop.step != 1 && algebra.countersOf(loop.lowers[0]) != 0)
    throw Kept("a loop's bound follows a counter in an uneven way");
  if ((loop.end - loop.origin).constant().value_or(1) <= 0)
    throw Kept("a loop is empty");

  const CountedLoop &header = flow.loops[index];
  if (!header.context.conditions.empty())
    for (TermId part : {header.start, header.test, header.step})
      if (terms.traits(part).isRisky)
        throw Kept("a loop under a condition reads its bound from memory");
}

TermPolynomial IterationSpace::tripCount(int loop) {
  const LoopBounds &own = bounds[loop];
  TermPolynomial length = own.end - own.origin;
  return own.step == 1
             ? length
             : algebra.apply(Op::Div, length + own.step - 1, own.step);
}

} // namespace hetero::cc
