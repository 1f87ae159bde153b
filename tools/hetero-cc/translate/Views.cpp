#include "tools/hetero-cc/translate/Views.h"

#include <algorithm>

namespace hetero::cc {
namespace {

constexpr std::size_t kMaxRank = 6;

class ViewFinder {
public:
  ViewFinder(Views &views, const Dataflow &flow, IterationSpace &space,
             Terms &terms)
      : views(views), flow(flow), space(space), terms(terms), algebra(terms) {}

  void place(int index) {
    const MemoryUse &access = flow.accesses[index];
    CType type = terms[access.value].type;
    TermPolynomial address = algebra.of(access.address);
    loops::Footprint where = space.axesOf({address});
    if (where.loops.size() > kMaxRank)
      throw Kept("a subscript of '" + access.name + "' has too many counters");

    auto own = static_cast<int>(views.all.size());
    for (int view = 0; view < own; ++view) {
      if (views.all[view].type != type)
        continue;
      if (auto axes = match(address, where.loops, views.all[view], true)) {
        views.ofAccess[index] = {view, *axes};
        return;
      }
    }
    for (int view = 0; view < own; ++view)
      if (match(address, where.loops, views.all[view], false))
        overlaps.emplace_back(view, own);
    // Counters that cancel have no value when the address is evaluated.
    bool isDirect =
        terms.traits(access.address).counters == algebra.countersOf(address);
    views.ofAccess[index] = {own, where.loops};
    views.all.push_back({isDirect ? access.address : algebra.termOf(address),
                         type, std::move(where)});
    views.names.push_back(access.name);
  }

  void finish() {
    for (int view = 0; view < std::ssize(views.all); ++view)
      describe(view);
    for (auto [first, second] : overlaps)
      if (views.all[first].isWritten || views.all[second].isWritten)
        throw Kept("it writes some elements of '" + views.names[first] +
                   "' that it also reaches by other subscripts");
  }

private:
  /// The address, with each axis counted from 0 under a name of its own.
  TermPolynomial normalize(const TermPolynomial &address,
                           const std::vector<int> &axes) {
    std::map<int, TermPolynomial> counters;
    int name = loops::kMaxLoops;
    for (int loop : axes)
      counters[loop] = space.bounds[loop].origin +
                       algebra.counter(--name) * space.bounds[loop].step;
    return algebra.substitute(address, counters);
  }

  /// Orders `axes` so that the address is that of `view`, if it can be done.
  std::optional<std::vector<int>> match(const TermPolynomial &address,
                                        std::vector<int> axes,
                                        const loops::ArrayView &view,
                                        bool needsSameSizes) {
    const std::vector<int> &theirs = view.where.loops;
    if (axes.size() != theirs.size())
      return std::nullopt;
    TermPolynomial wanted = normalize(algebra.of(view.address), theirs);
    auto agree = [&](int a, int b) {
      return space.bounds[a].step == space.bounds[b].step &&
             (!needsSameSizes || space.tripCount(a) == space.tripCount(b));
    };
    std::ranges::sort(axes);
    do {
      if (std::ranges::equal(axes, theirs, agree) &&
          normalize(address, axes) == wanted)
        return axes;
    } while (std::ranges::next_permutation(axes).found);
    return std::nullopt;
  }

  /// What `project` gives for an access, in the counters of its view.
  Inequalities pieceOf(int index) {
    const Views::Use &use = views.ofAccess[index];
    LoopSet axes = 0;
    std::map<int, TermPolynomial> counters;
    for (std::size_t axis = 0; axis < use.subscripts.size(); ++axis) {
      int own = use.subscripts[axis];
      int theirs = views.all[use.view].where.loops[axis];
      axes |= only(own);
      counters[own] = algebra.counter(theirs) - space.bounds[theirs].origin +
                      space.bounds[own].origin;
    }
    Inequalities piece;
    for (const TermPolynomial &each :
         space.project(flow.accesses[index].context, axes))
      piece.insert(algebra.substitute(each, counters));
    return piece;
  }

  /// A kernel touches an element whatever the data say. That is safe only if
  /// the program does so too: without a condition, or in both arms of one.
  bool isAlwaysTouched(int index, const std::vector<int> &accesses) {
    const MemoryUse &access = flow.accesses[index];
    std::vector<TermId> opaque = space.opaqueConditions(access.context);
    if (opaque.empty() ||
        (!access.isStore && terms.traits(access.address).counters == 0 &&
         !terms.traits(access.value).isRisky))
      return true;
    Inequalities piece = pieceOf(index);
    return std::ranges::any_of(accesses, [&](int other) {
      const MemoryUse &cover = flow.accesses[other];
      std::vector<TermId> theirs = space.opaqueConditions(cover.context);
      if (theirs.empty())
        return std::ranges::includes(piece, pieceOf(other));
      return opaque.size() == 1 &&
             theirs == std::vector{terms.negate(opaque[0])} &&
             cover.context.loops == access.context.loops &&
             views.ofAccess[other].subscripts ==
                 views.ofAccess[index].subscripts &&
             pieceOf(other) == piece;
    });
  }

  /// Whether the store `first` sets each element before `other` can reach it.
  bool precedes(int first, int other) {
    const std::vector<int> &own = views.ofAccess[first].subscripts;
    const std::vector<int> &theirs = views.ofAccess[other].subscripts;
    LoopSet around = flow.accesses[other].context.loops;
    for (int loop : membersOf(flow.accesses[first].context.loops & around))
      if (space.bounds[loop].isOverTiles && own != theirs)
        return false;
    return std::ranges::equal(own, theirs, [&](int a, int b) {
      return a == b || !(around & only(a));
    });
  }

  void describe(int number) {
    loops::ArrayView &view = views.all[number];
    std::vector<int> accesses;
    for (const auto &[index, use] : views.ofAccess)
      if (use.view == number)
        accesses.push_back(index);

    std::set<Inequalities> pieces;
    for (int index : accesses) {
      if (!isAlwaysTouched(index, accesses))
        throw Kept("its data decide whether it touches '" +
                   flow.accesses[index].name + "'");
      pieces.insert(pieceOf(index));
      view.isWritten |= flow.accesses[index].isStore;
    }
    if (pieces.contains({}))
      pieces = {Inequalities()};
    for (const Inequalities &piece : pieces)
      space.addPiece(view.where, piece);

    const MemoryUse &first = flow.accesses[accesses[0]];
    view.needsOldValues = !first.isStore || !first.context.conditions.empty() ||
                          !pieceOf(accesses[0]).empty() ||
                          !std::ranges::all_of(accesses, [&](int other) {
                            return precedes(accesses[0], other);
                          });
  }

  Views &views;
  const Dataflow &flow;
  IterationSpace &space;
  Terms &terms;
  TermAlgebra algebra;
  /// Pairs of views that start at the same element, and differ in size.
  std::vector<std::pair<int, int>> overlaps;
};

} // namespace

Views::Views(const Dataflow &flow, const DataUses &uses, IterationSpace &space,
             Terms &terms) {
  ViewFinder finder(*this, flow, space, terms);
  for (int index : uses.accesses)
    finder.place(index);
  finder.finish();
}

} // namespace hetero::cc
