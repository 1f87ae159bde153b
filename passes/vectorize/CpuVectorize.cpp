// Vectorises a kernel for a CPU, where one thread has the whole tile.
//
// A GPU spreads the accumulator over many threads' registers. It is far too
// large for one thread's, so here it lives in a buffer:
//
//   %acc = scf.for %k ... iter_args(%old = %zero) {
//     %new = tile.mma %a, %b, %old
//   }
//   tile.store %acc to %Out[%row, %col]
//
// becomes
//
//   loops that fill the buffer with zeros
//   scf.for %k ... { loops around the micro-kernel, which adds to the buffer }
//   loops that run the epilogue on the buffer, and write %Out
//
// 1. Each accumulator has a buffer, which `tile.mma` updates in place. So a
//    buffer holds one tile at a time, and `CpuTiles::buffers` says which.
// 2. An accumulator that is not held yet, such as a constant, is written to a
//    new buffer.
// 3. A loop carries only tiles. It yields each in the buffer that it came in,
//    and a yielded map is written there.
// 4. Loops over a tile stop at the edge of its view, so they need no guards.

#include "dialects/hetero/HeteroAttrs.h"
#include "passes/planning/CpuSchedule.h"
#include "passes/vectorize/CpuReduce.h"
#include "passes/vectorize/InstructionLowering.h"

#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace hetero::passes {
namespace {

/// The tile that an operand of a `tile.mma` is, or whose buffer it is.
Value sourceOf(Value operand) {
  if (tile::isTile(operand.getType()))
    return operand;
  for (Operation *user : operand.getUsers())
    if (auto localStore = dyn_cast<tile::LocalStoreOp>(user))
      return localStore.getValue();
  return {};
}

tile::LoadOp findLoadAlong(Value tile, int64_t axis) {
  for (tile::LoadOp load : tile::findLoads(tile))
    if (tile::Window::of(load).spans(axis))
      return load;
  return {};
}

LogicalResult refuse(Operation *op) {
  return op->emitOpError("is not in a form that instruction = simd can run");
}

class CpuVectorizer {
public:
  CpuVectorizer(tile::KernelOp kernel, const ir::Schedule &schedule,
                const ir::Target &target)
      : kernel(kernel), builder(kernel.getLoc(), &kernel.getBody()->front()),
        tiles(builder, schedule, target) {}

  LogicalResult run() {
    if (failed(rewrite(*kernel.getBody())))
      return failure();
    for (Operation *op : replaced)
      op->dropAllReferences();
    for (Operation *op : replaced)
      op->erase();
    return success();
  }

private:
  LogicalResult rewrite(Block &block);
  LogicalResult rewrite(scf::ForOp loop);
  LogicalResult rewrite(tile::LocalStoreOp localStore);
  LogicalResult rewrite(tile::MmaOp mma);
  LogicalResult rewrite(tile::StoreOp store);
  LogicalResult rewrite(tile::KeepOp keep);
  LogicalResult rewrite(tile::ReduceOp reduce);
  Value allocate(VectorType type);
  Place knownPartOf(ValueRange sources);
  FailureOr<Value> take(Operation *user, Value tile);
  LogicalResult write(Operation *user, Value tile, Value buffer);
  void zeroOverhang(Value buffer, Place extent, int64_t rows);
  void narrowToLoads(Value tile, Place &extent);
  Place extentOfOperand(tile::MmaOp mma, int64_t side);
  void multiplyByDots(tile::MmaOp mma, Place extent, Int depth);
  void zeroLastPanel(const TileMemory &buffer, tile::BufferType type,
                     Place extent);

  Int inWholeVectors(Int count) const {
    return count.ceilDiv(tiles.schedule.vector) * tiles.schedule.vector;
  }
  Place extentOf(tile::LoadOp load) {
    return tiles.extentOf(tile::Window::of(load), load.getType().getShape());
  }

  tile::KernelOp kernel;
  Builder builder;
  CpuTiles tiles;
  /// How much of a kept or reduced tile has been computed.
  DenseMap<Value, std::array<Value, 2>> extents;
  SmallVector<Operation *> replaced;
};

LogicalResult CpuVectorizer::rewrite(Block &block) {
  for (Operation *op : llvm::to_vector(llvm::make_pointer_range(block))) {
    if (!isa<tile::LocalStoreOp, tile::StoreOp>(op) &&
        llvm::none_of(op->getResultTypes(), tile::isTile)) {
      for (Region &region : op->getRegions())
        for (Block &inner : region)
          if (failed(rewrite(inner)))
            return failure();
      continue;
    }
    builder.setInsertionPoint(op);
    builder.setLoc(op->getLoc());
    if (failed(llvm::TypeSwitch<Operation *, LogicalResult>(op)
                   .Case<scf::ForOp, tile::LocalStoreOp, tile::MmaOp,
                         tile::KeepOp, tile::ReduceOp, tile::StoreOp>(
                       [&](auto typed) { return rewrite(typed); })
                   .Case<arith::ConstantOp, tile::LoadOp, tile::MapOp,
                         tile::UnpackOp>([](auto) { return success(); })
                   .Default(refuse)))
      return failure();
    replaced.push_back(op);
  }
  return success();
}

/// Cuts `extent` down to where all the loads of `tile` lie inside their views.
void CpuVectorizer::narrowToLoads(Value tile, Place &extent) {
  if (auto known = extents.find(tile); known != extents.end())
    for (int64_t axis : {0, 1})
      if (tile::tileTypeOf(tile).getDimSize(axis) > 1)
        extent[axis] = extent[axis].min(known->second[axis]);
  if (tiles.buffers.contains(tile))
    return;
  if (auto map = tile.getDefiningOp<tile::MapOp>())
    for (Value input : map.getInputs())
      narrowToLoads(input, extent);
  if (auto unpack = tile.getDefiningOp<tile::UnpackOp>()) {
    Place inside = knownPartOf(unpack.getSource());
    uint64_t along = unpack.getAxis();
    inside[along] = inside[along] * unpack.getFactor();
    if (auto order = unpack.getOrder())
      inside[along] = inside[along] & -(int64_t{1} << order->size());
    for (int64_t axis : {0, 1})
      extent[axis] = extent[axis].min(inside[axis]);
  }
  if (auto load = tile.getDefiningOp<tile::LoadOp>()) {
    Place inside = extentOf(load);
    for (int64_t axis : {0, 1})
      if (tile::Window::of(load).spans(axis))
        extent[axis] = extent[axis].min(inside[axis]);
  }
}

/// How much can be computed of tiles that have one shape.
Place CpuVectorizer::knownPartOf(ValueRange sources) {
  ArrayRef<int64_t> shape = tile::tileTypeOf(sources.front()).getShape();
  Place extent = {tiles.index(shape[0]), tiles.index(shape[1])};
  for (Value source : sources)
    narrowToLoads(source, extent);
  return extent;
}

Value CpuVectorizer::allocate(VectorType type) {
  Type element = type.getElementType();
  BufferLayout layout = cpuAccumulatorBuffer(tiles.schedule, element);
  // A value for each row or column needs no padding.
  if (!llvm::equal(layout.shape, type.getShape()))
    layout = {.shape = {type.getDimSize(0), type.getDimSize(1)},
              .type = element,
              .minor = type.getDimSize(1) == 1 ? 0 : 1};
  Builder prologue(kernel.getLoc(), &kernel.getBody()->front());
  return tile::AllocOp::create(prologue, layout.toType());
}

/// Only `extent` of a tile is about to be written to `buffer`, but the
/// micro-kernel takes whole vectors of it, and so many `rows` at a time.
void CpuVectorizer::zeroOverhang(Value buffer, Place extent, int64_t rows) {
  ArrayRef<int64_t> shape = tile::tileTypeOf(buffer).getShape();
  int64_t lanes = tiles.schedule.vector;
  auto isWhole = [&](int64_t axis) {
    return getConstantIntValue(extent[axis].get()) == shape[axis];
  };
  if (shape[0] % rows || shape[1] % lanes || (isWhole(0) && isWhole(1)))
    return;
  TileMemory memory(builder, buffer);
  Value zero = tiles.broadcast(
      zeroOf(builder, tile::tileTypeOf(buffer).getElementType()), lanes);
  tiles.loop(tiles.index(0), extent[0].ceilDiv(rows) * rows, 1, [&](Int row) {
    Int first = (row < extent[0]).select(extent[1] & -lanes, 0);
    tiles.loop(first, extent[1], lanes, [&](Int column) {
      memory.write({{row, column}, 1, lanes}, zero);
    });
  });
}

/// Writes `tile` over whatever `buffer` holds.
LogicalResult CpuVectorizer::write(Operation *user, Value tile, Value buffer) {
  if (!tiles.canEvaluate(tile))
    return refuse(user);
  tiles.transfer(tile, TileMemory(builder, buffer), knownPartOf(tile));
  for (auto [held, place] : llvm::to_vector(tiles.buffers))
    if (place == buffer)
      tiles.buffers.erase(held);
  return success();
}

/// Gives a buffer that holds `tile`, and that `user` may overwrite.
FailureOr<Value> CpuVectorizer::take(Operation *user, Value tile) {
  // A second iteration would find a tile from outside its loop overwritten.
  if (Value buffer = tiles.buffers.lookup(tile)) {
    auto loop = user->getParentOfType<LoopLikeOpInterface>();
    if (loop && loop.isDefinedOutsideOfLoop(tile))
      return refuse(user);
    tiles.buffers.erase(tile);
    return buffer;
  }
  Value buffer = allocate(tile::tileTypeOf(tile));
  if (isa<tile::MmaOp>(user))
    zeroOverhang(buffer, knownPartOf(tile), registerTile(tiles.schedule)[0]);
  if (failed(write(user, tile, buffer)))
    return failure();
  return buffer;
}

LogicalResult CpuVectorizer::rewrite(scf::ForOp loop) {
  SmallVector<Value> carried;
  for (auto [first, each, last] : llvm::zip(
           loop.getInitArgs(), loop.getRegionIterArgs(), loop.getResults())) {
    if (!tile::isTile(first.getType()))
      return refuse(loop);
    Place extent = knownPartOf(first);
    for (Value value : {Value(each), Value(last)})
      extents[value] = {extent[0], extent[1]};
    FailureOr<Value> buffer = take(loop, first);
    if (failed(buffer))
      return failure();
    carried.push_back(tiles.buffers[each] = *buffer);
  }
  Operation *yield = loop.getBody()->getTerminator();
  if (failed(rewrite(*loop.getBody())))
    return failure();
  builder.setInsertionPoint(yield);
  for (auto [next, buffer] : llvm::zip(yield->getOperands(), carried))
    if (tiles.buffers.lookup(next) != buffer &&
        failed(write(loop, next, buffer)))
      return failure();

  builder.setInsertionPoint(loop);
  auto next = scf::ForOp::create(builder, loop.getLowerBound(),
                                 loop.getUpperBound(), loop.getStep());
  loop.getInductionVar().replaceAllUsesWith(next.getInductionVar());
  Block::OpListType &body = next.getBody()->getOperations();
  body.splice(body.begin(), loop.getBody()->getOperations(),
              loop.getBody()->begin(), yield->getIterator());
  for (auto [result, buffer] : llvm::zip(loop.getResults(), carried))
    tiles.buffers[result] = buffer;
  return success();
}

/// The micro-kernel reads whole panels, also past the matrix's edge. Stale
/// numbers there would give right results, but subnormal ones would be slow.
void CpuVectorizer::zeroLastPanel(const TileMemory &buffer,
                                  tile::BufferType type, Place extent) {
  int64_t panel = type.getPanel(), lanes = tiles.schedule.vector;
  Value zero = tiles.broadcast(zeroOf(builder, type.getElementType()), lanes);
  Int lastVector = extent[1] & -lanes;
  Int panelEnd = extent[1].ceilDiv(panel) * panel;
  tiles.loop(lastVector, panelEnd, lanes, [&](Int column) {
    tiles.loop(tiles.index(0), extent[0], 1,
               [&](Int row) { buffer.write({{row, column}, 1, lanes}, zero); });
  });
}

/// How much of A (`side` 0) or B counts. Its loads say so. Along an axis that
/// it has none for, a computed operand reaches as far as the result or the
/// loop.
Place CpuVectorizer::extentOfOperand(tile::MmaOp mma, int64_t side) {
  Value tile = sourceOf(mma->getOperand(side));
  std::array loads = {findLoadAlong(tile, 0), findLoadAlong(tile, 1)};
  if (loads[0] && loads[0] == loads[1])
    return extentOf(loads[0]);
  ArrayRef<int64_t> shape = tile::tileTypeOf(tile).getShape();
  Place extent = {tiles.index(shape[0]), tiles.index(shape[1])};
  narrowToLoads(tile, extent);
  auto store = tile::findFirst<tile::StoreOp>(kernel);
  tile::Window result = tile::Window::of(store);
  if (!loads[side])
    extent[side] =
        tiles.extentOf(result, store.getValue().getType().getShape())[side];
  // The buffer of a tile that is held has room for whole vectors.
  if (side == 1 && tiles.buffers.contains(tile))
    extent[1] = inWholeVectors(extent[1]);
  auto loop = dyn_cast<scf::ForOp>(mma->getParentOp());
  if (!loads[1 - side] && loop &&
      getConstantIntValue(loop.getStep()) == shape[1 - side])
    extent[1 - side] = extent[1 - side].min(
        (Int(builder, loop.getUpperBound()) - loop.getInductionVar())
            .toIndex());
  return extent;
}

LogicalResult CpuVectorizer::rewrite(tile::LocalStoreOp localStore) {
  auto uses = localStore.getBuffer().getUses();
  auto read = llvm::find_if(
      uses, [](OpOperand &use) { return isa<tile::MmaOp>(use.getOwner()); });
  tile::BufferType type = localStore.getBuffer().getType();
  int64_t panel = type.getPanel(), lanes = tiles.schedule.vector;
  if (read == uses.end() || !tiles.canEvaluate(localStore.getValue()) ||
      type.getSwizzle() || (panel && type.getMinor() != 1) || panel % lanes)
    return refuse(localStore);
  auto mma = cast<tile::MmaOp>(read->getOwner());
  Place extent = extentOfOperand(mma, read->getOperandNumber());
  if (panel && type.getElementType().isInteger(8)) {
    packWords(tiles, localStore, mma, extent);
    return success();
  }
  TileMemory buffer(builder, localStore.getBuffer());
  if (panel)
    zeroLastPanel(buffer, type, extent);
  tiles.transfer(localStore.getValue(), buffer, extent);
  return success();
}

/// For a B that is read where it lies, and is contiguous along K. A register
/// tile keeps its rows, and has two columns.
void CpuVectorizer::multiplyByDots(tile::MmaOp mma, Place extent, Int depth) {
  ir::Schedule schedule = tiles.schedule;
  schedule.tile[1] = 2;
  schedule.workers[1] = 1;
  CpuTiles dots(builder, schedule, tiles.target);
  dots.buffers = tiles.buffers;
  multiplyAlongK(dots, mma, extent, depth);
}

LogicalResult CpuVectorizer::rewrite(tile::MmaOp mma) {
  Value a = sourceOf(mma.getA()), b = sourceOf(mma.getB());
  bool takesWords = tiles.schedule.mma().laneDepth > 1;
  Type type = takesWords ? builder.getI8Type() : mma.getType().getElementType();
  auto packed = dyn_cast<tile::BufferType>(mma.getB().getType());
  bool isAlongK = sumsAlongK(tiles.schedule);
  if (takesWords && !isAlongK &&
      (!packed || packed.getPanel() != registerTile(tiles.schedule)[1]))
    return emitError(mma.getLoc())
           << "instruction = " << tiles.schedule.mma().keyword
           << " reads B from panels; run hetero-promote before "
              "hetero-vectorize";
  if (!a || !b || !tiles.canEvaluate(a) || !tiles.canEvaluate(b) ||
      tile::tileTypeOf(mma.getA()).getElementType() != type ||
      tile::tileTypeOf(mma.getB()).getElementType() != type)
    return refuse(mma);
  Place known = knownPartOf(mma.getAcc());
  extents[mma] = {known[0], known[1]};
  FailureOr<Value> buffer = take(mma, mma.getAcc());
  if (failed(buffer))
    return failure();
  tiles.buffers[mma] = *buffer;
  Place ofA = extentOfOperand(mma, 0), ofB = extentOfOperand(mma, 1);
  Int depth = findLoadAlong(a, 1) ? ofA[1] : ofA[1].min(ofB[0]);
  auto multiply = isAlongK     ? multiplyAlongK
                  : takesWords ? multiplyWords
                               : multiplyWithSimd;
  // Attention's scores are a product that its K step goes on to work on.
  bool isOfOneStep =
      !sumsAlongK(tiles.schedule) &&
      llvm::none_of(mma->getUsers(), llvm::IsaPred<scf::YieldOp>);
  if (isOfOneStep && !packed && tiles.contiguousAxisOf(b) == 0 &&
      !tiles.schedule.swap && tiles.schedule.vector > 1)
    multiplyByDots(mma, {ofA[0], ofB[1]}, depth);
  else
    multiply(tiles, mma, {ofA[0], ofB[1]}, depth);
  if (isOfOneStep)
    extents[mma] = {ofA[0], inWholeVectors(ofB[1])};
  return success();
}

LogicalResult CpuVectorizer::rewrite(tile::KeepOp keep) {
  Value value = keep.getValue();
  if (!tiles.canEvaluate(value))
    return refuse(keep);
  Place extent = knownPartOf(value);
  Value buffer = allocate(tile::tileTypeOf(value));
  if (llvm::any_of(keep->getUsers(), llvm::IsaPred<tile::MmaOp>))
    zeroOverhang(buffer, extent, /*rows=*/1);
  keepWithSimd(tiles, value, buffer, extent);
  tiles.buffers[keep] = buffer;
  extents[keep] = {extent[0], extent[1]};
  return success();
}

/// The zeros past the edge of a view are never read, so `count` must omit them.
LogicalResult CpuVectorizer::rewrite(tile::ReduceOp reduce) {
  auto canEvaluate = [&](Value tile) { return tiles.canEvaluate(tile); };
  if (!llvm::all_of(reduce.getInputs(), canEvaluate) ||
      !llvm::all_of(reduce.getInits(), canEvaluate))
    return refuse(reduce);
  uint64_t axis = reduce.getAxis();
  Place extent = knownPartOf(reduce.getInputs());
  extent[1 - axis] =
      extent[1 - axis].min(knownPartOf(reduce.getInits())[1 - axis]);
  if (Value count = reduce.getCount())
    extent[axis] = extent[axis].min(
        Int(builder, count).exceeds(0).select({builder, count}, 0).toIndex());
  else if (getConstantIntValue(extent[axis].get()) !=
           tile::tileTypeOf(reduce.getInputs()[0]).getDimSize(axis))
    return refuse(reduce);
  SmallVector<Value> buffers;
  for (Value result : reduce.getResults())
    buffers.push_back(allocate(tile::tileTypeOf(result)));
  reduceWithSimd(tiles, reduce, buffers, extent);
  for (auto [result, buffer] : llvm::zip(reduce.getResults(), buffers)) {
    tiles.buffers[result] = buffer;
    extents[result] = {extent[0], extent[1]};
  }
  return success();
}

LogicalResult CpuVectorizer::rewrite(tile::StoreOp store) {
  if (!tiles.canEvaluate(store.getValue()))
    return refuse(store);
  tile::Window window = tile::Window::of(store);
  TileMemory result = tiles.memoryOf(window);
  tiles.transfer(store.getValue(), result,
                 tiles.extentOf(window, store.getValue().getType().getShape()));
  return success();
}

class SimdLowering final : public InstructionLowering {
public:
  LogicalResult vectorize(tile::KernelOp kernel,
                          const ir::Schedule &schedule) const override {
    FailureOr<ir::Target> target = ir::findTarget(kernel);
    if (failed(target))
      return failure();
    return CpuVectorizer(kernel, schedule, *target).run();
  }
};

} // namespace

const InstructionLowering &simdLowering() {
  static const SimdLowering lowering;
  return lowering;
}

} // namespace hetero::passes
