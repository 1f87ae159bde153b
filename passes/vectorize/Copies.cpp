// Fills a buffer in shared memory from global memory, in one of three ways.
// For a 128x64 tile of f16 and 128 threads:
//
// - Through registers, each thread loads eight vectors of 16 bytes and stores
//   them. Only this way can convert elements or read unaligned memory.
// - With `cp.async`, each thread starts eight copies of 16 bytes.
// - With TMA, one thread starts one copy of a 128x64 box.

#include "passes/vectorize/Copies.h"

#include "dialects/hetero/Views.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "passes/planning/Resources.h"
#include "passes/tiling/Kernels.h"
#include "passes/vectorize/Exchange.h"
#include "passes/vectorize/Im2col.h"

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

/// How many of the 16 bytes at `offset` are in bounds, or null if all are.
/// `cp.async` fills the others with zeros.
Value bytesInBounds(Builder &builder, tile::CopyOp copy, Access &source,
                    Offset offset) {
  Value guard = source.guardOf(offset);
  if (!guard)
    return {};
  Int count(builder, ir::kVectorBytes);
  // In a whole view, no line ends in the middle of a vector.
  bool isWhole = copy.getView().getType().getLayout().getWhole();
  if (Value rest =
          isWhole ? Value()
                  : static_cast<GlobalAccess &>(source).restOfLine(offset)) {
    int64_t bytes = ir::elementBytes(copy.getBuffer().getType().getTile());
    count = Int(builder, rest).min(ir::kVectorBytes / bytes) * bytes;
  }
  return Int(builder, guard).select(count, 0);
}

void emitCpAsync(const ThreadGroup &group, tile::CopyOp copy) {
  Builder &builder = group.builder;
  tile::BufferType type = copy.getBuffer().getType();
  int64_t minor = type.getMinor();
  int64_t width = ir::kVectorBytes / ir::elementBytes(type.getTile());
  ThreadLayout layout =
      layoutAlongLines(group.thread, group.schedule.workerThreads(),
                       type.getTile().getShape(), minor, width);
  std::unique_ptr<Access> reader =
      makeReader(group, tile::Window::of(copy), layout, copy.getCondition());
  Access &source = *reader;
  SharedAccess destination(builder, copy.getBuffer(), layout.base);

  emitIf(builder, layout.active, [&] {
    for (Offset offset : layout.offsets) {
      if (offset[minor] % width != 0)
        continue;
      Value count = bytesInBounds(builder, copy, source, offset);
      Value from = source.indexOf(offset), to = destination.indexOf(offset);
      tile::CpAsyncOp::create(builder, source.getMemory(), from,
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

/// Where an operand's M or N ends inside a tile. TMA fills with zeros four
/// times more slowly than it copies, and the whole kernel would wait for that
/// block. Zeros past the end of K are needed, but elements past M or N reach
/// only accumulators that are never stored, so they are not loaded.
struct OperandEdge {
  int64_t side;  ///< The tile's axis that ends: 0 for an A, and 1 for a B.
  int64_t size;  ///< Of the view along that axis. It may be dynamic.
  Int rest;      ///< From the tile's origin to the edge. It may be negative.
  bool isInside; ///< Whether `rest` is sure to be positive.
};

std::optional<OperandEdge> findEdge(const ThreadGroup &group,
                                    const tile::Window &window, int64_t side) {
  if (side < 0 || window.axes.size() < 2 || llvm::count(window.axes, side) != 1)
    return std::nullopt;
  int64_t axis = llvm::find(window.axes, side) - window.axes.begin();
  Int origin(group.builder, window.origin[axis]);
  // A clipped view's tiles start anywhere, so they all count as its first.
  auto view = window.view;
  while (auto clip = view.getDefiningOp<tile::ClipOp>()) {
    if (std::cmp_equal(clip.getAxis(), axis))
      origin = Int(group.builder, 0);
    view = clip.getView();
  }
  if (window.inBounds[axis] || view.getDefiningOp())
    return std::nullopt;
  int64_t size = view.getType().getTensor().getDimSize(axis);
  Int end =
      ShapedType::isDynamic(size)
          ? Int(group.builder,
                tile::DimOp::create(group.builder, view, axis).getResult())
          : Int(group.builder, size);
  return OperandEdge{side, size, end - origin,
                     group.schedule.clusterBlocks() == 1};
}

/// The map for a box whose lines run across the edge, and whose first line is
/// `rest` from it.
Value selectMap(Builder &builder, tile::CopyOp copy, BoxShape box,
                const OperandEdge &edge, Int rest) {
  auto mapThat = [&](bool isClipped) {
    box.clipped = isClipped;
    return makeTensorMap(builder, tile::Window::of(copy),
                         copy.getBuffer().getType(), box);
  };
  if (!ShapedType::isDynamic(edge.size) &&
      (edge.size < box.lines || edge.size % box.lines == 0))
    return mapThat(edge.size < box.lines);
  Value whole = mapThat(false);
  return arith::SelectOp::create(builder, rest < box.lines, mapThat(true),
                                 whole);
}

/// Tells the stage's mbarrier of the lines or the panels that no box brings.
void omitPastEdge(Builder &builder, tile::BufferType type,
                  const OperandEdge &edge, Value memory, Value barrier) {
  int64_t length = type.getTile().getDimSize(edge.side),
          pitch = type.getPitch();
  int64_t bytes = ir::elementBytes(type.getTile());
  bool isAlongLines = type.getMinor() == edge.side;
  if (isAlongLines && length == pitch && edge.isInside)
    return;
  Int loaded =
      edge.isInside ? edge.rest : edge.rest.exceeds(0).select(edge.rest, 0);
  if (isAlongLines)
    loaded = loaded.ceilDiv(pitch) * pitch;
  int64_t each = isAlongLines ? type.getNumLines() : pitch;
  emitIf(builder, loaded < length, [&] {
    for (int64_t start = 0; start < type.getTile().getNumElements();
         start += length * each)
      tile::TmaOmitOp::create(
          builder, memory, (loaded * each + start).toIndex(),
          (Int(builder, length) - loaded) * (each * bytes), barrier);
  });
}

/// Whether no other tile wants what `copy` reads of an A (`side` 0) or a B, as
/// with the weights that a few rows meet. Null where that is never known.
Value isReadOnce(const ThreadGroup &group, tile::CopyOp copy, int64_t side) {
  auto grid =
      tile::findFirst<tile::GridOp>(copy->getParentOfType<tile::KernelOp>());
  auto loop = copy->getParentOfType<scf::ForOp>();
  auto staysPut = [&](Value start) {
    return loop.isDefinedOutsideOfLoop(start);
  };
  // An operand that lacks a batch's axis serves all of the batch.
  size_t rank = grid.getSizes().size();
  bool hasEveryAxis =
      copy.getOrigin().size() + (group.schedule.splitK > 1 ? 1 : 0) == rank;
  if (side < 0 || rank < 2 || !hasEveryAxis || group.schedule.splitPrecision ||
      !loop || llvm::all_of(copy.getOrigin(), staysPut))
    return {};
  size_t other = rank - 1 - side; // N for an A, and M for a B.
  Int once =
      Int(group.builder, grid.getSizes()[other]) < grid.getShape()[other] + 1;
  return getConstantIntValue(once.get()) == 0 ? Value() : once.get();
}

/// Whether `copy` fetches packed weights or their scales, which make an A.
bool isUnpacked(tile::AcquireOp stage, tile::CopyOp copy) {
  unsigned number = cast<OpResult>(copy.getBuffer()).getResultNumber();
  return llvm::any_of(stage.getRing().getUsers(), [&](Operation *wait) {
    return isa<tile::WaitOp>(wait) &&
           llvm::any_of(wait->getResult(number).getUsers(),
                        llvm::IsaPred<tile::UnpackOp>);
  });
}

/// The most lines that one box can have, such that boxes cover `lines` exactly.
int64_t linesPerBox(int64_t lines) {
  int64_t boxLines = std::min(lines, kMaxBoxSize);
  while (lines % boxLines != 0)
    boxLines -= tile::kSwizzleLines;
  return boxLines;
}

/// 1. A box is one panel wide, since TMA swizzles within a panel.
/// 2. With multicast, each block of the cluster fetches an equal part of the
///    lines, and TMA delivers that part to all of them.
/// 3. Every box reports its bytes to the mbarrier of the pipeline stage.
/// 4. A box past the operand's edge is left out, and one whose last lines are
///    past it is clipped.
void emitTmaLoads(const ThreadGroup &group, tile::CopyOp copy,
                  tile::AcquireOp stage) {
  Builder &builder = group.builder;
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

  int64_t boxLines = linesPerBox(lines);
  bool roundsToTf32 =
      type.getElementType().isF32() && group.schedule.mma().isAsynchronous;
  BoxShape box{.lines = boxLines, .tf32 = roundsToTf32};
  int64_t side = tile::findSideOfBuffer(
      stage.getRing(), cast<OpResult>(copy.getBuffer()).getResultNumber());
  std::optional<OperandEdge> edge = findEdge(group, window, side);
  Value lastUse = isReadOnce(group, copy, isUnpacked(stage, copy) ? 0 : side);
  Value memory = dataOf(builder, copy.getBuffer());
  Value barrier = tile::FullBarrierOp::create(
      builder, tile::sharedMemRef(1, builder.getI64Type()), stage.getRing(),
      stage.getPosition());
  for (int64_t along = 0; along < type.getLineLength();
       along += type.getPitch())
    for (int64_t line = 0; line < lines; line += boxLines) {
      std::array<Int, 2> corner = {firstLine + line, Int(builder, along)};
      if (minor == 0)
        std::swap(corner[0], corner[1]);
      if (isIm2col(window)) {
        emitIm2colLoad(
            builder, window, type, box, corner,
            {memory, unswizzledIndex(type, corner).toIndex(), barrier, mask});
        continue;
      }
      Value map, isThere;
      if (edge) {
        Int rest = edge->rest - corner[edge->side];
        if (!edge->isInside ||
            getConstantIntValue(corner[edge->side].get()) != 0)
          isThere = rest.exceeds(0);
        if (edge->side != minor)
          map = selectMap(builder, copy, box, *edge, rest);
      }
      map = map ? map : makeTensorMap(builder, window, type, box);
      SmallVector<Value> origin = boxOrigin(builder, window, corner);
      Value index = unswizzledIndex(type, corner).toIndex();
      emitIf(builder, isThere, [&] {
        tile::TmaLoadOp::create(builder, map, origin, memory, index, barrier,
                                mask, lastUse);
      });
    }
  if (edge)
    omitPastEdge(builder, type, *edge, memory, barrier);
}

/// Whether each consumer warpgroup writes just the rows of an A that it reads,
/// as with attention's queries. The warpgroups then need not wait for each
/// other, and one can multiply while another loads.
bool isWrittenByItsReaders(const ThreadGroup &group,
                           tile::LocalStoreOp localStore) {
  return localStore->getParentOfType<tile::WarpSpecializeOp>() &&
         group.schedule.mma().threadsPerWorker == ir::kWarpgroupThreads &&
         group.schedule.workers[1] == 1 &&
         !tile::readsRegisters(localStore.getValue()) &&
         llvm::all_of(localStore.getBuffer().getUses(), [](OpOperand &use) {
           return !isa<tile::MmaOp>(use.getOwner()) ||
                  use.getOperandNumber() == 0;
         });
}

} // namespace

void synchronizeWriters(const ThreadGroup &group,
                        tile::LocalStoreOp localStore) {
  // The barriers below this are those of Exchange.cpp.
  constexpr int64_t kFirstWarpgroupBarrier = 5;
  if (!isWrittenByItsReaders(group, localStore)) {
    Exchange(group, localStore).synchronize();
    return;
  }
  Int number = group.thread / ir::kWarpgroupThreads + kFirstWarpgroupBarrier;
  NVVM::BarrierOp::create(group.builder, TypeRange(), number,
                          Int(group.builder, ir::kWarpgroupThreads),
                          NVVM::BarrierReductionAttr(), Value());
}

Value makeTensorMap(Builder &builder, const tile::Window &window,
                    tile::BufferType buffer, const BoxShape &box) {
  SmallVector<int64_t> axes = boxAxes(window),
                       sizes = {buffer.getPitch(), box.lines};
  sizes.resize(axes.size(), 1);
  return tile::MakeTensorMapOp::create(
      builder, window.view,
      tile::BoxAttr::get(
          builder.getContext(), builder.getDenseI64ArrayAttr(axes),
          builder.getDenseI64ArrayAttr(sizes), buffer.getSwizzle(), box.tf32,
          box.clipped, {}, {}, {}));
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

ThreadLayout layoutOfLocalStore(const ThreadGroup &group,
                                tile::LocalStoreOp localStore) {
  tile::BufferType type = localStore.getBuffer().getType();
  int64_t axis = type.getMinor(), width = 1;
  if (tile::LoadOp load = tile::findLoad(localStore.getValue())) {
    tile::Window window = tile::Window::of(load);
    axis = window.contiguousAxis() >= 0 ? window.contiguousAxis() : axis;
    width = std::min(GlobalAccess::widestRun(window), group.schedule.vector);
  }
  ArrayRef<int64_t> shape = type.getTile().getShape();
  if (!isWrittenByItsReaders(group, localStore))
    return layoutAlongLines(group.thread, group.schedule.workerThreads(), shape,
                            axis, width);
  int64_t rows = shape[0] / group.schedule.workers[0];
  ThreadLayout layout =
      layoutAlongLines(group.thread % ir::kWarpgroupThreads,
                       ir::kWarpgroupThreads, {rows, shape[1]}, axis, width);
  layout.base[0] = group.thread / ir::kWarpgroupThreads * rows + layout.base[0];
  return layout;
}

void emitLocalStore(const ThreadGroup &group, tile::LocalStoreOp localStore,
                    Evaluator &evaluator) {
  const ThreadLayout &layout = evaluator.getLayout();
  SharedAccess buffer(group.builder, localStore.getBuffer(), layout.base,
                      layout.run);
  emitIf(group.builder, layout.active, [&] {
    for (Offset offset : layout.offsets)
      buffer.write(offset, [&](Offset place) {
        return evaluator.at(localStore.getValue(), place);
      });
  });
  // `wgmma` reads shared memory through the asynchronous proxy.
  if (group.schedule.mma().isAsynchronous)
    fenceAsyncProxy(group.builder);
}

void emitCopy(const ThreadGroup &group, tile::CopyOp copy) {
  auto stage = copy.getBuffer().getDefiningOp<tile::AcquireOp>();
  if (group.schedule.copy == ir::Copy::CpAsync)
    emitCpAsync(group, copy);
  else
    emitIf(group.builder, isCopyThread(group.builder, copy),
           [&] { emitTmaLoads(group, copy, stage); });
}

} // namespace hetero::passes
