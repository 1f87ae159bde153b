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
//    A ring of one stage needs a barrier before each write.
//  - cp.async refills a stage right after the barrier that follows its last
//    reader. So one barrier a step says both that this step's stage is full
//    and that the last step's is free. Its waits count commit groups, so a fill
//    past the end of K is still committed, though it reads nothing.
//  - TMA waits for each stage's release at an mbarrier, so its ring is never
//    drained and carries on from tile to tile. A wgmma that is waited for one
//    step late holds one more stage. With warp specialisation the producer runs
//    ahead by itself, so the loop is not skewed at all.
//
// A stage has every buffer that the loop writes. The loop may hold any other
// ops, and carry any values: they keep their step and their order. MainLoop.cpp
// says which ops run early, and which loops are refused.

#include "passes/tiling/Kernels.h"
#include "passes/tiling/MainLoop.h"
#include "passes/tiling/Passes.h"

#include "mlir/IR/IRMapping.h"
#include "llvm/ADT/SetVector.h"

using namespace mlir;

namespace hetero::passes {
#define GEN_PASS_DEF_PIPELINEPASS
#include "passes/tiling/Passes.h.inc"

namespace {

using ir::Copy;

tile::Signal signalOf(Copy copy) {
  if (copy == Copy::Tma)
    return tile::Signal::Mbarriers;
  return copy == Copy::CpAsync ? tile::Signal::Groups : tile::Signal::Barriers;
}

class Pipeliner {
public:
  Pipeliner(tile::GridOp grid, const MainLoop &old,
            const ir::Schedule &schedule)
      : builder(old.readers.front()->getLoc(), grid), grid(grid),
        loop(old.loop), old(old), schedule(schedule),
        isAsync(schedule.copy == Copy::Tma && schedule.mma().isAsynchronous &&
                old.onlyAccumulates()) {}

  void run();

private:
  /// What the new loop carries.
  struct State {
    SmallVector<Value> carried; ///< As the old loop did.
    Value position;             ///< In the ring, of the next stage to read.
  };
  /// What one way of filling adds to step `k`, whose stage is at `position`.
  using Hook = function_ref<void(Int k, Value position)>;
  struct Hooks {
    Hook beforeWait, afterWait, afterReading;
  };

  Int begin() { return {builder, loop.getLowerBound()}; }
  Int end() { return {builder, loop.getUpperBound()}; }
  Int stepsOn(Int k, int64_t steps) {
    return k + steps * getConstantIntValue(loop.getStep()).value_or(0);
  }
  Value advance(Value position, int64_t count);

  SmallVector<Value> fetch(Int k, Value condition);
  tile::CommitOp fill(Value position, ValueRange tiles);
  void readStage(tile::WaitOp stage, IRMapping &mapping);
  State emitLoop(Value position, const Hooks &hooks);

  State throughRegisters(Value position);
  State withCpAsync(Value position);
  State withTma(Value position);
  State withTmaAcrossTiles(Value position);

  Builder builder;
  tile::GridOp grid;
  scf::ForOp loop;
  const MainLoop &old;
  const ir::Schedule &schedule;
  bool isAsync;
  Value ring;
};

Value Pipeliner::advance(Value position, int64_t count) {
  if (count == 0)
    return position;
  return tile::AdvanceOp::create(builder, ring, position, Int(builder, count));
}

/// The tiles that step `k` writes to the buffers. Loads happen only under
/// `condition`, if there is one, and under their own.
SmallVector<Value> Pipeliner::fetch(Int k, Value condition) {
  IRMapping mapping;
  mapping.map(loop.getInductionVar(), k.get());
  for (Operation *op : old.fetching) {
    auto load = dyn_cast<tile::LoadOp>(op);
    Value both = condition;
    if (load && condition && load.getCondition())
      both = Int(builder, condition) &
             mapping.lookupOrDefault(load.getCondition());
    Operation *clone = builder.clone(*op, mapping);
    if (load && both)
      cast<tile::LoadOp>(clone).getConditionMutable().assign(both);
  }
  return llvm::map_to_vector(old.writes, [&](tile::LocalStoreOp write) {
    return mapping.lookupOrDefault(Value(write.getValue()));
  });
}

/// The axis of the cluster along which blocks want the same `buffer`: N for an
/// A, and M for a B. Nothing if the buffer serves as both.
std::optional<int64_t> findSharingAxis(Value buffer) {
  std::array<bool, 2> isOperand = {};
  for (OpOperand &use : buffer.getUses())
    if (isa<tile::MmaOp>(use.getOwner()))
      isOperand[use.getOperandNumber()] = true;
  if (isOperand[0] == isOperand[1])
    return std::nullopt;
  return isOperand[0] ? 1 : 0;
}

tile::CommitOp Pipeliner::fill(Value position, ValueRange tiles) {
  auto stage = tile::AcquireOp::create(builder, ring, position);
  SetVector<Operation *> loads;
  for (auto [tile, buffer, write] :
       llvm::zip_equal(tiles, stage.getBuffers(), old.writes)) {
    if (schedule.copy == Copy::Threads) {
      tile::LocalStoreOp::create(builder, tile, buffer);
      continue;
    }
    auto load = tile.getDefiningOp<tile::LoadOp>();
    auto copy = tile::CopyOp::create(
        builder, load.getView(), load.getOrigin(), load.getAxes(),
        load.getInBounds(), load.getCondition(), buffer, IntegerAttr());
    if (auto axis = findSharingAxis(tile::LocalStoreOp(write).getBuffer());
        axis && grid.getClusterShape()[*axis] > 1)
      copy.setMulticast(*axis);
    loads.insert(load);
  }
  for (Operation *load : loads)
    if (load->use_empty())
      load->erase();
  return tile::CommitOp::create(builder, ring, position);
}

/// Copies the ops from the first reader to the last. Asynchronous ones are left
/// running, and those of the step before are waited for.
void Pipeliner::readStage(tile::WaitOp stage, IRMapping &mapping) {
  for (auto [write, buffer] : llvm::zip_equal(old.writes, stage.getBuffers()))
    mapping.map(tile::LocalStoreOp(write).getBuffer(), buffer);
  for (Operation *op : old.reading)
    if (auto mma = dyn_cast<tile::MmaOp>(builder.clone(*op, mapping)))
      mma.setAsync(isAsync);
  if (!isAsync) {
    tile::ReleaseOp::create(builder, ring, stage.getPosition());
    return;
  }
  for (tile::MmaOp mma : old.readers) {
    Value result = mma.getResult();
    mapping.map(result, tile::MmaWaitOp::create(builder, mapping.lookup(result),
                                                old.readers.size())
                            .getResult());
  }
}

Pipeliner::State Pipeliner::emitLoop(Value position, const Hooks &hooks) {
  auto step = [&](Int k, ValueRange carried) {
    Value current = carried.back();
    IRMapping mapping;
    mapping.map(loop.getInductionVar(), k.get());
    mapping.map(loop.getRegionIterArgs(), carried.drop_back());
    auto call = [&](Hook hook) {
      if (hook)
        hook(k, current);
    };
    call(hooks.beforeWait);
    for (Operation *op : old.head)
      builder.clone(*op, mapping);
    auto stage = tile::WaitOp::create(builder, ring, current);
    call(hooks.afterWait);
    readStage(stage, mapping);
    call(hooks.afterReading);
    for (Operation *op : old.tail)
      builder.clone(*op, mapping);
    SmallVector<Value> next;
    for (Value value : loop.getYieldedValues())
      next.push_back(mapping.lookupOrDefault(value));
    next.push_back(advance(current, 1));
    return next;
  };
  SmallVector<Value> initial(loop.getInitArgs());
  initial.push_back(position);
  ResultRange last =
      emitFor(builder, begin(), end(), loop.getStep(), initial, step);
  return {SmallVector<Value>(last.drop_back()), last.back()};
}

Pipeliner::State Pipeliner::throughRegisters(Value position) {
  auto refill = [&](Value target, ValueRange tiles) {
    if (schedule.stages == 1)
      gpu::BarrierOp::create(builder);
    fill(target, tiles);
  };
  refill(position, fetch(begin(), begin() < end()));
  SmallVector<Value> tiles;
  auto fetchNext = [&](Int k, Value) {
    Int next = stepsOn(k, 1);
    tiles = fetch(next, next < end());
  };
  auto fillNext = [&](Int, Value current) {
    refill(advance(current, 1), tiles);
  };
  return emitLoop(position,
                  {.beforeWait = fetchNext, .afterReading = fillNext});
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
  tile::CommitOp commit;
  auto refill = [&](Int k, Value current) {
    commit = fillAhead(k, current, lead);
  };
  // A late commit lets hetero-vectorize mix the copies into the multiplying.
  auto commitLate = [&](Int, Value) {
    commit->moveAfter(&builder.getBlock()->back());
  };
  return emitLoop(position, {.afterWait = refill, .afterReading = commitLate});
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
  auto refill = [&](Int k, Value current) { fillAhead(k, current, lead); };
  auto releaseLate = [&](Int k, Value current) {
    if (isAsync)
      releasePrevious(k.differs(begin()), current);
  };
  State last =
      emitLoop(position, {.beforeWait = refill, .afterReading = releaseLate});
  if (!isAsync)
    return last;
  for (tile::MmaOp mma : old.readers) {
    Value &accumulator = last.carried[mma->use_begin()->getOperandNumber()];
    accumulator = tile::MmaWaitOp::create(builder, accumulator, 0);
  }
  releasePrevious(begin() < end(), last.position);
  return last;
}

/// TMA's ring is never drained, so every loop around the K loop carries the
/// position.
Pipeliner::State Pipeliner::withTmaAcrossTiles(Value position) {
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
  return last;
}

void Pipeliner::run() {
  SmallVector<Operation *> allocs;
  SmallVector<tile::BufferType> types;
  for (tile::LocalStoreOp write : old.writes) {
    allocs.push_back(write.getBuffer().getDefiningOp());
    types.push_back(write.getBuffer().getType());
  }
  ring = tile::RingOp::create(
      builder,
      tile::RingType::get(builder.getContext(), schedule.stages, types),
      signalOf(schedule.copy));
  Value start = Int(builder, 0);

  State last;
  if (schedule.copy == Copy::Tma) {
    last = withTmaAcrossTiles(start);
  } else {
    builder.setInsertionPoint(loop);
    last = schedule.copy == Copy::CpAsync ? withCpAsync(start)
                                          : throughRegisters(start);
    tile::DrainOp::create(builder, ring);
  }
  loop.replaceAllUsesWith(last.carried);
  loop.erase();
  for (Operation *alloc : allocs)
    alloc->erase();
}

LogicalResult pipeline(tile::KernelOp kernel, const ir::Schedule &schedule) {
  if (!schedule.isPipelined() || tile::findFirst<tile::RingOp>(kernel))
    return success();
  if (isVectorized(kernel))
    return wrongOrder(kernel, "hetero-pipeline", "hetero-vectorize");
  // Without hetero-promote there are no buffers to make a ring of.
  tile::MmaOp reader;
  kernel.walk([&](tile::MmaOp mma) {
    if (llvm::none_of(mma->getOperandTypes(), llvm::IsaPred<tile::BufferType>))
      return WalkResult::advance();
    reader = mma;
    return WalkResult::interrupt();
  });
  if (!reader)
    return success();

  auto loop = dyn_cast<scf::ForOp>(reader->getParentOp());
  if (!loop || loop.getOps<tile::LocalStoreOp>().empty())
    return reader.emitOpError("is not in a K loop as hetero-promote leaves it");
  FailureOr<MainLoop> divided = MainLoop::divide(loop, schedule.copy);
  if (failed(divided))
    return failure();
  Pipeliner(tile::findFirst<tile::GridOp>(kernel), *divided, schedule).run();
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
