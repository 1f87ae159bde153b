// The ring is the only channel between filling and multiplying, so a kernel can
// be cut along it: each role gets a copy of the loops with only its own ops,
// and works out its own positions.

#include "passes/tiling/Kernels.h"
#include "passes/tiling/Passes.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Iterators.h"

using namespace mlir;

namespace hetero::passes {
#define GEN_PASS_DEF_SPECIALIZEPASS
#include "passes/tiling/Passes.h.inc"

namespace {

enum class Role : uint8_t { Producer, Consumer };

bool belongsTo(Role role, Operation *op) {
  if (isa<tile::AcquireOp, tile::CopyOp, tile::CommitOp>(op))
    return role == Role::Producer;
  if (isa<tile::WaitOp, tile::ReleaseOp, tile::StoreOp>(op) ||
      llvm::any_of(op->getResultTypes(), tile::isTile))
    return role == Role::Consumer;
  return true;
}

/// Copies a loop with only the ops and carried values of `role`.
scf::ForOp cloneLoop(Builder &builder, scf::ForOp loop, Role role,
                     IRMapping &mapping) {
  auto own = [&](ValueRange values) {
    return llvm::filter_to_vector(values, [&](Value value) {
      return role == Role::Consumer || !tile::isTile(value.getType());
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
            builder.clone(op, mapping)->walk([&](Operation *nested) {
              if (!belongsTo(role, nested))
                nested->erase();
            });
        }
        scf::YieldOp::create(builder, lookup(loop.getYieldedValues()));
      });
  mapping.map(own(loop.getResults()), copy.getResults());
  return copy;
}

/// Makes `team` take every other tile of `tiles`, and step over the slots of
/// the rest. The teams must also take turns: a wait knows only its lap's
/// parity, so one that began a whole lap early would not wait at all.
LogicalResult alternate(scf::ForOp tiles, Value team, Value ring) {
  auto steps = llvm::to_vector(tiles.getOps<scf::ForOp>());
  if (steps.size() != 1 || steps[0].getOps<tile::WaitOp>().empty() ||
      !tiles.isDefinedOutsideOfLoop(steps[0].getUpperBound()) ||
      getConstantIntValue(steps[0].getLowerBound()) != 0)
    return tiles.emitOpError(
        "needs one K loop, the same for every tile, to be shared among teams");
  scf::ForOp inner = steps[0];

  Builder builder(tiles.getLoc(), tiles);
  Int first(builder, tiles.getLowerBound()), step(builder, tiles.getStep());
  Int slots = Int(builder, inner.getUpperBound())
                  .ceilDiv(getConstantIntValue(inner.getStep()).value_or(1));
  tiles.setLowerBound(first + step * team);
  tiles.setStep(step * 2);
  OpOperand &start = tiles.getInitArgsMutable()[tiles.getNumResults() - 1];
  start.set(tile::AdvanceOp::create(builder, ring, start.get(), slots * team));

  Int number(builder, tiles.getInductionVar());
  builder.setInsertionPoint(inner);
  emitIf(builder, number.differs(first),
         [&] { tile::TakeTurnOp::create(builder, team); });
  builder.setInsertionPointAfter(inner);
  emitIf(builder, number + step < tiles.getUpperBound(),
         [&] { tile::PassTurnOp::create(builder, team); });

  builder.setInsertionPoint(tiles.getBody()->getTerminator());
  OpOperand &next = tiles.getYieldedValuesMutable()->back();
  next.set(tile::AdvanceOp::create(builder, ring, next.get(), slots));
  return success();
}

LogicalResult specialize(tile::KernelOp kernel, const ir::Schedule &schedule) {
  auto ring = tile::findFirst<tile::RingOp>(kernel);
  // Without hetero-pipeline there is no ring to cut along.
  if (!schedule.specialize || !ring || tile::findFirst<tile::RolesOp>(kernel))
    return success();
  if (isVectorized(kernel))
    return wrongOrder(kernel, "hetero-specialize", "hetero-vectorize");
  scf::ForOp tiles = findTileLoop(tile::findFirst<tile::GridOp>(kernel));
  if (!tiles || !tiles->use_empty() || tiles.getNumResults() != 1 ||
      ring.getSignal() != tile::Signal::Mbarriers)
    return kernel.emitOpError(
        "has no loop over tiles with a ring of mbarriers");

  Builder builder(tiles.getLoc(), tiles);
  auto roles = tile::RolesOp::create(builder, schedule.teams);
  IRMapping forProducer, forConsumers;
  builder.createBlock(&roles.getProducer());
  cloneLoop(builder, tiles, Role::Producer, forProducer);
  Value team = builder.createBlock(&roles.getConsumers())
                   ->addArgument(builder.getI32Type(), tiles.getLoc());
  scf::ForOp consumers =
      cloneLoop(builder, tiles, Role::Consumer, forConsumers);
  tiles.erase();
  if (schedule.teams > 1 && failed(alternate(consumers, team, ring)))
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
