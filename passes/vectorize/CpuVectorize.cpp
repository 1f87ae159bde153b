// On a GPU the sums are spread over many threads' registers, and loops carry
// them. Here they are far too many for that, and live in one buffer. Each
// `tile.mma` updates it in place, so it holds one tile at a time, and this file
// follows which.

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
    if (auto stash = dyn_cast<tile::StashOp>(user))
      return tile::findLoad(stash.getValue());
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
      tiles.sums = tile::AllocOp::create(
          builder, cpuSumBuffer(tiles.schedule, mma.getType().getElementType())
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
  LogicalResult rewrite(tile::StashOp stash);
  LogicalResult rewrite(tile::MmaOp mma);
  LogicalResult rewrite(tile::StoreOp store);
  LogicalResult hold(Operation *user, Value tile);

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
    if (!isa<tile::StashOp, tile::StoreOp>(op) &&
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
    if (failed(llvm::TypeSwitch<Operation *, LogicalResult>(op)
                   .Case<scf::ForOp, tile::StashOp, tile::MmaOp, tile::StoreOp>(
                       [&](auto typed) { return rewrite(typed); })
                   .Case<arith::ConstantOp, tile::LoadOp, tile::MapOp>(
                       [](auto) { return success(); })
                   .Default(refuse)))
      return failure();
    replaced.push_back(op);
  }
  return success();
}

/// Makes the buffer of sums hold `tile`.
LogicalResult CpuVectorizer::hold(Operation *user, Value tile) {
  if (tile == tiles.held)
    return success();
  // All of the buffer is written, so nothing may come from a view, which ends.
  if (!tiles.sums || tile::tileTypeOf(tiles.sums) != tile.getType() ||
      !tile.getDefiningOp<arith::ConstantOp>() || !tiles.canEvaluate(tile))
    return refuse(user);
  ArrayRef<int64_t> shape = tile::tileTypeOf(tile).getShape();
  tiles.transfer(tile, TileMemory(builder, tiles.sums),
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

LogicalResult CpuVectorizer::rewrite(tile::StashOp stash) {
  tile::LoadOp load = tile::findLoad(stash.getValue());
  tile::BufferType type = stash.getBuffer().getType();
  int64_t panel = type.getPanel(), lanes = tiles.schedule.vector;
  if (!load || type.getSwizzle() || (panel && type.getMinor() != 1) ||
      panel % lanes)
    return refuse(stash);
  Place extent = extentOf(load);
  TileMemory buffer(builder, stash.getBuffer());
  if (panel) {
    // The micro-kernel reads whole panels. Stale numbers beyond the edge would
    // do no harm, unless they were subnormal, which is slow.
    Value zero = tiles.broadcast(zeroOf(builder, type.getElementType()), lanes);
    tiles.loop(extent[1] & -lanes, extent[1].ceilDiv(panel) * panel, lanes,
               [&](Int column) {
                 tiles.loop(tiles.index(0), extent[0], 1, [&](Int row) {
                   buffer.write({{row, column}, 1, lanes}, zero);
                 });
               });
  }
  tiles.transfer(stash.getValue(), buffer, extent);
  return success();
}

LogicalResult CpuVectorizer::rewrite(tile::MmaOp mma) {
  tile::LoadOp a = sourceOf(mma.getA()), b = sourceOf(mma.getB());
  Type type = mma.getType().getElementType();
  if (!a || !b || tile::tileTypeOf(mma.getA()).getElementType() != type ||
      tile::tileTypeOf(mma.getB()).getElementType() != type)
    return refuse(mma);
  if (failed(hold(mma, mma.getSum())))
    return failure();
  Place ofA = extentOf(a), ofB = extentOf(b);
  multiplyWithSimd(tiles, mma, {ofA[0], ofB[1]}, ofA[1]);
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
