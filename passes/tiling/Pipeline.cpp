// Software-pipelines the K loop. After hetero-promote, memory and arithmetic
// alternate:
//
//   for k { load A, B; write both buffers; barrier; mma; barrier }
//
// This pass replaces the buffers by a ring of pipeline stages, and overlaps the
// two. With three stages, and Fn and Mn for filling and multiplying step n:
//
//   F0 F1 | F2 M0 | F3 M1 | F4 M2 | ...
//
// How far the fills may run ahead depends on what fills:
//
//  - Plain loads keep the next K step in registers during the mma, and write it
//    to shared memory afterwards. Writing first would stall on the load.
//  - cp.async refills a stage right after the barrier that follows its last
//    reader. So one barrier a step says both that this step's stage is full
//    and that the last step's is free. Its waits count commit groups, so a fill
//    past the end of K is still committed, though it reads nothing.
//  - TMA waits for each stage's release at an mbarrier, so its ring is never
//    drained and carries on from tile to tile. A wgmma that is waited for one
//    step late holds one more stage. With warp specialisation the producer runs
//    ahead by itself, so the loop is not skewed at all.
//
// The loop is written anew, and its loads run early and several times over. So
// a loop is refused unless
//
//  1. it steps by the tile's K, and carries only the mma's accumulator;
//  2. it ends as above: the two writes, and then only the mma and barriers;
//  3. the ops before that are loads or free of side effects, and do not use the
//     accumulator;
//  4. nothing else uses the two buffers; and
//  5. for cp.async and TMA, the tiles come straight from their loads. TMA also
//     needs loads without a condition, and only loops around the K loop.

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

/// A loop that meets the rules.
struct KLoop {
  scf::ForOp loop;
  std::array<tile::LocalStoreOp, 2> writes; ///< Of A's buffer, and of B's.
  tile::MmaOp mma;
};

//===----------------------------------------------------------------------===//
// The rules
//===----------------------------------------------------------------------===//

/// Rule 1, and the ops that rule 2 asks for.
std::optional<KLoop> matchKLoop(tile::MmaOp mma, const ir::Schedule &schedule) {
  auto loop = dyn_cast<scf::ForOp>(mma->getParentOp());
  if (!loop || getConstantIntValue(loop.getStep()) != schedule.tile[2] ||
      loop.getNumResults() != 1 || loop.getRegionIterArg(0) != mma.getAcc() ||
      loop.getYieldedValues()[0] != mma.getResult())
    return std::nullopt;
  auto writes = llvm::to_vector(loop.getOps<tile::LocalStoreOp>());
  if (writes.size() != 2 || writes[0].getBuffer() != mma.getA() ||
      writes[1].getBuffer() != mma.getB() || !writes[1]->isBeforeInBlock(mma))
    return std::nullopt;
  return KLoop{loop, {writes[0], writes[1]}, mma};
}

/// Rules 2 to 4.
LogicalResult checkEveryOpIsKept(KLoop found) {
  auto [loop, writes, mma] = found;
  for (Operation &op : loop.getBody()->without_terminator()) {
    if (op.isBeforeInBlock(writes[0])) {
      if (!isa<tile::LoadOp>(op) && !isMemoryEffectFree(&op))
        return op.emitOpError("has side effects, which hetero-pipeline would "
                              "repeat with the loads of the K loop");
    } else if (&op != mma && !isa<tile::LocalStoreOp, gpu::BarrierOp>(op)) {
      return op.emitOpError("has no place in a pipelined K loop, where only "
                            "the mma and barriers may follow the loads");
    }
  }
  for (Operation *user : mma.getAcc().getUsers())
    if (user != mma)
      return user->emitOpError(
          "uses the accumulator in the K loop, but "
          "hetero-pipeline would move it to an earlier step");
  for (tile::LocalStoreOp write : writes)
    for (Operation *user : write.getBuffer().getUsers())
      if (user != write && user != mma)
        return user->emitOpError(
            "uses a buffer that hetero-pipeline would replace by a ring");
  return success();
}

/// Rule 5.
LogicalResult checkCopies(KLoop found, Copy copy) {
  if (copy == Copy::Threads)
    return success();
  for (tile::LocalStoreOp write : found.writes) {
    auto load = write.getValue().getDefiningOp<tile::LoadOp>();
    if (!load || !load->hasOneUse() || load->getParentOp() != found.loop)
      return write.emitOpError(
          "takes a computed tile, which needs copy = threads");
    if (copy == Copy::Tma && load.getCondition())
      return load.emitOpError("has a condition, which copy = tma cannot keep");
  }
  for (Operation *around = found.loop->getParentOp();
       copy == Copy::Tma && !isa<tile::KernelOp>(around);
       around = around->getParentOp())
    if (!isa<scf::ForOp>(around))
      return around->emitOpError(
          "holds the K loop, but cannot carry the position of TMA's ring");
  return success();
}

//===----------------------------------------------------------------------===//
// The new loop
//===----------------------------------------------------------------------===//

tile::Signal signalOf(Copy copy) {
  if (copy == Copy::Tma)
    return tile::Signal::Mbarriers;
  return copy == Copy::CpAsync ? tile::Signal::Groups : tile::Signal::Barriers;
}

class Pipeliner {
public:
  Pipeliner(tile::GridOp grid, KLoop found, const ir::Schedule &schedule)
      : builder(found.mma.getLoc(), grid), grid(grid), loop(found.loop),
        writes(found.writes), mma(found.mma), schedule(schedule),
        isAsync(schedule.copy == Copy::Tma && !mma.getPromoteAcc() &&
                schedule.mma().isAsynchronous) {}

  void run();

private:
  /// What the new loop carries.
  struct State {
    Value accumulator;
    Value position; ///< In the ring, of the next stage to read.
  };
  /// Builds the body for step `k`, and gives the next accumulator.
  using Step = function_ref<Value(Int k, State state)>;

  Int begin() { return {builder, loop.getLowerBound()}; }
  Int end() { return {builder, loop.getUpperBound()}; }
  Int stepsOn(Int k, int64_t steps) { return k + steps * schedule.tile[2]; }
  Value advance(Value position, int64_t count);

  std::array<Value, 2> fetch(Int k, Value condition);
  tile::CommitOp fill(Value position, std::array<Value, 2> tiles);
  Value multiply(tile::WaitOp stage, Value accumulator);
  State emitLoop(Value position, Step step);

  State throughRegisters(Value position);
  State withCpAsync(Value position);
  State withTma(Value position);
  Value withTmaAcrossTiles(Value position);

  Builder builder;
  tile::GridOp grid;
  scf::ForOp loop;
  std::array<tile::LocalStoreOp, 2> writes;
  tile::MmaOp mma;
  const ir::Schedule &schedule;
  bool isAsync;
  Value ring;
};

Value Pipeliner::advance(Value position, int64_t count) {
  if (count == 0)
    return position;
  return tile::AdvanceOp::create(builder, ring, position, Int(builder, count));
}

/// The two operands of step `k`: a copy of all that leads up to the writes.
/// Loads happen only under `condition`, if there is one, and under their own.
std::array<Value, 2> Pipeliner::fetch(Int k, Value condition) {
  IRMapping mapping;
  mapping.map(loop.getInductionVar(), k.get());
  for (Operation &op :
       llvm::make_range(loop.getBody()->begin(), writes[0]->getIterator())) {
    auto load = dyn_cast<tile::LoadOp>(op);
    Value both = condition;
    if (load && condition && load.getCondition())
      both = Int(builder, condition) &
             mapping.lookupOrDefault(load.getCondition());
    Operation *clone = builder.clone(op, mapping);
    if (load && both)
      cast<tile::LoadOp>(clone).getConditionMutable().assign(both);
  }
  return {mapping.lookupOrDefault(writes[0].getValue()),
          mapping.lookupOrDefault(writes[1].getValue())};
}

tile::CommitOp Pipeliner::fill(Value position, std::array<Value, 2> tiles) {
  auto stage = tile::AcquireOp::create(builder, ring, position);
  for (int64_t side : {0, 1}) {
    Value buffer = stage->getResult(side);
    if (schedule.copy == Copy::Threads) {
      tile::LocalStoreOp::create(builder, tiles[side], buffer);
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

Value Pipeliner::multiply(tile::WaitOp stage, Value accumulator) {
  auto next = cast<tile::MmaOp>(builder.clone(*mma));
  next->setOperands({stage.getResult(0), stage.getResult(1), accumulator});
  next.setAsync(isAsync);
  if (!isAsync)
    tile::ReleaseOp::create(builder, ring, stage.getPosition());
  return next;
}

Pipeliner::State Pipeliner::emitLoop(Value position, Step step) {
  auto body = [&](Int k, ValueRange carried) -> SmallVector<Value> {
    Value accumulator = step(k, {carried[0], carried[1]});
    return {accumulator, advance(carried[1], 1)};
  };
  ResultRange last = emitFor(builder, begin(), end(), loop.getStep(),
                             {loop.getInitArgs()[0], position}, body);
  return {last[0], last[1]};
}

Pipeliner::State Pipeliner::throughRegisters(Value position) {
  fill(position, fetch(begin(), begin() < end()));
  return emitLoop(position, [&](Int k, State state) {
    Int next = stepsOn(k, 1);
    std::array<Value, 2> tiles = fetch(next, next < end());
    auto stage = tile::WaitOp::create(builder, ring, state.position);
    Value accumulator = multiply(stage, state.accumulator);
    fill(advance(state.position, 1), tiles);
    return accumulator;
  });
}

Pipeliner::State Pipeliner::withCpAsync(Value position) {
  int64_t lead = schedule.stages - 1;
  auto fillAhead = [&](Int k, Value current, int64_t steps) {
    Int ahead = stepsOn(k, steps);
    Value target = advance(current, steps);
    return fill(target, fetch(ahead, ahead < end()));
  };
  for (int64_t steps = 0; steps < lead; ++steps)
    fillAhead(begin(), position, steps);
  return emitLoop(position, [&](Int k, State state) {
    auto stage = tile::WaitOp::create(builder, ring, state.position);
    tile::CommitOp commit = fillAhead(k, state.position, lead);
    Value accumulator = multiply(stage, state.accumulator);
    // A late commit lets hetero-vectorize mix the copies into the multiplying.
    commit->moveAfter(&builder.getBlock()->back());
    return accumulator;
  });
}

Pipeliner::State Pipeliner::withTma(Value position) {
  int64_t stagesInUse = isAsync ? 2 : 1;
  int64_t lead = schedule.specialize ? 0 : schedule.stages - stagesInUse;
  auto fillAhead = [&](Int k, Value current, int64_t steps) {
    Int ahead = stepsOn(k, steps);
    emitIf(builder, lead ? (ahead < end()).get() : Value(), [&] {
      Value target = advance(current, steps);
      fill(target, fetch(ahead, {}));
    });
  };
  // Positions count modulo twice the stages, so this is one stage back.
  auto releasePrevious = [&](Value condition, Value current) {
    emitIf(builder, condition, [&] {
      tile::ReleaseOp::create(builder, ring,
                              advance(current, 2 * schedule.stages - 1));
    });
  };
  for (int64_t steps = 0; steps < lead; ++steps)
    fillAhead(begin(), position, steps);
  State last = emitLoop(position, [&](Int k, State state) {
    fillAhead(k, state.position, lead);
    auto stage = tile::WaitOp::create(builder, ring, state.position);
    Value accumulator = multiply(stage, state.accumulator);
    if (isAsync) {
      accumulator = tile::MmaWaitOp::create(builder, accumulator, 1);
      releasePrevious(k.differs(begin()), state.position);
    }
    return accumulator;
  });
  if (isAsync) {
    last.accumulator = tile::MmaWaitOp::create(builder, last.accumulator, 0);
    releasePrevious(begin() < end(), last.position);
  }
  return last;
}

/// TMA's ring is never drained, so every loop around the K loop carries the
/// position. Gives the final accumulator.
Value Pipeliner::withTmaAcrossTiles(Value position) {
  SmallVector<scf::ForOp> outerLoops;
  for (auto around = loop->getParentOfType<scf::ForOp>(); around;
       around = around->getParentOfType<scf::ForOp>())
    outerLoops.push_back(around);
  IRRewriter rewriter(builder.getContext());
  for (scf::ForOp &around : llvm::reverse(outerLoops)) {
    around = cast<scf::ForOp>(
        *around.replaceWithAdditionalIterOperands(rewriter, position, false));
    position = around.getRegionIterArgs().back();
  }

  builder.setInsertionPoint(loop);
  State last = withTma(position);
  position = last.position;
  for (scf::ForOp around : outerLoops) {
    around.getYieldedValuesMutable()->back().set(position);
    position = around.getResults().back();
  }
  return last.accumulator;
}

void Pipeliner::run() {
  auto type = tile::RingType::get(
      builder.getContext(), schedule.stages,
      {writes[0].getBuffer().getType(), writes[1].getBuffer().getType()});
  ring = tile::RingOp::create(builder, type, signalOf(schedule.copy));
  Value start = Int(builder, 0);

  Value accumulator;
  if (schedule.copy == Copy::Tma) {
    accumulator = withTmaAcrossTiles(start);
  } else {
    builder.setInsertionPoint(loop);
    State last = schedule.copy == Copy::CpAsync ? withCpAsync(start)
                                                : throughRegisters(start);
    accumulator = last.accumulator;
    tile::DrainOp::create(builder, ring);
  }

  std::array<Value, 2> buffers = {mma.getA(), mma.getB()};
  loop.getResult(0).replaceAllUsesWith(accumulator);
  loop.erase();
  for (Value buffer : buffers)
    if (auto alloc = buffer.getDefiningOp<tile::AllocOp>())
      alloc.erase();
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

  std::optional<KLoop> found = matchKLoop(mma, schedule);
  if (!found)
    return mma.emitOpError("is not in a K loop as hetero-promote leaves it");
  if (failed(checkEveryOpIsKept(*found)) ||
      failed(checkCopies(*found, schedule.copy)))
    return failure();
  Pipeliner(tile::findFirst<tile::GridOp>(kernel), *found, schedule).run();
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
