#include "MatmulProblem.h"

#include <algorithm>

namespace hetero::python {
namespace {

/// Well within the runtime's limit on a size.
constexpr std::int64_t kMaxMergedSize = std::int64_t{1} << 30;

int batchAxesOf(const ForeignArray &array) {
  return std::max(array.rank() - 2, 0);
}

/// The axis of B that the sums run along.
int depthAxisOf(const ForeignArray &b) { return batchAxesOf(b); }

void checkBroadcasts(const ForeignArray &array, const Extents &shape) {
  int missing = static_cast<int>(shape.size()) - array.rank();
  bool fits = missing >= 0;
  for (int axis = 0; fits && axis < array.rank(); ++axis)
    fits = array.sizes[axis] == 1 || array.sizes[axis] == shape[missing + axis];
  if (!fits)
    refuse(array.name, " has shape ", array.sizes,
           ", which does not broadcast to the result's ", shape);
}

/// True if each stride steps over all smaller ones, as in any slice or
/// permutation of a dense array.
bool isPlainlyApartFromItself(const StridedView &view) {
  std::vector<std::pair<std::int64_t, std::int64_t>> axes;
  for (std::size_t axis = 0; axis < view.sizes.size(); ++axis)
    if (view.sizes[axis] > 1)
      axes.emplace_back(std::abs(view.strides[axis]), view.sizes[axis]);
  std::ranges::sort(axes);
  std::int64_t reach = 0;
  for (auto [stride, size] : axes) {
    if (stride <= reach)
      return false;
    reach += stride * (size - 1);
  }
  return true;
}

bool mayOverlap(const StridedView &first, const StridedView &second) {
  std::span<std::byte> x = first.bytes(), y = second.bytes();
  return !x.empty() && x.data() < y.data() + y.size() &&
         y.data() < x.data() + x.size();
}

} // namespace

Extents MatmulProblem::shapeOf(const ForeignArray &a, const ForeignArray &b) {
  auto refuseShapes = [&](const auto &...why) {
    refuse("cannot multiply shapes ", a.sizes, " and ", b.sizes, ": ", why...);
  };
  if (a.rank() == 0 || b.rank() == 0)
    refuseShapes("each needs at least one axis");
  std::int64_t depthA = a.sizes[a.rank() - 1], depthB = b.sizes[depthAxisOf(b)];
  if (depthA != depthB)
    refuseShapes("the inner sizes ", depthA, " and ", depthB, " differ");

  int batchAxes = std::max(batchAxesOf(a), batchAxesOf(b));
  Extents shape = extentsOfRank(batchAxes + (a.rank() > 1) + (b.rank() > 1));
  for (int axis = 0; axis < batchAxes; ++axis) {
    auto sizeIn = [&](const ForeignArray &array) {
      int own = axis - batchAxes + batchAxesOf(array);
      return own < 0 ? 1 : array.sizes[own];
    };
    std::int64_t inA = sizeIn(a), inB = sizeIn(b);
    if (inA != inB && inA != 1 && inB != 1)
      refuseShapes("the batch sizes ", inA, " and ", inB, " differ");
    shape[axis] = inA == 1 ? inB : inA;
  }
  if (a.rank() > 1)
    shape[batchAxes] = a.sizes[a.rank() - 2];
  if (b.rank() > 1)
    shape[shape.size() - 1] = b.sizes[b.rank() - 1];
  return shape;
}

MatmulProblem::MatmulProblem(const Operands &operands) : operands(operands) {
  const ForeignArray &a = *operands[A], &b = *operands[B],
                     &out = *operands[Out];
  for (Operand operand : {Bias, Residual})
    if (operands[operand])
      checkBroadcasts(*operands[operand], out.sizes);

  depth.size = a.sizes[a.rank() - 1];
  takeStride(depth, A, a.rank() - 1);
  takeStride(depth, B, depthAxisOf(b));
  int batchAxes = std::max(batchAxesOf(a), batchAxesOf(b));
  if (a.rank() > 1)
    takeStride(rows.emplace(resultAxis(batchAxes)), A, a.rank() - 2);
  if (b.rank() > 1)
    takeStride(columns.emplace(resultAxis(out.rank() - 1)), B, b.rank() - 1);
  if (out.isEmpty())
    return;
  for (int axis = 0; axis < batchAxes; ++axis)
    addBatchAxis(axis, batchAxes);
  chooseBatch();
  if (!loops.empty())
    checkLaunchesAreApart();
}

/// `own` is that axis among the operand's, and negative if it has none.
void MatmulProblem::takeStride(Axis &axis, Operand operand, int own) const {
  const ForeignArray &array = *operands[operand];
  if (own >= 0 && array.sizes[own] != 1)
    axis.strides[operand] = array.strides[own];
}

MatmulProblem::Axis MatmulProblem::resultAxis(int axis) const {
  const ForeignArray &out = *operands[Out];
  Axis result{.size = out.sizes[axis]};
  for (Operand operand : {Bias, Residual, Out})
    if (const ForeignArray *array = operands[operand])
      takeStride(result, operand, axis - out.rank() + array->rank());
  return result;
}

void MatmulProblem::addBatchAxis(int axis, int batchAxes) {
  Axis added = resultAxis(axis);
  if (added.size == 1)
    return;
  for (Operand operand : {A, B})
    takeStride(added, operand,
               axis - batchAxes + batchAxesOf(*operands[operand]));
  if (!loops.empty() && merge(loops.back(), added))
    loops.pop_back();
  loops.push_back(added);
}

/// Makes `inner` cover `outer` too, if that visits the same elements.
bool MatmulProblem::merge(const Axis &outer, Axis &inner) {
  if (inner.size == 1) {
    inner = outer;
    return true;
  }
  for (int operand = 0; operand < OperandCount; ++operand)
    if (outer.strides[operand] != inner.strides[operand] * inner.size)
      return false;
  if (outer.size > kMaxMergedSize / inner.size)
    return false;
  inner.size *= outer.size;
  return true;
}

void MatmulProblem::chooseBatch() {
  // Matrices that all meet the same B are more rows of one product.
  if (!loops.empty() && rows && loops.back().strides[B] == 0 &&
      merge(loops.back(), *rows))
    loops.pop_back();
  // Those that all meet the same A are more columns, if their strides allow.
  if (!loops.empty() && columns && loops.back().strides[A] == 0 &&
      merge(loops.back(), *columns))
    loops.pop_back();
  if (loops.empty())
    return;
  auto longest = std::ranges::max_element(loops, {}, &Axis::size);
  batch = *longest;
  loops.erase(longest);
}

/// The runtime refuses overlap within a launch, but cannot see that one launch
/// writes what another reads or writes.
void MatmulProblem::checkLaunchesAreApart() const {
  const ForeignArray &out = *operands[Out];
  if (!isPlainlyApartFromItself(out))
    refuse(out.name, " may overlap itself: it has shape ", out.sizes,
           " and strides ", out.strides);
  for (Operand operand : {A, B, Bias, Residual}) {
    const ForeignArray *input = operands[operand];
    if (input && mayOverlap(*input, out) &&
        !(operand == Residual &&
          static_cast<const StridedView &>(*input) == out))
      refuse(out.name, " may overlap ", input->name);
  }
}

MatmulProblem::Spread MatmulProblem::spreadOf(Operand operand) const {
  if (!operands[operand])
    return Spread::None;
  auto varies = [&](const std::optional<Axis> &axis) {
    return axis && axis->strides[operand] != 0;
  };
  // Only an operand with all of the result's axes may be the result itself.
  if (operand != Bias || varies(batch))
    return Spread::Elements;
  if (columns && !varies(rows))
    return Spread::Columns;
  return rows && !varies(columns) ? Spread::Rows : Spread::Elements;
}

bool MatmulProblem::hasBatch(Operand operand) const {
  // If neither factor varies along the batch, a matrix must still carry it.
  bool varies = batch && batch->strides[operand] != 0;
  Operand other = operand == A ? B : A;
  Operand carrier = rows ? A : B;
  return varies || (batch && batch->strides[other] == 0 && operand == carrier);
}

std::int64_t MatmulProblem::launches() const {
  std::int64_t count = operands[Out]->isEmpty() ? 0 : 1;
  for (const Axis &loop : loops)
    count *= loop.size;
  return count;
}

StridedView MatmulProblem::view(Operand operand, std::int64_t launch) const {
  std::array<std::int64_t, 3> sizes{}, strides{};
  std::size_t rank = 0;
  auto add = [&](const std::optional<Axis> &axis, bool isWanted = true) {
    if (!axis || !isWanted)
      return;
    sizes[rank] = axis->size;
    strides[rank++] = axis->strides[operand];
  };
  if (operand == A || operand == B) {
    add(batch, hasBatch(operand));
    add(rows, operand == A);
    add(depth);
    add(columns, operand == B);
  } else {
    Spread spread = spreadOf(operand);
    add(batch, spread == Spread::Elements);
    add(rows, spread != Spread::Columns);
    add(columns, spread != Spread::Rows);
  }

  const ForeignArray &array = *operands[operand];
  std::int64_t offset = 0;
  for (const Axis &loop : loops) {
    offset += launch % loop.size * loop.strides[operand];
    launch /= loop.size;
  }
  return {array.data + offset * bytesOf(array.type), array.type,
          Extents(std::span(sizes).first(rank)),
          Extents(std::span(strides).first(rank))};
}

} // namespace hetero::python
