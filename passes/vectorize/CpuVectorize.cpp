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
// 1. Each `tile.mma` updates the buffer in place, so the buffer holds one tile
//    at a time. `CpuTiles::held` says which.
// 2. An accumulator is either that tile or a constant.
// 3. A loop carries only the accumulator, and yields the tile that is held.
// 4. Loops over a tile stop at the edge of its view, so they need no guards.

#include "dialects/hetero/HeteroAttrs.h"
#include "passes/planning/CpuSchedule.h"
#include "passes/vectorize/CpuTiles.h"

#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace hetero::passes {
namespace {

/// The load that an operand of a `tile.mma` comes from, perhaps by a buffer.
tile::LoadOp sourceOf(Value operand) {
  if (tile::isTile(operand.getType()))
    return tile::findLoad(operand);
  for (Operation *user : operand.getUsers())
    if (auto localStore = dyn_cast<tile::LocalStoreOp>(user))
      return tile::findLoad(localStore.getValue());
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
    if (auto mma = tile::findFirst<tile::MmaOp>(kernel))
      tiles.accumulators = tile::AllocOp::create(
          builder,
          cpuAccumulatorBuffer(tiles.schedule, mma.getType().getElementType())
              .toType());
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
  LogicalResult hold(Operation *user, Value tile);
  void zeroLastPanel(const TileMemory &buffer, tile::BufferType type,
                     Place extent);

  Place extentOf(tile::LoadOp load) {
    return tiles.extentOf(tile::Window::of(load), load.getType().getShape());
  }

  tile::KernelOp kernel;
  Builder builder;
  CpuTiles tiles;
  SmallVector<Operation *> replaced;
};

LogicalResult CpuVectorizer::rewrite(Block &block) {
  for (Operation *op : llvm::to_vector(llvm::make_pointer_range(block))) {
    if (!isa<tile::LocalStoreOp, tile::StoreOp>(op) &&
        llvm::none_of(op->getResultTypes(), tile::isTile)) {
      // An mma in this loop overwrites the buffer for the next iteration.
      if (isa<LoopLikeOpInterface>(op) && tile::findFirst<tile::MmaOp>(op))
        tiles.held = {};
      for (Region &region : op->getRegions())
        for (Block &inner : region)
          if (failed(rewrite(inner)))
            return failure();
      continue;
    }
    builder.setInsertionPoint(op);
    builder.setLoc(op->getLoc());
    if (failed(
            llvm::TypeSwitch<Operation *, LogicalResult>(op)
                .Case<scf::ForOp, tile::LocalStoreOp, tile::MmaOp,
                      tile::StoreOp>([&](auto typed) { return rewrite(typed); })
                .Case<arith::ConstantOp, tile::LoadOp, tile::MapOp>(
                    [](auto) { return success(); })
                .Default(refuse)))
      return failure();
    replaced.push_back(op);
  }
  return success();
}

/// Makes the accumulator's buffer hold `tile`.
LogicalResult CpuVectorizer::hold(Operation *user, Value tile) {
  if (tile == tiles.held)
    return success();
  // The whole buffer is written, and a load could reach past its view's end.
  if (!tiles.accumulators ||
      tile::tileTypeOf(tiles.accumulators) != tile.getType() ||
      !tile.getDefiningOp<arith::ConstantOp>() || !tiles.canEvaluate(tile))
    return refuse(user);
  ArrayRef<int64_t> shape = tile::tileTypeOf(tile).getShape();
  tiles.transfer(tile, TileMemory(builder, tiles.accumulators),
                 {tiles.index(shape[0]), tiles.index(shape[1])});
  return success();
}

LogicalResult CpuVectorizer::rewrite(scf::ForOp loop) {
  if (loop.getNumResults() != 1)
    return refuse(loop);
  if (failed(hold(loop, loop.getInitArgs()[0])))
    return failure();
  tiles.held = loop.getRegionIterArg(0);
  Operation *yield = loop.getBody()->getTerminator();
  if (failed(rewrite(*loop.getBody())))
    return failure();
  if (yield->getOperand(0) != tiles.held)
    return refuse(loop);

  builder.setInsertionPoint(loop);
  auto next = scf::ForOp::create(builder, loop.getLowerBound(),
                                 loop.getUpperBound(), loop.getStep());
  loop.getInductionVar().replaceAllUsesWith(next.getInductionVar());
  Block::OpListType &body = next.getBody()->getOperations();
  body.splice(body.begin(), loop.getBody()->getOperations(),
              loop.getBody()->begin(), yield->getIterator());
  tiles.held = loop.getResult(0);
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

LogicalResult CpuVectorizer::rewrite(tile::LocalStoreOp localStore) {
  tile::LoadOp load = tile::findLoad(localStore.getValue());
  tile::BufferType type = localStore.getBuffer().getType();
  int64_t panel = type.getPanel(), lanes = tiles.schedule.vector;
  if (!load || type.getSwizzle() || (panel && type.getMinor() != 1) ||
      panel % lanes)
    return refuse(localStore);
  Place extent = extentOf(load);
  TileMemory buffer(builder, localStore.getBuffer());
  if (panel)
    zeroLastPanel(buffer, type, extent);
  tiles.transfer(localStore.getValue(), buffer, extent);
  return success();
}

LogicalResult CpuVectorizer::rewrite(tile::MmaOp mma) {
  tile::LoadOp a = sourceOf(mma.getA()), b = sourceOf(mma.getB());
  Type type = mma.getType().getElementType();
  if (!a || !b || tile::tileTypeOf(mma.getA()).getElementType() != type ||
      tile::tileTypeOf(mma.getB()).getElementType() != type)
    return refuse(mma);
  if (failed(hold(mma, mma.getAcc())))
    return failure();
  Place ofA = extentOf(a), ofB = extentOf(b);
  auto multiply =
      sumsAlongK(tiles.schedule) ? multiplyAlongK : multiplyWithSimd;
  multiply(tiles, mma, {ofA[0], ofB[1]}, ofA[1]);
  tiles.held = mma;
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

} // namespace

LogicalResult vectorizeForCpu(tile::KernelOp kernel,
                              const ir::Schedule &schedule) {
  FailureOr<ir::Target> target = ir::findTarget(kernel);
  if (failed(target))
    return failure();
  return CpuVectorizer(kernel, schedule, *target).run();
}

} // namespace hetero::passes
