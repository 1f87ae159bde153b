#include "MatmulProblem.h"

#include <algorithm>
#include <bit>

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

/// The size of the blocks when `count` scales cover `size` elements, or 0.
/// Shapes can leave that open, as with 2 scales for 200 elements. The usual 128
/// then comes first, then equal blocks, and then any power of two.
std::int64_t blockSizeOf(std::int64_t size, std::int64_t count) {
  constexpr std::int64_t kUsualBlock = 128;
  if (count == 1 || count == size)
    return 1;
  if (count == 0)
    return 0;
  auto fits = [&](std::int64_t block) {
    return (size + block - 1) / block == count;
  };
  if (fits(kUsualBlock))
    return kUsualBlock;
  if (size % count == 0)
    return size / count;
  auto power = static_cast<std::int64_t>(
      std::bit_ceil(static_cast<std::uint64_t>(size / count + 1)));
  return fits(power) ? power : 0;
}

/// True if each stride steps over all smaller ones, as in any slice or
/// permutation of a dense array.
bool isPlainlyApartFromItself(const ElementSpan &view) {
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

bool mayOverlap(const ElementSpan &first, const ElementSpan &second) {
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

Extents MatmulProblem::shapeOf(const ForeignArray &a, const ForeignArray &b,
                               const ForeignArray &ends) {
  if (a.rank() != 2 || b.rank() != 3 || a.sizes[1] != b.sizes[1])
    refuse("cannot multiply shapes ", a.sizes, " and ", b.sizes,
           " in groups: they must be (rows, K) and (groups, K, N)");
  if (!isInteger(ends.type) || ends.type == ElementType::Bool)
    refuseType("ends has dtype ", nameOf(ends.type), "; it must hold integers");
  if (ends.rank() != 1 || ends.sizes[0] != b.sizes[0])
    refuse("ends has shape ", ends.sizes, ", but ", b.name, " has ", b.sizes[0],
           " groups");
  return {a.sizes[0], b.sizes[2]};
}

MatmulProblem::MatmulProblem(const Operands &operands) : operands(operands) {
  const ForeignArray &a = *operands[A], &b = *operands[B],
                     &out = *operands[Out];
  for (Operand operand : {Bias, Residual})
    if (operands[operand] && spreadOf(operand) != Spread::Groups)
      checkBroadcasts(*operands[operand], out.sizes);

  if (const ForeignArray *gate = operands[Gate]; gate && gate->sizes != b.sizes)
    refuse("gate has shape ", gate->sizes, ", but ", b.name, " has ", b.sizes);

  depth.size = a.sizes[a.rank() - 1];
  takeStride(depth, A, a.rank() - 1);
  int batchAxes = out.rank() - (a.rank() > 1) - (b.rank() > 1);
  if (a.rank() > 1)
    takeStride(rows.emplace(resultAxis(batchAxes)), A, a.rank() - 2);
  if (b.rank() > 1)
    columns = resultAxis(out.rank() - 1);
  for (Operand operand : {B, Gate}) {
    takeStride(depth, operand, depthAxisOf(b));
    if (columns)
      takeStride(*columns, operand, b.rank() - 1);
  }
  for (Operand scale : {ScaleA, ScaleB})
    if (operands[scale])
      addScale(scale);
  if (operands[Ends])
    addGroups();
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
  const ForeignArray *array = operands[operand];
  if (array && own >= 0 && array->sizes[own] != 1)
    axis.strides[operand] = array->strides[own];
}

/// A scale's axes are the last of its factor's. But the one axis of a scale for
/// a matrix is its rows or its columns, and not the one that is summed.
void MatmulProblem::addScale(Operand scale) {
  const ForeignArray &scales = *operands[scale];
  const ForeignArray &factor = *operands[scale == ScaleA ? A : B];
  if (std::ranges::count(scales.sizes, 1) == scales.rank())
    return;
  auto refuseShape = [&](const auto &...why) {
    refuse(scales.name, " has shape ", scales.sizes, ", which does not fit ",
           factor.name, "'s ", factor.sizes, ": ", why...);
  };
  if (scales.rank() > factor.rank())
    refuseShape("it has more axes");
  Blocks &found = blocks[scale - ScaleA];
  int summed = scale == ScaleA ? factor.rank() - 1 : depthAxisOf(factor);
  for (int own = 0; own < scales.rank(); ++own) {
    int axis = own + factor.rank() - scales.rank();
    if (scales.rank() == 1 && factor.rank() > 1 && axis == summed)
      --axis;
    std::int64_t size = factor.sizes[axis], count = scales.sizes[own];
    if (axis < batchAxesOf(factor)) {
      if (count != 1 && count != size)
        refuseShape("the batch sizes ", count, " and ", size, " differ");
      continue;
    }
    std::int64_t block = blockSizeOf(size, count);
    if (block == 0)
      refuseShape(count,
                  " blocks of one size, or of a power of two with a "
                  "shorter last one, cannot cover ",
                  size, " elements");
    (axis == summed ? found.depth : found.outer) = block;
    std::optional<Axis> &outer = scale == ScaleA ? rows : columns;
    takeStride(axis == summed || !outer ? depth : *outer, scale, own);
  }
}

void MatmulProblem::addGroups() {
  const ForeignArray &b = *operands[B];
  groups = {.size = b.sizes[0]};
  for (Operand operand : {B, Gate, ScaleB})
    if (operands[operand])
      takeStride(*groups, operand, operands[operand]->rank() - b.rank());
  takeStride(*groups, Ends, 0);
  if (spreadOf(Bias) != Spread::Groups)
    return;
  const ForeignArray &bias = *operands[Bias];
  if (Extents wanted = {b.sizes[0], b.sizes[2]}; bias.sizes != wanted)
    refuse("bias has shape ", bias.sizes, ", but a row for each group makes ",
           wanted);
  takeStride(*groups, Bias, 0);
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
  for (Operand operand : {A, B, Gate, ScaleA, ScaleB})
    if (operands[operand])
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
  auto shares = [&](Operand operand) {
    return loops.back().strides[operand] == 0;
  };
  // Matrices that all meet the same B are more rows of one product, unless a
  // block of rows would then reach into the next matrix.
  if (!loops.empty() && rows && shares(B) && shares(Gate) && shares(ScaleB) &&
      blocks[0].outer == 1 && merge(loops.back(), *rows))
    loops.pop_back();
  // Those that all meet the same A are more columns, if their strides allow.
  bool hasFixedColumns = operands[B]->isQuantized ||
                         (operands[Gate] && operands[Gate]->isQuantized);
  if (!loops.empty() && columns && !hasFixedColumns && shares(A) &&
      shares(ScaleA) && blocks[1].outer == 1 && merge(loops.back(), *columns))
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
  for (Operand operand : {A, B, Bias, Residual, Gate, ScaleA, ScaleB}) {
    const ForeignArray *input = operands[operand];
    if (input && mayOverlap(*input, out) &&
        !(operand == Residual &&
          static_cast<const ElementSpan &>(*input) == out))
      refuse(out.name, " may overlap ", input->name);
  }
}

MatmulProblem::Spread MatmulProblem::spreadOf(Operand operand) const {
  if (!operands[operand])
    return Spread::None;
  if (operand == Bias && operands[Ends] && operands[Bias]->rank() > 1)
    return Spread::Groups;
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

MatmulProblem::Blocks MatmulProblem::blocksOf(Operand scale) const {
  const Blocks &sizes = blocks[scale - ScaleA];
  auto ifVaries = [&](const std::optional<Axis> &axis, std::int64_t block) {
    return axis && axis->strides[scale] != 0 ? block : 0;
  };
  return {ifVaries(groups ? groups : batch, sizes.batch),
          ifVaries(scale == ScaleA ? rows : columns, sizes.outer),
          ifVaries(depth, sizes.depth)};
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

ElementSpan MatmulProblem::view(Operand operand, std::int64_t launch) const {
  std::array<std::int64_t, 3> sizes{}, strides{};
  std::size_t rank = 0;
  // An element stands for `block` of the axis, and a block of 0 leaves it out.
  auto add = [&](const Axis &axis, std::int64_t block) {
    if (block == 0)
      return;
    sizes[rank] = block == 1 ? axis.size : (axis.size + block - 1) / block;
    strides[rank++] = axis.strides[operand];
  };
  auto addIf = [&](const std::optional<Axis> &axis, std::int64_t block) {
    if (axis)
      add(*axis, block);
  };
  if (operand == Ends) {
    addIf(groups, 1);
  } else if (operand == ScaleA || operand == ScaleB) {
    Blocks own = blocksOf(operand);
    addIf(groups ? groups : batch, own.batch);
    addIf(rows, operand == ScaleA ? own.outer : 0);
    add(depth, own.depth);
    addIf(columns, operand == ScaleB ? own.outer : 0);
  } else if (operand == A || operand == B || operand == Gate) {
    addIf(batch, hasBatch(operand) ? 1 : 0);
    addIf(operand == A ? rows : groups, 1);
    add(depth, 1);
    addIf(columns, operand == A ? 0 : 1);
  } else {
    Spread spread = spreadOf(operand);
    addIf(batch, spread == Spread::Elements ? 1 : 0);
    addIf(spread == Spread::Groups ? groups : rows,
          spread == Spread::Columns ? 0 : 1);
    addIf(columns, spread == Spread::Rows ? 0 : 1);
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
