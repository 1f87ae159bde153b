// After hetero-promote, a K step is "fill the buffers; barrier; multiply;
// barrier", and memory and arithmetic take turns. This pass overlaps them. With
// three slots, and Fn and Mn for filling and multiplying step n:
//
//   F0 F1 | F2 M0 | F3 M1 | F4 M2 | ...
//
// How far the fills may run ahead depends on who fills:
//
// 1. Threads hold a step in registers while they multiply the one before, and
//    stash it afterwards. Stashing first would wait for the load at once.
// 2. cp.async fills a slot right after the barrier that follows its last
//    reader, so that one barrier a step serves both directions. It counts
//    groups, so a fill past the end is still committed; it just reads nothing.
// 3. The copy engine's ring has real releases, and carries on from tile to
// tile.
//    A wgmma that is waited for one step late holds one more slot. A producer
//    warp runs ahead by itself, so the loop is then not skewed at all.

#include "passes/tiling/Kernels.h"
#include "passes/tiling/Passes.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;

namespace hetero::passes {
#define GEN_PASS_DEF_PIPELINEPASS
#include "passes/tiling/Passes.h.inc"

namespace {

using ir::Copy;

class Pipeliner {
public:
  Pipeliner(tile::GridOp grid, tile::MmaOp mma,
            std::array<tile::StashOp, 2> stashes, const ir::Schedule &schedule)
      : builder(mma.getLoc(), grid), grid(grid), mma(mma), stashes(stashes),
        loop(cast<scf::ForOp>(mma->getParentOp())), schedule(schedule),
        isAsync(schedule.copy == Copy::Tma && !mma.getFlush() &&
                schedule.instruction == ir::Instruction::Wgmma) {}

  void run();

private:
  /// The sum, and the position of the next slot to read.
  using State = SmallVector<Value>;

  Int begin() { return {builder, loop.getLowerBound()}; }
  Int end() { return {builder, loop.getUpperBound()}; }
  Int stepsOn(Int k, int64_t steps) { return k + steps * schedule.tile[2]; }
  Value advance(Value position, int64_t count);

  std::array<Value, 2> fetch(Int k, Value condition);
  tile::CommitOp fill(Value position, std::array<Value, 2> tiles);
  Value multiply(tile::WaitOp slot, Value sum);
  State emitLoop(Value position, function_ref<Value(Int, Value, Value)> step);

  State throughRegisters(Value position);
  State withCpAsync(Value position);
  State withCopyEngine(Value position);

  Builder builder;
  tile::GridOp grid;
  tile::MmaOp mma;
  std::array<tile::StashOp, 2> stashes;
  scf::ForOp loop;
  const ir::Schedule &schedule;
  bool isAsync;
  Value ring;
};

Value Pipeliner::advance(Value position, int64_t count) {
  if (count == 0)
    return position;
  return tile::AdvanceOp::create(builder, ring, position, Int(builder, count));
}

/// The two operands of step `k`: a copy of all that leads up to the stashes.
std::array<Value, 2> Pipeliner::fetch(Int k, Value condition) {
  IRMapping mapping;
  mapping.map(loop.getInductionVar(), k.get());
  for (Operation &op :
       llvm::make_range(loop.getBody()->begin(), stashes[0]->getIterator()))
    if (auto load = dyn_cast<tile::LoadOp>(builder.clone(op, mapping));
        load && condition)
      load.getConditionMutable().assign(condition);
  return {mapping.lookupOrDefault(stashes[0].getValue()),
          mapping.lookupOrDefault(stashes[1].getValue())};
}

tile::CommitOp Pipeliner::fill(Value position, std::array<Value, 2> tiles) {
  auto slot = tile::AcquireOp::create(builder, ring, position);
  for (int64_t side : {0, 1}) {
    Value buffer = slot->getResult(side);
    if (schedule.copy == Copy::Threads) {
      tile::StashOp::create(builder, tiles[side], buffer);
      continue;
    }
    auto load = tiles[side].getDefiningOp<tile::LoadOp>();
    auto copy = tile::CopyOp::create(
        builder, load.getView(), load.getOrigin(), load.getAxes(),
        load.getInBounds(), load.getCondition(), buffer, IntegerAttr());
    // Blocks that differ only along N want the same A, and likewise for B.
    if (grid.getClusterShape()[1 - side] > 1)
      copy.setMulticast(1 - side);
    load.erase();
  }
  return tile::CommitOp::create(builder, ring, position);
}

Value Pipeliner::multiply(tile::WaitOp slot, Value sum) {
  auto next = cast<tile::MmaOp>(builder.clone(*mma));
  next->setOperands({slot.getA(), slot.getB(), sum});
  next.setAsync(isAsync);
  if (!isAsync)
    tile::ReleaseOp::create(builder, ring, slot.getPosition());
  return next;
}

Pipeliner::State
Pipeliner::emitLoop(Value position,
                    function_ref<Value(Int, Value, Value)> step) {
  return emitFor(builder, begin(), end(), loop.getStep(),
                 {loop.getInitArgs()[0], position},
                 [&](Int k, ValueRange state) -> State {
                   return {step(k, state[0], state[1]), advance(state[1], 1)};
                 });
}

Pipeliner::State Pipeliner::throughRegisters(Value position) {
  fill(position, fetch(begin(), begin() < end()));
  return emitLoop(position, [&](Int k, Value sum, Value current) {
    Int next = stepsOn(k, 1);
    std::array<Value, 2> tiles = fetch(next, next < end());
    sum = multiply(tile::WaitOp::create(builder, ring, current), sum);
    fill(advance(current, 1), tiles);
    return sum;
  });
}

Pipeliner::State Pipeliner::withCpAsync(Value position) {
  int64_t lead = schedule.stages - 1;
  auto fillAhead = [&](Int k, Value current, int64_t steps) {
    Int ahead = stepsOn(k, steps);
    Value slot = advance(current, steps);
    return fill(slot, fetch(ahead, ahead < end()));
  };
  for (int64_t steps = 0; steps < lead; ++steps)
    fillAhead(begin(), position, steps);
  return emitLoop(position, [&](Int k, Value sum, Value current) {
    auto slot = tile::WaitOp::create(builder, ring, current);
    tile::CommitOp commit = fillAhead(k, current, lead);
    sum = multiply(slot, sum);
    // A late commit lets hetero-vectorize mix the copies into the multiplying.
    commit->moveAfter(&builder.getBlock()->back());
    return sum;
  });
}

Pipeliner::State Pipeliner::withCopyEngine(Value position) {
  int64_t lead = schedule.specialize ? 0 : schedule.stages - (isAsync ? 2 : 1);
  auto fillAhead = [&](Int k, Value current, int64_t steps) {
    Int ahead = stepsOn(k, steps);
    emitIf(builder, lead ? (ahead < end()).get() : Value(), [&] {
      Value slot = advance(current, steps);
      fill(slot, fetch(ahead, {}));
    });
  };
  auto releasePrevious = [&](Value condition, Value current) {
    emitIf(builder, condition, [&] {
      tile::ReleaseOp::create(builder, ring,
                              advance(current, 2 * schedule.stages - 1));
    });
  };
  for (int64_t steps = 0; steps < lead; ++steps)
    fillAhead(begin(), position, steps);
  State state = emitLoop(position, [&](Int k, Value sum, Value current) {
    fillAhead(k, current, lead);
    sum = multiply(tile::WaitOp::create(builder, ring, current), sum);
    if (isAsync) {
      sum = tile::MmaWaitOp::create(builder, sum, 1);
      releasePrevious(k.differs(begin()), current);
    }
    return sum;
  });
  if (isAsync) {
    state[0] = tile::MmaWaitOp::create(builder, state[0], 0);
    releasePrevious(begin() < end(), state[1]);
  }
  return state;
}

void Pipeliner::run() {
  bool engine = schedule.copy == Copy::Tma;
  auto type = tile::RingType::get(builder.getContext(), schedule.stages,
                                  stashes[0].getBuffer().getType(),
                                  stashes[1].getBuffer().getType());
  ring = tile::RingOp::create(builder, type,
                              engine ? tile::Signal::Mbarriers
                              : schedule.copy == Copy::CpAsync
                                  ? tile::Signal::Groups
                                  : tile::Signal::Barriers);
  Value position = Int(builder, 0);

  // Every loop around the K loop carries the copy engine's position.
  SmallVector<scf::ForOp> outer;
  for (auto around = loop->getParentOfType<scf::ForOp>(); around && engine;
       around = around->getParentOfType<scf::ForOp>())
    outer.push_back(around);
  IRRewriter rewriter(builder.getContext());
  for (scf::ForOp &around : llvm::reverse(outer)) {
    around = cast<scf::ForOp>(
        *around.replaceWithAdditionalIterOperands(rewriter, position, false));
    position = around.getRegionIterArgs().back();
  }

  builder.setInsertionPoint(loop);
  State state = engine                           ? withCopyEngine(position)
                : schedule.copy == Copy::CpAsync ? withCpAsync(position)
                                                 : throughRegisters(position);
  if (!engine)
    tile::DrainOp::create(builder, ring);
  position = state[1];
  for (scf::ForOp around : outer) {
    around.getYieldedValuesMutable()->back().set(position);
    position = around.getResults().back();
  }

  std::array<Operation *, 2> buffers = {mma.getA().getDefiningOp(),
                                        mma.getB().getDefiningOp()};
  rewriter.replaceOp(loop, state[0]);
  for (Operation *buffer : buffers)
    if (buffer && buffer->use_empty())
      buffer->erase();
}

LogicalResult pipeline(tile::KernelOp kernel, const ir::Schedule &schedule) {
  if (schedule.stages < 2 || tile::findFirst<tile::RingOp>(kernel))
    return success();
  if (isVectorized(kernel))
    return wrongOrder(kernel, "hetero-pipeline", "hetero-vectorize");
  // Without hetero-promote there are no buffers to make a ring of.
  auto mma = tile::findFirst<tile::MmaOp>(kernel);
  if (!mma || tile::isTile(mma.getA().getType()))
    return success();

  auto loop = dyn_cast<scf::ForOp>(mma->getParentOp());
  auto stashes = llvm::to_vector(mma->getBlock()->getOps<tile::StashOp>());
  if (!loop || loop.getNumResults() != 1 || stashes.size() != 2 ||
      loop.getYieldedValues()[0] != mma.getResult() ||
      loop.getRegionIterArg(0) != mma.getSum() ||
      stashes[0]->getNextNode() != stashes[1] ||
      stashes[0].getBuffer() != mma.getA() ||
      stashes[1].getBuffer() != mma.getB() ||
      getConstantIntValue(loop.getStep()) != schedule.tile[2])
    return mma.emitOpError("is not in a K loop as hetero-promote leaves it");
  for (tile::StashOp stash : stashes) {
    auto load = stash.getValue().getDefiningOp<tile::LoadOp>();
    if (schedule.copy != Copy::Threads &&
        (!load || !load->hasOneUse() || load->getParentOp() != loop))
      return stash.emitOpError(
          "takes a computed tile, which needs copy = threads");
  }
  Pipeliner(tile::findFirst<tile::GridOp>(kernel), mma,
            {stashes[0], stashes[1]}, schedule)
      .run();
  return success();
}

struct PipelinePass : impl::PipelinePassBase<PipelinePass> {
  void runOnOperation() override {
    if (failed(forEachKernel(getOperation(), pipeline)))
      signalPassFailure();
    else if (tile::findFirst<tile::RingOp>(getOperation()))
      tile::advanceStage(getOperation(), tile::LoweringStage::Pipelined);
  }
};

} // namespace
} // namespace hetero::passes
