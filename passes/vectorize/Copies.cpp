#include "passes/vectorize/Copies.h"

#include "dialects/hetero/Views.h"
#include "passes/planning/Resources.h"
#include "passes/tiling/Kernels.h"

using namespace mlir;

namespace hetero::passes {
namespace {

/// A tensor map lists the axis of unit stride first, then the other that the
/// tile spans, then the rest.
SmallVector<int64_t> boxAxes(const tile::Window &window) {
  SmallVector<int64_t> axes;
  int64_t contiguous = window.contiguousAxis();
  for (int64_t wanted : {contiguous, 1 - contiguous, int64_t{-1}})
    for (int64_t axis = std::ssize(window.axes) - 1; axis >= 0; --axis)
      if (window.axes[axis] == wanted)
        axes.push_back(axis);
  return axes;
}

void emitThreadCopies(const Team &team, tile::CopyOp copy) {
  Builder &builder = team.builder;
  tile::BufferType type = copy.getBuffer().getType();
  int64_t bytes = ir::elementBytes(type.getTile()), minor = type.getMinor();
  int64_t width = ir::kVectorBytes / bytes;
  Share share = shareLines(team.thread, team.schedule.teamThreads(),
                           type.getTile().getShape(), minor, width);
  GlobalAccess source(team, tile::Window::of(copy), share, copy.getCondition());
  SharedAccess destination(builder, copy.getBuffer(), share.base);
  bool whole = copy.getView().getType().getLayout().getWhole();

  emitIf(builder, share.active, [&] {
    for (Offset offset : share.offsets) {
      if (offset[minor] % width != 0)
        continue;
      Value count;
      if (Value guard = source.guardOf(offset)) {
        Int present(builder, ir::kVectorBytes);
        if (Value rest = whole ? Value() : source.restOfLine(offset))
          present = Int(builder, rest).min(width) * bytes;
        count = Int(builder, guard).select(present, 0);
      }
      Value from = source.indexOf(offset), to = destination.indexOf(offset);
      tile::ThreadCopyOp::create(builder, source.getMemory(), from,
                                 destination.getMemory(), to, count);
    }
  });
}

/// The blocks that want the same tile as this one, as a mask of their ranks.
Value multicastMask(Builder &builder, tile::GridOp grid, int64_t axis) {
  auto [rows, columns] = grid.getClusterShape();
  auto [row, column] = placeInCluster(builder, grid);
  int64_t pattern = 0;
  for (int64_t i = 0; i < grid.getClusterShape()[axis]; ++i)
    pattern |= int64_t{1} << (axis == 0 ? i : i * rows);
  Int first = axis == 0 ? column * rows : row;
  return (Int(builder, pattern) << first).to(builder.getI16Type());
}

/// The copy engine makes zeros several times more slowly than it copies. Zeros
/// past K are needed, but lines past M or N reach only sums that are not
/// stored, so an operand with fewer lines than its tile need not be filled up.
bool mayLackLines(const tile::Window &window, tile::CopyOp copy) {
  tile::BufferType type = copy.getBuffer().getType();
  // A is M x K, and B is K x N.
  int64_t side = cast<OpResult>(copy.getBuffer()).getResultNumber();
  SmallVector<int64_t> axes = boxAxes(window);
  if (axes.size() < 2 || window.axes[axes[1]] != side)
    return false;
  int64_t size = window.view.getType().getTensor().getDimSize(axes[1]);
  return ShapedType::isDynamic(size) || size < type.getNumLines();
}

void emitBulkLoads(const Team &team, tile::CopyOp copy, tile::AcquireOp slot) {
  Builder &builder = team.builder;
  tile::BufferType type = copy.getBuffer().getType();
  tile::Window window = tile::Window::of(copy);
  int64_t minor = type.getMinor(), lines = type.getNumLines();
  Int firstLine(builder, 0);
  Value mask;
  if (std::optional<uint64_t> axis = copy.getMulticast()) {
    auto grid =
        tile::findFirst<tile::GridOp>(copy->getParentOfType<tile::KernelOp>());
    lines /= grid.getClusterShape()[*axis];
    firstLine = placeInCluster(builder, grid)[*axis] * lines;
    mask = multicastMask(builder, grid, static_cast<int64_t>(*axis));
  }
  int64_t boxLines = std::min(lines, kMaxBoxSize);
  while (lines % boxLines != 0)
    boxLines -= tile::kSwizzleLines;

  Value map = describeBoxes(
      builder, window, type,
      {.lines = boxLines,
       .tf32 = type.getElementType().isF32() &&
               team.schedule.instruction == ir::Instruction::Wgmma,
       .clipped =
           boxLines == type.getNumLines() && mayLackLines(window, copy)});
  Value memory = dataOf(builder, copy.getBuffer());
  Value barrier = tile::FullBarrierOp::create(
      builder, tile::sharedMemRef(1, builder.getI64Type()), slot.getRing(),
      slot.getPosition());
  for (int64_t along = 0; along < type.getLineLength();
       along += type.getPitch())
    for (int64_t line = 0; line < lines; line += boxLines) {
      std::array<Int, 2> corner = {firstLine + line, Int(builder, along)};
      if (minor == 0)
        std::swap(corner[0], corner[1]);
      SmallVector<Value> origin = boxOrigin(builder, window, corner);
      tile::BulkLoadOp::create(builder, map, origin, memory,
                               unswizzledIndex(type, corner).toIndex(), barrier,
                               mask);
    }
}

} // namespace

Value describeBoxes(Builder &builder, const tile::Window &window,
                    tile::BufferType buffer, const BoxShape &box) {
  SmallVector<int64_t> axes = boxAxes(window),
                       sizes = {buffer.getPitch(), box.lines};
  sizes.resize(axes.size(), 1);
  return tile::DescribeOp::create(
      builder, window.view,
      tile::BoxAttr::get(builder.getContext(),
                         builder.getDenseI64ArrayAttr(axes),
                         builder.getDenseI64ArrayAttr(sizes),
                         buffer.getSwizzle(), box.tf32, box.clipped));
}

SmallVector<Value> boxOrigin(Builder &builder, const tile::Window &window,
                             std::array<Int, 2> corner) {
  SmallVector<Value> origin;
  for (int64_t axis : boxAxes(window)) {
    Int start(builder, window.origin[axis]);
    origin.push_back(window.axes[axis] < 0 ? start
                                           : start + corner[window.axes[axis]]);
  }
  return origin;
}

Share shareOfStash(const Team &team, tile::StashOp stash) {
  tile::BufferType type = stash.getBuffer().getType();
  int64_t axis = type.getMinor(), width = 1;
  if (tile::LoadOp load = tile::findLoad(stash.getValue())) {
    tile::Window window = tile::Window::of(load);
    axis = window.contiguousAxis() >= 0 ? window.contiguousAxis() : axis;
    width = std::min(GlobalAccess::widestRun(window), team.schedule.vector);
  }
  return shareLines(team.thread, team.schedule.teamThreads(),
                    type.getTile().getShape(), axis, width);
}

void emitStash(const Team &team, tile::StashOp stash, Evaluator &evaluator) {
  const Share &share = evaluator.getShare();
  SharedAccess buffer(team.builder, stash.getBuffer(), share.base, share.run);
  emitIf(team.builder, share.active, [&] {
    for (Offset offset : share.offsets)
      buffer.write(offset, [&](Offset place) {
        return evaluator.at(stash.getValue(), place);
      });
  });
  if (team.schedule.instruction == ir::Instruction::Wgmma)
    fenceAsyncProxy(team.builder);
}

void emitCopy(const Team &team, tile::CopyOp copy) {
  auto slot = copy.getBuffer().getDefiningOp<tile::AcquireOp>();
  if (team.schedule.copy == ir::Copy::CpAsync)
    emitThreadCopies(team, copy);
  else
    emitIf(team.builder, isCopyThread(team.builder, copy),
           [&] { emitBulkLoads(team, copy, slot); });
}

} // namespace hetero::passes
