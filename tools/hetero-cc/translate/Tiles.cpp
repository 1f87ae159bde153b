// Gives all ways to write a tiled loop the one form in which an array has a
// single axis for it:
//
//   for (i0 = origin; i0 < end; i0 += T)
//     for (i = i0; i < min(i0 + T, end); ++i)
//
// These only rename counters. Whether the tiles may be merged is for
// hetero-raise-loops to say.

#include "tools/hetero-cc/translate/IterationSpace.h"

#include <algorithm>

namespace hetero::cc {

void IterationSpace::findAxes() {
  for (int index : DataUses(flow, terms).accesses)
    for (int loop : membersOf(
             algebra.countersOf(algebra.of(flow.accesses[index].address))))
      bounds[loop].isAxis = true;
}

/// From `a[i0 + ii]` or `a[block * T + ii]` with `ii < T`, to `a[i]`.
void IterationSpace::countFromTileStart(int outer) {
  std::vector<TermPolynomial> addresses;
  for (int index : DataUses(flow, terms).accesses)
    addresses.push_back(algebra.of(flow.accesses[index].address));
  auto usesOuter = [&](const TermPolynomial &address) {
    return (algebra.countersOf(address) & only(outer)) != 0;
  };
  const TermPolynomial &step = bounds[outer].step;

  std::map<int, TermPolynomial> offsets;
  for (int inner = outer + 1; inner < std::ssize(bounds); ++inner) {
    const LoopBounds &loop = bounds[inner];
    if (!(flow.loops[inner].context.loops & only(outer)) ||
        flow.loops[inner].isReversed ||
        loop.lowers != std::vector{TermPolynomial()})
      continue;
    for (const TermPolynomial &size : loop.uppers) {
      if (step == 1 ? !size.constant() : size != step)
        continue;
      TermPolynomial offset = algebra.counter(inner) -
                              algebra.counter(outer) * (step == 1 ? size : 1);
      for (const TermPolynomial &address : addresses)
        if (usesOuter(address) &&
            !usesOuter(algebra.substitute(address, {{inner, offset}})))
          offsets[inner] = offset;
    }
  }
  if (offsets.empty() ||
      std::ranges::any_of(addresses, [&](const TermPolynomial &address) {
        return usesOuter(algebra.substitute(address, offsets));
      }))
    return;
  for (const auto &[inner, offset] : offsets)
    terms.redefine(flow.loops[inner].variable, algebra.termOf(offset));
  readBounds();
}

/// From `i = block * T` to `i = i0`.
void IterationSpace::countInElements(int outer) {
  if (bounds[outer].isAxis || bounds[outer].step != 1 ||
      flow.loops[outer].isReversed)
    return;
  for (const auto &[check, failure] : assumptions)
    if (terms.traits(check.test).counters & only(outer))
      return;
  TermPolynomial size;
  std::vector<TermPolynomial *> users;
  for (int inner = outer + 1; inner < std::ssize(bounds); ++inner)
    for (auto *list : {&bounds[inner].lowers, &bounds[inner].uppers})
      for (TermPolynomial &bound : *list) {
        TermPolynomial slope = *algebra.slope(bound, outer);
        if (slope == 0)
          continue;
        if (size != 0 && slope != size)
          return;
        size = slope;
        users.push_back(&bound);
      }
  if (size.constant().value_or(2) < 2)
    return;

  TermPolynomial counter = algebra.counter(outer);
  for (TermPolynomial *bound : users)
    *bound = *bound + counter - counter * size;
  for (auto *list : {&bounds[outer].lowers, &bounds[outer].uppers})
    for (TermPolynomial &bound : *list)
      bound = bound * size;
  bounds[outer].step = size;
  terms.redefine(flow.loops[outer].variable,
                 algebra.termOf(algebra.apply(Op::Div, counter, size)));
}

/// Gives a loop over tiles, and those inside its tiles, one common end.
void IterationSpace::completeTiles(int outer) {
  LoopBounds &top = bounds[outer];
  if (top.isAxis || top.step == 1 || algebra.countersOf(top.lowers[0]) != 0 ||
      algebra.countersOf(top.uppers[0]) != 0)
    return;
  std::vector<int> members = {outer};
  std::optional<TermPolynomial> end;
  bool isDivided = true;
  for (std::size_t next = 0; next < members.size(); ++next) {
    LoopBounds &parent = bounds[members[next]];
    TermPolynomial start = algebra.counter(members[next]);
    for (int inner = members[next] + 1; inner < std::ssize(bounds); ++inner) {
      const LoopBounds &loop = bounds[inner];
      if (parent.isAxis || std::ranges::count(loop.lowers, start) == 0 ||
          std::ranges::count(loop.uppers, start + parent.step) == 0)
        continue;
      parent.isOverTiles = true;
      members.push_back(inner);
      isDivided &=
          loop.step == 1 || algebra.apply(Op::Rem, parent.step, loop.step) == 0;
      if (!end && algebra.countersOf(loop.uppers.back()) == 0)
        end = loop.uppers.back();
    }
  }
  if (!top.isOverTiles)
    return;

  TermPolynomial lastTile =
      top.lowers[0] +
      algebra.apply(Op::Div, top.uppers[0] - top.lowers[0] - 1, top.step) *
          top.step;
  TermPolynomial wholeEnd = lastTile + top.step;
  auto assume = [&](Op op, const TermPolynomial &left,
                    const TermPolynomial &right) {
    assumptions.push_back(
        {{terms.binary(op, algebra.termOf(left), algebra.termOf(right)), {}},
         "the tiles do not cover the array"});
  };
  if (end && *end != top.uppers[0]) {
    assume(Op::Less, lastTile, *end);
    assume(Op::LessEqual, *end, wholeEnd);
  }
  top.uppers[0] = end.value_or(wholeEnd);
  for (int member : members) {
    std::vector<TermPolynomial> &uppers = bounds[member].uppers;
    if (algebra.countersOf(uppers.back()) == 0)
      continue;
    if (!isDivided)
      throw Kept("its small tiles do not divide its large ones");
    if (end)
      assume(Op::Equal, *end, wholeEnd);
    uppers.push_back(top.uppers[0]);
  }
}

} // namespace hetero::cc
