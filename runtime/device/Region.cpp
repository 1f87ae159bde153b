// Two strided views share a byte when
//
//   lowA + sum(strideA[i] * x[i]) + a  ==  lastB - sum(strideB[j] * y[j]) - b
//
// has a solution, with each index below its size and a and b below the widths
// of the elements. That is one linear equation in bounded integers. Comparing
// the views' address ranges instead would refuse two blocks that lie side by
// side in one matrix.

#include "runtime/device/Region.h"

#include <algorithm>
#include <numeric>

namespace hetero::runtime {
namespace {

/// `sum(step * x) == target`, with each x in [0, most].
class Equation {
public:
  void add(std::int64_t step, std::int64_t most) {
    if (step != 0 && most > 0)
      terms[count++] = {std::abs(step), most};
  }

  void addAxes(const Layout &layout) {
    for (std::size_t axis = 0; axis < layout.rank(); ++axis)
      add(layout.strides[axis] * layout.width(), layout.sizes[axis] - 1);
  }

  bool hasSolution(std::int64_t target) {
    simplify();
    for (std::size_t index = 0; index < count; ++index)
      reach[index + 1] = reach[index] + terms[index].step * terms[index].most;
    return search(count, target);
  }

private:
  struct Term {
    std::int64_t step, most;
  };

  /// Sorts by step, and folds a term into a finer one that fills its gaps. For
  /// views of one array this leaves about a term per axis.
  void simplify() {
    std::ranges::sort(std::span(terms).first(count), {}, &Term::step);
    std::size_t kept = 0;
    for (Term term : std::span(terms).first(count)) {
      auto finer = std::span(terms).first(kept);
      auto filler = std::ranges::find_if(finer, [&](const Term &fine) {
        return term.step % fine.step == 0 &&
               term.step / fine.step <= fine.most + 1;
      });
      if (filler != finer.end())
        filler->most += term.step / filler->step * term.most;
      else
        terms[kept++] = term;
    }
    count = kept;
  }

  /// The coarse terms give only multiples of their common divisor, so the fine
  /// ones must be able to make up the remainder.
  [[nodiscard]] bool remaindersFit(std::size_t used,
                                   std::int64_t target) const {
    std::int64_t divisor = 0;
    for (std::size_t index = used; index-- > 0;) {
      divisor = std::gcd(divisor, terms[index].step);
      if (target % divisor > reach[index])
        return false;
    }
    return true;
  }

  /// Tries each value of the coarsest of the first `used` terms that leaves a
  /// target within reach of the others.
  bool search(std::size_t used, std::int64_t target) {
    if (--budget < 0)
      return true;
    if (target < 0 || target > reach[used] || !remaindersFit(used, target))
      return false;
    if (used == 0)
      return true;
    auto [step, most] = terms[used - 1];
    std::int64_t least =
        ceilDiv(std::max<std::int64_t>(target - reach[used - 1], 0), step);
    for (std::int64_t x = std::min(most, target / step); x >= least; --x)
      if (search(used - 1, target - x * step))
        return true;
    return false;
  }

  static constexpr std::size_t kMaxTerms = 2 * Extents::kMaxRank + 1;
  std::array<Term, kMaxTerms> terms{};
  std::array<std::int64_t, kMaxTerms + 1> reach{}; ///< Of the first N terms.
  std::size_t count = 0;
  std::int64_t budget = std::int64_t{1} << 22;
};

/// Each stride clears all that the smaller ones reach, as in every slice or
/// transposition of a dense array.
bool isNested(const Layout &layout) {
  for (std::size_t axis = 0; axis < layout.rank(); ++axis) {
    if (layout.sizes[axis] <= 1)
      continue;
    std::int64_t stride = std::abs(layout.strides[axis]);
    std::int64_t reach = 0;
    for (std::size_t other = 0; other < layout.rank(); ++other)
      if (other != axis && std::abs(layout.strides[other]) <= stride)
        reach += std::abs(layout.strides[other]) * (layout.sizes[other] - 1);
    if (reach >= stride)
      return false;
  }
  return true;
}

} // namespace

Region::Region(Address origin, const Layout &layout)
    : start(origin), shape(layout), low(origin.byte + layout.lowByte()),
      high(origin.byte + layout.highByte()) {}

Region::Region(Address start, std::size_t bytes)
    : Region(start, Layout{ElementType::U8, {bytes}, {1}}) {}

bool Region::sharesByte(const Region &other) const {
  Equation equation;
  equation.addAxes(shape);
  equation.addAxes(other.shape);
  equation.add(1, shape.width() + other.shape.width() - 2);
  return equation.hasSolution(other.high - 1 - low);
}

bool Region::overlapsItself() const {
  if (isEmpty() || isNested(shape))
    return false;
  // Two indices first differ along some axis: by at least 1 there, and by any
  // amount, up or down, along the later axes.
  for (std::size_t first = 0; first < shape.rank(); ++first) {
    if (shape.sizes[first] <= 1)
      continue;
    Equation equation;
    equation.add(shape.strides[first], shape.sizes[first] - 2);
    std::int64_t target = -std::abs(shape.strides[first]);
    for (std::size_t axis = first + 1; axis < shape.rank(); ++axis) {
      equation.add(shape.strides[axis], 2 * (shape.sizes[axis] - 1));
      target += std::abs(shape.strides[axis]) * (shape.sizes[axis] - 1);
    }
    if (equation.hasSolution(target))
      return true;
  }
  return false;
}

Region Region::hull(const Region &other) const {
  std::int64_t from = std::min(low, other.low);
  return {{start.space, from},
          static_cast<std::size_t>(std::max(high, other.high) - from)};
}

} // namespace hetero::runtime
