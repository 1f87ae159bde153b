// The sets of points that the run-time library walks: those at which an array
// is touched, and those at which an assumption must hold.

#include "tools/hetero-cc/translate/IterationSpace.h"

#include <algorithm>
#include <bit>

namespace hetero::cc {

std::vector<TermId> IterationSpace::opaqueConditions(const Context &context) {
  auto isSimple = [&](const TermPolynomial &part) {
    return std::ranges::all_of(
        membersOf(algebra.countersOf(part)), [&](int loop) {
          std::optional<TermPolynomial> slope = algebra.slope(part, loop);
          return slope == TermPolynomial(1) || slope == TermPolynomial(-1);
        });
  };
  std::vector<TermId> opaque;
  for (TermId test : context.conditions) {
    std::optional<Inequalities> parts = linearize(test);
    // An earlier condition may be what makes a later one safe to evaluate.
    if (!parts || !std::ranges::all_of(*parts, isSimple) ||
        (terms.traits(test).isRisky && test != context.conditions.front()))
      opaque.push_back(test);
  }
  return opaque;
}

/// Whether it holds wherever the counters are in their boxes.
bool IterationSpace::isImplied(const TermPolynomial &nonNegative) {
  auto exceeds = [&](const TermPolynomial &known) {
    return (nonNegative - known).constant().value_or(-1) >= 0;
  };
  for (int loop = 0; loop < std::ssize(bounds); ++loop) {
    const LoopBounds &own = bounds[loop];
    TermPolynomial counter = algebra.counter(loop);
    if (exceeds(counter - own.origin) || exceeds(own.end - 1 - counter) ||
        exceeds(own.end - 1 - own.origin) || exceeds(own.step - 1))
      return true;
  }
  return exceeds(0);
}

/// Fourier-Motzkin elimination, which is exact for slopes and steps of 1.
Inequalities IterationSpace::project(const Context &context, LoopSet axes) {
  constexpr std::size_t kMaxInequalities = 200;
  Inequalities all;
  for (int loop : membersOf(context.loops)) {
    for (const TermPolynomial &lower : bounds[loop].lowers)
      all.insert(algebra.counter(loop) - lower);
    for (const TermPolynomial &upper : bounds[loop].uppers)
      all.insert(upper - 1 - algebra.counter(loop));
  }
  std::vector<TermId> opaque = opaqueConditions(context);
  for (TermId test : context.conditions)
    if (std::ranges::count(opaque, test) == 0)
      all.merge(*linearize(test));

  std::vector<int> others = membersOf(context.loops & ~axes);
  std::ranges::reverse(others);
  for (int loop : others) {
    std::vector<std::pair<TermPolynomial, std::int64_t>> rising, falling;
    Inequalities rest;
    for (const TermPolynomial &each : all) {
      std::optional<std::int64_t> slope = algebra.slope(each, loop)->constant();
      if (!slope || all.size() > kMaxInequalities)
        throw Kept("a loop's bound follows a counter in an uneven way");
      if (*slope == 0)
        rest.insert(each);
      else
        (*slope > 0 ? rising : falling).emplace_back(each, std::abs(*slope));
    }
    for (const auto &[lower, up] : rising)
      for (const auto &[upper, down] : falling)
        rest.insert(lower * down + upper * up);
    all = std::move(rest);
  }
  std::erase_if(all,
                [&](const TermPolynomial &each) { return isImplied(each); });
  return all;
}

loops::Footprint
IterationSpace::axesOf(const std::vector<TermPolynomial> &values) {
  LoopSet axes = 0;
  for (const TermPolynomial &value : values)
    axes |= algebra.countersOf(value);
  loops::Footprint where{membersOf(axes)};
  // The least stride is most likely to be the contiguous axis.
  int line = -1;
  std::int64_t least = INT64_MAX;
  for (int loop : where.loops) {
    if (!std::ranges::all_of(values, [&](const TermPolynomial &value) {
          return algebra.slope(value, loop).has_value();
        }))
      continue;
    std::int64_t stride = std::abs(
        algebra.slope(values[0], loop)->constant().value_or(INT64_MAX));
    if (stride <= least) {
      line = loop;
      least = stride;
    }
  }
  where.hasLine = std::erase(where.loops, line) != 0;
  if (where.hasLine)
    where.loops.push_back(line);
  return where;
}

void IterationSpace::addPiece(loops::Footprint &where,
                              const Inequalities &piece) {
  std::vector<loops::Constraint> &constraints = where.pieces.emplace_back();
  for (const TermPolynomial &each : piece) {
    std::optional<std::int64_t> slope =
        where.hasLine ? algebra.slope(each, where.loops.back())->constant() : 0;
    if (!slope)
      throw Kept("a loop's bound follows a counter in an uneven way");
    constraints.push_back({algebra.termOf(each), *slope});
  }
}

void IterationSpace::require(TermId test, const Context &context,
                             const std::string &failure) {
  std::vector<TermId> parts;
  terms.splitConjunction(test, parts);
  for (TermId part : parts) {
    Terms::Traits traits = terms.traits(part);
    if (!traits.isComputable ||
        (traits.isRisky && !opaqueConditions(context).empty()))
      throw Kept("it has a check that depends on its data");
    // Only these comparisons hold between two points at which they hold.
    Term term = terms[part];
    std::vector<TermPolynomial> sides;
    if (isComparison(term.op) && term.op != Op::NotEqual)
      sides = {algebra.of(term.operands[0]), algebra.of(term.operands[1])};
    loops::Footprint where = axesOf(sides);
    for (int loop : membersOf(traits.counters))
      if (std::ranges::count(where.loops, loop) == 0)
        where.loops.insert(where.loops.begin(), loop);
    addPiece(where, project(context, traits.counters));
    requirements.push_back({part, std::move(where), failure});
  }
}

/// Signed arithmetic that overflows has no meaning to keep.
bool IterationSpace::mayWrap(TermId value) {
  Term term = terms[value];
  if (term.op == Op::Constant)
    return term.type.isUnsigned() && term.value < 0;
  if (term.type.isUnsigned() && term.type != kBool)
    return true;
  if (term.op == Op::Cast && terms[term.operands[0]].type.bits > term.type.bits)
    return true;
  return term.op != Op::Load &&
         std::ranges::any_of(term.operands, [&](TermId operand) {
           return operand >= 0 && mayWrap(operand);
         });
}

/// Requires that a bound, or each side of a test, equals its polynomial.
void IterationSpace::requireExact(TermId value, const Context &context) {
  if (value < 0 || !mayWrap(value))
    return;
  Term term = terms[value];
  if (term.type != kBool) {
    // An empty loop's bound must be right too.
    Context where = context;
    LoopSet counters = terms.traits(value).counters;
    while (where.loops != 0 && std::bit_floor(where.loops) > counters)
      where.loops &= ~std::bit_floor(where.loops);
    where.conditions.clear();
    if (terms.traits(value).isRisky)
      where = context;
    TermId exact = algebra.termOf(algebra.of(value));
    const char *failure = "a bound wraps around";
    if (terms.cast(value, kLong) != exact)
      require(terms.binary(Op::Equal, terms.cast(value, kLong), exact), where,
              failure);
    if (term.type.isUnsigned() && term.type.bits == 64)
      require(terms.binary(Op::LessEqual, terms.constant(0), exact), where,
              failure);
  }
  // The operands of a minimum have become bounds of their own.
  std::vector<TermId> pending = {value};
  while (!pending.empty()) {
    Term next = terms[pending.back()];
    pending.pop_back();
    for (TermId operand : next.operands) {
      if (operand < 0 || next.op == Op::Load)
        continue;
      if (next.type == kBool || next.op == Op::Min || next.op == Op::Max)
        requireExact(operand, context);
      else
        pending.push_back(operand);
    }
  }
}

void IterationSpace::stateAssumptions() {
  // These come first, since they may be what makes the rest safe to evaluate.
  for (const Check &check : flow.checks)
    require(check.test, check.context, "a check in the nest would fail");
  for (const auto &[check, failure] : assumptions)
    require(check.test, check.context, failure);
  for (int index = 0; index < std::ssize(flow.loops); ++index) {
    const CountedLoop &loop = flow.loops[index];
    requireExact(loop.start, loop.context);
    Context inside = loop.context;
    inside.loops |= only(index);
    requireExact(loop.test, inside);
  }
  // A condition is judged in the whole box, since it is itself in question.
  std::set<TermId> tests = folded;
  auto collect = [&](const Context &context) {
    std::vector<TermId> opaque = opaqueConditions(context);
    for (TermId test : context.conditions)
      if (terms.traits(test).counters != 0 &&
          std::ranges::count(opaque, test) == 0)
        tests.insert(test);
  };
  for (const MemoryUse &access : flow.accesses)
    collect(access.context);
  for (const Check &check : flow.checks)
    collect(check.context);
  for (TermId test : tests)
    requireExact(test, {});
}

} // namespace hetero::cc
