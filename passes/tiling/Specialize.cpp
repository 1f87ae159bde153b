// Warp specialisation. Loading and multiplying communicate only through the
// ring of pipeline stages, so they can run in different warps. A warp's *role*
// is producer or consumer. Each role gets a copy of the loops with only its own
// ops, and works out its own positions in the ring:
//
//   for tile { for k { acquire; copy; commit; wait; mma; release } store }
//
// becomes
//
//   producer:   for tile { for k { acquire; copy; commit } }
//   consumers:  for tile { for k { wait; mma; release } store }
//
//  1. The ops that fill a pipeline stage go to the producer.
//  2. Those that read or release one, and all work on tiles, go to the
//     consumers.
//  3. Loops, branches and scalar arithmetic go to both, and so may use nothing
//     that only one role has. A loop's accumulator stays with the consumers.
//  4. Any other op with side effects would run twice, and is refused. All warps
//     run what is outside the loop over tiles, so an op of rule 1 or 2 is
//     refused there if it has side effects other than loading a tile.
//
// With `teams = 2` there are two consumer groups, which ping-pong: one runs its
// epilogue while the other has the tensor cores.

#include "passes/planning/Resources.h"
#include "passes/tiling/Kernels.h"
#include "passes/tiling/Passes.h"

#include "dialects/hetero/Views.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Iterators.h"

using namespace mlir;

namespace hetero::passes {
#define GEN_PASS_DEF_SPECIALIZEPASS
#include "passes/tiling/Passes.h.inc"

namespace {

enum class WarpRole : uint8_t { Producer, Consumer };

/// Rules 1 and 2: the role that runs `op`, or nothing if both do.
std::optional<WarpRole> findRole(Operation *op) {
  if (isa<tile::AcquireOp, tile::CopyOp, tile::CommitOp>(op))
    return WarpRole::Producer;
  if (isa<tile::WaitOp, tile::ReleaseOp, tile::StoreOp, tile::LocalStoreOp>(
          op) ||
      llvm::any_of(op->getResultTypes(), tile::isTile))
    return WarpRole::Consumer;
  return std::nullopt;
}

bool belongsTo(WarpRole role, Operation *op) {
  return findRole(op).value_or(role) == role;
}

/// Rules 3 and 4, for the ops of `block`. `cloneLoop` divides a loop's carried
/// values only where `isInLoops` says that nothing but loops encloses it.
LogicalResult checkRoles(Block &block, bool isInLoops) {
  for (Operation &op : block) {
    bool isDivided = isInLoops && isa<scf::ForOp, scf::YieldOp>(op);
    std::optional<WarpRole> role = isDivided ? std::nullopt : findRole(&op);
    if (!role && !isa<scf::ForOp, scf::IfOp>(op) && !isMemoryEffectFree(&op))
      return op.emitOpError("has side effects, and belongs to neither the "
                            "producer nor the consumers");

    for (Value operand : op.getOperands()) {
      Operation *source = operand.getDefiningOp();
      std::optional<WarpRole> owner;
      if (tile::isTile(operand.getType()))
        owner = isDivided ? std::nullopt : std::optional(WarpRole::Consumer);
      else if (source && !isa<scf::ForOp>(source))
        owner = findRole(source);
      if (owner && owner != role)
        return op.emitOpError("uses a value that only the ")
               << (owner == WarpRole::Producer ? "producer has"
                                               : "consumers have");
    }

    if (role) {
      WalkResult nested = op.walk([&](Operation *inner) {
        return WalkResult(success(belongsTo(*role, inner)));
      });
      if (nested.wasInterrupted())
        return op.emitOpError("works on tiles, and so cannot fill the ring");
      continue;
    }
    for (Region &region : op.getRegions())
      for (Block &inner : region)
        if (failed(checkRoles(inner, isDivided)))
          return failure();
  }
  return success();
}

/// The rest of rule 4. All warps run what is outside the loop over tiles.
LogicalResult checkOutside(scf::ForOp tiles) {
  Operation *kernel = tiles->getParentOp();
  WalkResult result = kernel->walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (op == tiles)
      return WalkResult::skip();
    if (!findRole(op) || isa<tile::LoadOp>(op) || isMemoryEffectFree(op))
      return WalkResult::advance();
    op->emitOpError("must be inside the loop over tiles to be given a role");
    return WalkResult::interrupt();
  });
  return failure(result.wasInterrupted());
}

/// Clones `op`, without the ops inside it that the other role runs.
void cloneForRole(Builder &builder, Operation &op, WarpRole role,
                  IRMapping &mapping) {
  builder.clone(op, mapping)
      ->walk<WalkOrder::PostOrder, ReverseIterator>([&](Operation *nested) {
        if (!belongsTo(role, nested))
          nested->erase();
      });
}

/// Copies a loop with only the ops and carried values of `role`.
scf::ForOp cloneLoop(Builder &builder, scf::ForOp loop, WarpRole role,
                     IRMapping &mapping) {
  auto own = [&](ValueRange values) {
    return llvm::filter_to_vector(values, [&](Value value) {
      return role == WarpRole::Consumer || !tile::isTile(value.getType());
    });
  };
  auto lookup = [&](ValueRange values) -> SmallVector<Value> {
    return llvm::map_to_vector(own(values), [&](Value value) {
      return mapping.lookupOrDefault(value);
    });
  };
  SmallVector<Value> bounds = lookup(loop->getOperands().take_front(3));
  auto copy = scf::ForOp::create(
      builder, bounds[0], bounds[1], bounds[2], lookup(loop.getInitArgs()),
      [&](OpBuilder &, Location, Value counter, ValueRange carried) {
        mapping.map(loop.getInductionVar(), counter);
        mapping.map(own(loop.getRegionIterArgs()), carried);
        for (Operation &op : loop.getBody()->without_terminator()) {
          if (auto inner = dyn_cast<scf::ForOp>(op))
            cloneLoop(builder, inner, role, mapping);
          else if (belongsTo(role, &op))
            cloneForRole(builder, op, role, mapping);
        }
        scf::YieldOp::create(builder, lookup(loop.getYieldedValues()));
      });
  mapping.map(own(loop.getResults()), copy.getResults());
  return copy;
}

/// Where the K loop ends for every tile of `tiles`, or null. It may also have
/// no steps from some tile on, since no stage is read after that.
Value findUniformEnd(scf::ForOp tiles, scf::ForOp loop) {
  Value end = loop.getUpperBound();
  if (auto select = end.getDefiningOp<arith::SelectOp>())
    if (auto test = select.getCondition().getDefiningOp<arith::CmpIOp>();
        test && test.getPredicate() == arith::CmpIPredicate::ult &&
        test.getLhs() == tiles.getInductionVar() &&
        tiles.isDefinedOutsideOfLoop(test.getRhs()) &&
        getConstantIntValue(select.getFalseValue()) == 0)
      end = select.getTrueValue();
  return tiles.isDefinedOutsideOfLoop(end) ? end : Value();
}

/// The one K loop of `tiles`, if it reads one pipeline stage a step and has
/// such an end.
scf::ForOp findUniformKLoop(scf::ForOp tiles) {
  auto loops = llvm::to_vector(tiles.getOps<scf::ForOp>());
  int64_t waits = 0;
  tiles.walk([&](tile::WaitOp) { ++waits; });
  if (loops.size() != 1 || waits != 1)
    return {};
  scf::ForOp loop = loops.front();
  bool isUniform = !loop.getOps<tile::WaitOp>().empty() &&
                   getConstantIntValue(loop.getLowerBound()) == 0 &&
                   findUniformEnd(tiles, loop) &&
                   getConstantIntValue(loop.getStep()).has_value();
  return isUniform ? loop : scf::ForOp();
}

/// Makes the consumer group `group` take every other tile of `tiles`, and step
/// over the pipeline stages of the rest. The groups must also enter their K
/// loops in order: an mbarrier wait tests only the parity of a phase, so a
/// group that ran a whole ring ahead would not wait at all.
LogicalResult pingPong(scf::ForOp tiles, Value group, Value ring) {
  scf::ForOp kLoop = findUniformKLoop(tiles);
  if (!kLoop)
    return tiles.emitOpError("needs one K loop, the same for every tile, for "
                             "the ping-pong of teams = 2");

  // Group 1 starts one tile further on.
  Builder builder(tiles.getLoc(), tiles);
  Int first(builder, tiles.getLowerBound()), step(builder, tiles.getStep());
  Int stagesPerTile =
      Int(builder, findUniformEnd(tiles, kLoop))
          .ceilDiv(getConstantIntValue(kLoop.getStep()).value_or(1));
  tiles.setLowerBound(first + step * group);
  tiles.setStep(step * 2);
  OpOperand &start = tiles.getInitArgsMutable()[tiles.getNumResults() - 1];
  start.set(tile::AdvanceOp::create(builder, ring, start.get(),
                                    stagesPerTile * group));

  // Each K loop but the block's first waits for the one before.
  Int number(builder, tiles.getInductionVar());
  builder.setInsertionPoint(kLoop);
  emitIf(builder, number.differs(first),
         [&] { tile::PingPongWaitOp::create(builder, group); });
  builder.setInsertionPointAfter(kLoop);
  emitIf(builder, number + step < tiles.getUpperBound(),
         [&] { tile::PingPongArriveOp::create(builder, group); });

  // The stages that come next are the other group's.
  builder.setInsertionPoint(tiles.getBody()->getTerminator());
  OpOperand &next = tiles.getYieldedValuesMutable()->back();
  next.set(tile::AdvanceOp::create(builder, ring, next.get(), stagesPerTile));
  return success();
}

/// Whether a product adds to `tile`, or to a map of it.
bool reachesMma(Value tile) {
  return llvm::any_of(tile.getUsers(), [](Operation *user) {
    return isa<tile::MmaOp>(user) ||
           (isa<tile::MapOp>(user) && reachesMma(user->getResult(0)));
  });
}

/// The bytes of all accumulators, for each element of the schedule's tile. A
/// product that adds to another's result shares its accumulator, and a sum that
/// a loop carries beside a product's has one of its own.
int64_t countAccumulatorBytes(scf::ForOp tiles, const ir::Schedule &schedule) {
  int64_t bytes = 0;
  bool hasScales = false, hasParts = false;
  tiles.walk([&](tile::MmaOp mma) {
    hasScales |= mma.getScale() != nullptr;
    hasParts |= mma.getAcc().getDefiningOp<tile::MmaOp>() != nullptr;
    if (!mma.getAcc().getDefiningOp<tile::MmaOp>())
      bytes += mma.getType().getNumElements() * ir::elementBytes(mma.getType());
  });
  tiles.walk([&](scf::ForOp loop) {
    if (loop.getOps<tile::MmaOp>().empty())
      return;
    for (Value carried : loop.getRegionIterArgs())
      if (tile::isTile(carried.getType()) && !reachesMma(carried))
        bytes += tile::tileTypeOf(carried).getNumElements() *
                 ir::elementBytes(carried.getType());
  });
  return llvm::divideCeilSigned(bytes, schedule.tile[0] * schedule.tile[1]) +
         (hasScales ? scaledSumBytes(schedule, hasParts) : 0);
}

/// The producer does not reach the block's barriers. Those around a write to a
/// buffer go, and hetero-vectorize makes the consumers meet there by
/// themselves.
void dropBarriersOfWrites(scf::ForOp tiles) {
  for (auto write : llvm::to_vector(tiles.getOps<tile::LocalStoreOp>()))
    for (Operation *op : {write->getPrevNode(), write->getNextNode()})
      if (isa_and_present<gpu::BarrierOp>(op))
        op->erase();
}

LogicalResult specialize(tile::KernelOp kernel, const ir::Schedule &schedule) {
  auto ring = tile::findFirst<tile::RingOp>(kernel);
  // Without hetero-pipeline there is no ring to cut along.
  if (!schedule.specialize || !ring ||
      tile::findFirst<tile::WarpSpecializeOp>(kernel))
    return success();
  if (isVectorized(kernel))
    return wrongOrder(kernel, "hetero-specialize", "hetero-vectorize");
  scf::ForOp tiles = findTileLoop(tile::findFirst<tile::GridOp>(kernel));
  if (!tiles || !tiles->use_empty() || tiles.getNumResults() == 0 ||
      ring.getSignal() != tile::Signal::Mbarriers)
    return kernel.emitOpError(
        "has no loop over tiles with a ring of mbarriers");
  if (schedule.teams == 1)
    dropBarriersOfWrites(tiles);
  if (failed(checkRoles(*tiles.getBody(), /*isInLoops=*/true)) ||
      failed(checkOutside(tiles)))
    return failure();

  Builder builder(tiles.getLoc(), tiles);
  auto roles = tile::WarpSpecializeOp::create(
      builder, schedule.teams, countAccumulatorBytes(tiles, schedule));
  IRMapping forProducer, forConsumers;
  builder.createBlock(&roles.getProducer());
  cloneLoop(builder, tiles, WarpRole::Producer, forProducer);
  Value group = builder.createBlock(&roles.getConsumers())
                    ->addArgument(builder.getI32Type(), tiles.getLoc());
  scf::ForOp consumers =
      cloneLoop(builder, tiles, WarpRole::Consumer, forConsumers);
  tiles.erase();
  if (schedule.teams > 1 && failed(pingPong(consumers, group, ring)))
    return failure();

  // Each role is left with coordinates that only the other needs.
  roles->walk<WalkOrder::PostOrder, ReverseIterator>([](Operation *op) {
    if (isOpTriviallyDead(op))
      op->erase();
  });
  return success();
}

struct SpecializePass : impl::SpecializePassBase<SpecializePass> {
  void runOnOperation() override {
    if (failed(forEachKernel(getOperation(), specialize)))
      signalPassFailure();
  }
};

} // namespace
} // namespace hetero::passes
