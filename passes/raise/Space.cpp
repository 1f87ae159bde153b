#include "passes/raise/Space.h"

using namespace mlir;

namespace hetero::raise {

void Space::enter(ArrayRef<const Scope *> path) {
  for (const Scope *scope : path) {
    entered.push_back(scope);
    if (scope->counter) {
      open.push_back(*scope->counter);
      loops[*scope->counter] = scope;
      values[*scope->counter] = IndexPolynomial::of(*scope->counter);
    }
    for (const IndexPolynomial &constraint : scope->constraints)
      mask.constraints.push_back(tighten(translate(constraint)));
    llvm::append_range(mask.conditions, scope->conditions);
  }
}

bool Space::hasEntered(ArrayRef<const Scope *> path) const {
  return llvm::all_of(path, [&](const Scope *scope) {
    return llvm::is_contained(entered, scope);
  });
}

bool Space::isBox() const {
  return takenMask.isEmpty() && mask.conditions.empty() &&
         llvm::all_of(mask.constraints, [&](const IndexPolynomial &constraint) {
           return algebra->countersOf(constraint).size() == 1;
         });
}

void Space::substitute(Var counter, const IndexPolynomial &value) {
  Substitution change = {{counter, value}};
  for (auto &entry : values)
    entry.second = algebra->substitute(entry.second, change);
  for (IndexPolynomial &constraint : mask.constraints)
    constraint = tighten(algebra->substitute(constraint, change));
}

/// Drops the constraints that follow from the others. The plain bounds of a
/// counter stay, so that it keeps the range that the source gave it.
void Space::dropRedundant() {
  Polynomials &constraints = mask.constraints;
  for (bool isLinear : {false, true})
    for (size_t index = constraints.size(); index-- > 0;) {
      const IndexPolynomial &goal = constraints[index];
      Vars counters = algebra->countersOf(goal);
      if (algebra->isLinear(goal) != isLinear ||
          (isLinear && counters.size() == 1 &&
           llvm::is_contained(open, counters.front())))
        continue;
      Polynomials others = constraints;
      others.erase(others.begin() + index);
      llvm::append_range(others, takenMask.constraints);
      for (Var axis : closed)
        others.push_back(IndexPolynomial::of(axis));
      if (algebra->proves(goal, others))
        constraints.erase(constraints.begin() + index);
    }
}

/// If `constraint` is an invariant bound of `counter`, narrows `interval` by
/// it.
bool Space::narrow(Interval &interval, Var counter,
                   const IndexPolynomial &constraint) {
  IndexPolynomial scale = constraint.coefficientOf(counter);
  IndexPolynomial rest = constraint - scale * IndexPolynomial::of(counter);
  bool isUpper = scale.looksNegative();
  scale = isUpper ? -scale : scale;
  if (!algebra->isInvariant(rest) ||
      !(scale.asConstant() > 0 || scale == loops[counter]->step))
    return false;
  IndexPolynomial steps = algebra->quotient(rest, scale);
  if (isUpper)
    interval.end = algebra->min(interval.end.value_or(steps + 1), steps + 1);
  else
    interval.first = algebra->max(interval.first.value_or(-steps), -steps);
  return true;
}

/// `offset`, which is `point` plus other terms, runs from 0 to below `width`.
/// If the subscripts use some counter `tile` only in `width * tile + offset`,
/// that sum becomes the new meaning of `point`, and `tile` follows from it.
bool Space::joinTile(Var point, const IndexPolynomial &offset,
                     const IndexPolynomial &width,
                     const Polynomials &subscripts) {
  IndexPolynomial whole = IndexPolynomial::of(point);
  for (Var tile : open) {
    // A width that is not constant is a tile's only if the loops say so.
    if (tile == point || !(width.asConstant() || width == loops[tile]->step ||
                           offset.coefficientOf(tile) == -width))
      continue;
    IndexPolynomial start = width * IndexPolynomial::of(tile);
    IndexPolynomial value = whole - start - (offset - whole);
    if (llvm::any_of(subscripts, [&](const IndexPolynomial &subscript) {
          return llvm::is_contained(algebra->countersOf(algebra->substitute(
                                        subscript, {{point, value}})),
                                    tile);
        }))
      continue;

    output->require(width - 1, {}, loops[tile]->loc,
                    "the size of a tile is not positive");
    substitute(point, value);
    Polynomials bounds = mask.constraints;
    substitute(tile, algebra->quotient(whole, width));
    dropRedundant();
    // Those of the tile's bounds that still matter become bounds of the sum.
    for (const IndexPolynomial &bound : bounds) {
      Interval tiles;
      auto kept =
          llvm::find(mask.constraints,
                     tighten(algebra->substitute(
                         bound, {{tile, algebra->quotient(whole, width)}})));
      if (kept != mask.constraints.end() && narrow(tiles, tile, bound))
        *kept = tiles.first ? whole - width * *tiles.first
                            : width * *tiles.end - 1 - whole;
    }
    llvm::erase(open, Var{tile});
    return true;
  }
  return false;
}

bool Space::joinTile(const Polynomials &subscripts) {
  for (Var point : llvm::reverse(open)) {
    if (llvm::none_of(subscripts, [&](const IndexPolynomial &subscript) {
          return subscript.coefficientOf(point) != 0;
        }))
      continue;
    for (const IndexPolynomial &lower : mask.constraints) {
      if (lower.coefficientOf(point) != 1 || !algebra->isLinear(lower))
        continue;
      for (const IndexPolynomial &upper : mask.constraints) {
        IndexPolynomial width = lower + upper + 1;
        if (algebra->isInvariant(width) && width.asConstant().value_or(2) > 1 &&
            joinTile(point, IndexPolynomial(lower), width, subscripts))
          return true;
      }
    }
  }
  return false;
}

/// Lets a sum of two counters, such as `i + j`, be a counter. That is done if a
/// store has it as a subscript, or if it is bounded as a whole and no subscript
/// gets more counters by it.
bool Space::unskew(const Polynomials &subscripts, size_t written) {
  for (auto [index, subscript] : llvm::enumerate(subscripts)) {
    Vars counters = algebra->countersOf(subscript);
    if (counters.size() != 2 || !algebra->isLinear(subscript))
      continue;
    for (int turn : {0, 1}) {
      Var other = counters[turn], counter = counters[1 - turn];
      IndexPolynomial sign = subscript.coefficientOf(counter);
      IndexPolynomial slope = subscript.coefficientOf(other) * sign;
      if (!llvm::is_contained(open, counter) || sign * sign != 1 ||
          slope * slope != 1)
        continue;
      IndexPolynomial value =
          IndexPolynomial::of(counter) - slope * IndexPolynomial::of(other);
      auto growth = [&](const IndexPolynomial &x) {
        return std::ssize(algebra->countersOf(
                   algebra->substitute(x, {{counter, value}}))) -
               std::ssize(algebra->countersOf(x));
      };
      auto grows = [&](const IndexPolynomial &x) { return growth(x) > 0; };
      auto shrinks = [&](const IndexPolynomial &x) { return growth(x) < 0; };
      size_t kept = index < written ? written : subscripts.size();
      if (llvm::any_of(ArrayRef(subscripts).take_front(kept), grows) ||
          (index >= written && llvm::none_of(mask.constraints, shrinks)))
        continue;
      substitute(counter, value);
      return true;
    }
  }
  return false;
}

void Space::simplify(const Polynomials &subscripts, size_t written) {
  auto current = [&] {
    Polynomials translated;
    for (const IndexPolynomial &subscript : subscripts)
      translated.push_back(translate(subscript));
    return translated;
  };
  while (joinTile(current())) {
  }
  for (size_t turns = open.size(); turns > 0; --turns)
    if (!unskew(current(), written))
      break;
  Polynomials simple = current();
  for (Var counter : open) {
    int falling = 0, rising = 0;
    for (const IndexPolynomial &subscript : simple)
      if (IndexPolynomial stride = subscript.coefficientOf(counter);
          stride != 0)
        ++(stride.looksNegative() ? falling : rising);
    if (falling > 0 && rising == 0)
      substitute(counter, -IndexPolynomial::of(counter));
  }
  dropRedundant();
}

/// A counter's own invariant bounds come first. One that has none, as in a
/// triangle, gets those that follow from the other counters' ranges.
std::map<Var, Space::Interval> Space::findHull() {
  std::map<Var, Interval> hull;
  for (Var axis : closed)
    hull[axis] = {0, (*algebra)[axis].a};
  // The constraint with the other counters at their most generous.
  auto relax = [&](IndexPolynomial constraint, Var counter) {
    for (Var other : algebra->countersOf(constraint)) {
      IndexPolynomial slope = constraint.coefficientOf(other);
      const Interval &range = hull[other];
      std::optional<IndexPolynomial> best =
          slope.looksNegative() ? range.first : range.end;
      if (other == counter || !best || !algebra->isLinear(constraint) ||
          !(slope.asConstant() ||
            (loops.contains(other) &&
             (slope == loops[other]->step || -slope == loops[other]->step))))
        continue;
      constraint = algebra->substitute(
          constraint, {{other, slope.looksNegative() ? *best : *best - 1}});
    }
    return constraint;
  };
  for (size_t round = 0; round <= open.size(); ++round)
    for (Var counter : open) {
      Interval found;
      for (const IndexPolynomial &constraint : mask.constraints)
        narrow(found, counter,
               round == 0 ? constraint : relax(constraint, counter));
      Interval &known = hull[counter];
      known = {known.first ? known.first : found.first,
               known.end ? known.end : found.end};
    }
  return hull;
}

Vars Space::close(ArrayRef<Var> counters) {
  std::map<Var, Interval> hull = findHull();
  Vars axes;
  for (Var counter : Vars(counters)) {
    const Interval &range = hull[counter];
    if (!range.first || !range.end)
      output->fail(loops[counter]->loc,
                   "the range of this loop's counter cannot be bounded by the "
                   "function's arguments");
    llvm::erase_if(mask.constraints, [&](const IndexPolynomial &constraint) {
      Interval implied;
      return narrow(implied, counter, constraint);
    });
    IndexPolynomial first = range.first.value_or(0);
    axes.push_back(algebra->newAxis(range.end.value_or(0) - first));
    substitute(counter, IndexPolynomial::of(axes.back()) + first);
    llvm::erase(open, counter);
  }
  llvm::append_range(closed, axes);
  dropRedundant();
  return axes;
}

Mask Space::takeMask() {
  Mask part;
  llvm::erase_if(mask.constraints, [&](const IndexPolynomial &constraint) {
    if (llvm::any_of(algebra->countersOf(constraint),
                     [&](Var v) { return llvm::is_contained(open, v); }))
      return false;
    part.constraints.push_back(constraint);
    return true;
  });
  if (open.empty())
    std::swap(part.conditions, mask.conditions);
  llvm::append_range(takenMask.constraints, part.constraints);
  llvm::append_range(takenMask.conditions, part.conditions);
  return part;
}

} // namespace hetero::raise
