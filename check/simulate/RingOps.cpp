// The ring, and all else by which threads wait for each other.
//
// A ring waits just as `hetero-map-to-gpu` will make it wait, so a wait that
// the hardware would let through too early is let through here. To catch that,
// each thread also remembers what it last did with each pipeline stage.

#include "check/simulate/Code.h"

#include "dialects/hetero/Views.h"

using namespace mlir;

namespace hetero::simulate {
namespace {

using tile::Signal;

/// One thread at one position of the ring.
class StageHandle {
public:
  StageHandle(Thread &thread, Word position, bool fillsForAll)
      : thread(thread), block(*thread.block), ring(thread.launch->code.ring),
        number(static_cast<int64_t>(position % ring.stages)),
        phase(position / ring.stages), use(thread.stages[number]),
        hasMbarriers(ring.signal == Signal::Mbarriers),
        signals(hasMbarriers && (fillsForAll || thread.id == 0)) {
    if (phase > 1)
      throw Fault("has the position {0}; with {1} stages it must be below {2}",
                  position, ring.stages, 2 * ring.stages);
  }

  void acquire(int64_t bytes);
  void commit();
  void wait();
  void release();

  void giveBuffers(const Registers &to) const {
    for (auto [buffer, offset] : llvm::zip(to, ring.offsets))
      thread[buffer] = ring.stage(number).start + offset;
  }

private:
  bool await(int64_t mbarrier, Word parity) {
    bool isComplete = thread.waitFor(block.mbarrier(mbarrier), parity);
    thread.awaitedStage = isComplete ? -1 : number;
    return isComplete;
  }

  Thread &thread;
  ThreadBlock &block;
  const Ring &ring;
  int64_t number;
  Word phase;
  StageUse &use;
  bool hasMbarriers;
  bool signals; ///< Only one thread uses the mbarriers to fill a stage.
};

bool meetBlock(Thread &thread, function_ref<void()> last = {}) {
  return thread.meet(thread.block->barriers[0], thread.launch->threads, last);
}

void finishCopies(Thread &thread, size_t pending) {
  thread.block->shared.finishWrites(thread.copies.finish(pending));
}

void StageHandle::acquire(int64_t bytes) {
  if (!hasMbarriers && use != StageUse::Free)
    throw Fault("takes stage {0} while it is still in use: {1}", number,
                use == StageUse::Released
                    ? "no tile.wait has followed its tile.release"
                    : "it has not been released");
  if (signals) {
    if (!await(Ring::empty(number), phase ^ 1))
      return;
    if (block.fills[number]++ != block.mbarrier(Ring::empty(number)).phases)
      throw Fault("takes stage {0} while it is still in use: its position is "
                  "in the wrong phase",
                  number);
    block.mbarrier(Ring::full(number)).arrive(bytes);
  }
  use = StageUse::Acquired;
}

void StageHandle::commit() {
  if (use != StageUse::Acquired)
    throw Fault("commits stage {0}, which it has not acquired", number);
  use = StageUse::Committed;
  if (signals)
    block.mbarrier(Ring::full(number)).arrive();
  if (!hasMbarriers)
    ++block.fills[number];
  if (ring.signal == Signal::Groups)
    thread.copies.commit();
}

void StageHandle::wait() {
  int64_t workerThreads = thread.launch->workerThreads, fills = 0;
  if (hasMbarriers) {
    if (!await(Ring::full(number), phase))
      return;
    fills = block.mbarrier(Ring::full(number)).phases;
  } else {
    finishCopies(thread, std::max<int64_t>(ring.stages - 2, 0));
    if (!meetBlock(thread))
      return;
    llvm::replace(thread.stages, StageUse::Released, StageUse::Free);
    fills = block.fills[number] / workerThreads;
  }
  if (fills <= block.releases[number] / workerThreads)
    throw Fault("gives stage {0} to read before it is full: {1}", number,
                hasMbarriers ? "its position is in the wrong phase"
                             : "it has not been committed");
  use = StageUse::Held;
}

void StageHandle::release() {
  if (use != StageUse::Held)
    throw Fault("releases stage {0}, which it does not hold", number);
  if (thread.warp->products.touches(ring.stage(number)))
    throw Fault("releases stage {0} while it is still in use: an asynchronous "
                "product that reads it has not been waited for",
                number);
  use = StageUse::Released;
  ++block.releases[number];
  if (hasMbarriers)
    for (ThreadBlock &peer : thread.launch->blocks)
      peer.mbarrier(Ring::empty(number)).arrive();
}

struct RingOps {
  template <typename Op, typename Step>
  void withStage(Op op, const Step &step) {
    if (!t.code.ring.stages)
      throw Fault("uses a ring that no tile.ring has made");
    t.emit([step, position = t(op.getPosition()),
            isProducer = tile::isInProducer(op)](Thread &thread) {
      StageHandle stage(thread, thread[position], isProducer);
      step(stage, thread);
    });
  }

  void translate(tile::RingOp op) {
    constexpr int64_t kMaxStages = 1024;
    tile::RingType type = op.getType();
    Ring &ring = t.code.ring;
    if (ring.stages)
      throw Fault("is a second ring in its kernel");
    if (type.getStages() > kMaxStages)
      throw Fault("has {0} stages; the simulator's limit is {1}",
                  type.getStages(), kMaxStages);
    int64_t start = t.allocateShared(0);
    Indices offsets;
    for (tile::BufferType buffer : type.getBuffers())
      offsets.push_back(t.allocateShared(buffer.getBytes()) - start);
    int64_t stageBytes = t.allocateShared(0) - start;
    t.allocateShared((type.getStages() - 1) * stageBytes);
    ring = {op.getSignal(), type.getStages(), start, stageBytes, offsets};
  }

  void translate(tile::AcquireOp op) {
    int64_t bytes = 0;
    for (Value buffer : op.getResults()) {
      VectorType tile = tile::tileTypeOf(buffer);
      bytes += tile.getNumElements() * ir::elementBytes(tile);
    }
    withStage(op,
              [bytes, to = t(op.getResults())](StageHandle &stage, Thread &) {
                stage.acquire(bytes);
                stage.giveBuffers(to);
              });
  }

  void translate(tile::WaitOp op) {
    withStage(op, [to = t(op.getResults())](StageHandle &stage, Thread &) {
      stage.wait();
      stage.giveBuffers(to);
    });
  }

  void translate(tile::CommitOp op) {
    withStage(op, [](StageHandle &stage, Thread &) { stage.commit(); });
  }
  void translate(tile::ReleaseOp op) {
    withStage(op, [](StageHandle &stage, Thread &) { stage.release(); });
  }

  void translate(tile::FullBarrierOp op) {
    t.define([position = t(op.getPosition()),
              stages = op.getRing().getType().getStages()](Thread &thread) {
      return Ring::full(static_cast<int64_t>(thread[position] % stages));
    });
  }

  void translate(tile::AdvanceOp op) {
    t.define([position = t(op.getPosition()), count = t(op.getCount()),
              stages = op.getRing().getType().getStages()](Thread &thread) {
      return (thread[position] + thread[count]) % (2 * stages);
    });
  }

  void translate(tile::DrainOp) {
    t.emit([](Thread &thread) {
      finishCopies(thread, 0);
      if (meetBlock(thread, [&] {
            llvm::fill(thread.block->fills, 0);
            llvm::fill(thread.block->releases, 0);
          }))
        llvm::fill(thread.stages, StageUse::Free);
    });
  }

  /// Consumer group g waits at named barrier 1 + g.
  void translate(tile::PingPongWaitOp op) {
    t.emit([consumerGroup = t(op.getConsumerGroup())](Thread &thread) {
      thread.meet(thread.block->barriers[1 + thread[consumerGroup]],
                  2 * thread.launch->workerThreads);
    });
  }
  void translate(tile::PingPongArriveOp op) {
    t.emit([consumerGroup = t(op.getConsumerGroup())](Thread &thread) {
      thread.block->barriers[1 + (thread[consumerGroup] ^ 1)].arrive(
          2 * thread.launch->workerThreads);
    });
  }

  void translate(gpu::BarrierOp) {
    t.emit([](Thread &thread) {
      if (meetBlock(thread))
        llvm::replace(thread.stages, StageUse::Released, StageUse::Free);
    });
  }

  void translate(NVVM::BarrierOp op) {
    if (op->getNumOperands() != 2 || op->getNumResults() != 0)
      throw Fault("is simulated only with a number and a count");
    t.emit([in = t(op->getOperands())](Thread &thread) {
      thread.meet(thread.block->barriers[thread[in[0]]],
                  static_cast<int64_t>(thread[in[1]]));
    });
  }
  void translate(NVVM::BarrierArriveOp op) {
    if (op->getNumOperands() != 2)
      throw Fault("is simulated only with a number and a count");
    t.emit([in = t(op->getOperands())](Thread &thread) {
      thread.block->barriers[thread[in[0]]].arrive(
          static_cast<int64_t>(thread[in[1]]));
    });
  }

  void translate(NVVM::SyncWarpOp) {
    t.emit([](Thread &thread) {
      thread.meet(thread.warp->barrier, std::ssize(thread.warp->lanes));
    });
  }

  void arriveInCluster() {
    t.emit([](Thread &thread) {
      KernelRun &launch = *thread.launch;
      thread.awaitedClusterRound = launch.clusterBarrier.rounds + 1;
      launch.clusterBarrier.arrive(launch.threads * launch.clusterBlocks);
    });
  }
  void translate(NVVM::ClusterArriveOp) { arriveInCluster(); }
  void translate(NVVM::ClusterArriveRelaxedOp) { arriveInCluster(); }
  void translate(NVVM::ClusterWaitOp) {
    t.emit([](Thread &thread) {
      if (thread.launch->clusterBarrier.rounds < thread.awaitedClusterRound)
        thread.retry();
    });
  }

  void translate(NVVM::CpAsyncCommitGroupOp) {
    t.emit([](Thread &thread) { thread.copies.commit(); });
  }
  void translate(NVVM::CpAsyncWaitGroupOp op) {
    t.emit([pending = op.getN()](Thread &thread) {
      finishCopies(thread, pending);
    });
  }

  template <typename Op, typename Step>
  void withMbarrier(Op op, Step step) {
    t.emit([step, address = t(op.getBarrier()),
            value = t(op.getValue())](Thread &thread) {
      step(thread, static_cast<int64_t>(thread[address]),
           static_cast<int64_t>(thread[value]));
    });
  }
  void translate(tile::MbarrierInitOp op) {
    withMbarrier(op, [](Thread &thread, int64_t address, int64_t count) {
      thread.block->mbarriers[address] = {.count = count};
    });
  }
  void translate(tile::MbarrierExpectOp op) {
    withMbarrier(op, [](Thread &thread, int64_t address, int64_t bytes) {
      thread.block->mbarrier(address).arrive(bytes);
    });
  }
  void translate(tile::MbarrierWaitOp op) {
    withMbarrier(op, [](Thread &thread, int64_t address, int64_t parity) {
      thread.waitFor(thread.block->mbarrier(address), parity);
    });
  }

  /// Yields, so that a refill which this arrival allows happens at once.
  void translate(tile::MbarrierArriveOp op) {
    t.emit([in = t(op->getOperands())](Thread &thread) {
      ThreadBlock &block =
          in.size() == 1
              ? *thread.block
              : thread.launch->blockOfRank(static_cast<int64_t>(thread[in[1]]));
      block.mbarrier(static_cast<int64_t>(thread[in[0]])).arrive();
      thread.isPaused = true;
    });
  }

  Translator &t;
};

} // namespace

bool translateRingOp(Translator &translator, Operation *op) {
  using namespace tile;
  return dispatch<
      RingOp, AcquireOp, CommitOp, WaitOp, ReleaseOp, FullBarrierOp, AdvanceOp,
      DrainOp, PingPongWaitOp, PingPongArriveOp, gpu::BarrierOp,
      NVVM::BarrierOp, NVVM::BarrierArriveOp, NVVM::SyncWarpOp,
      NVVM::ClusterArriveOp, NVVM::ClusterArriveRelaxedOp, NVVM::ClusterWaitOp,
      NVVM::CpAsyncCommitGroupOp, NVVM::CpAsyncWaitGroupOp, MbarrierInitOp,
      MbarrierExpectOp, MbarrierWaitOp, MbarrierArriveOp>(op,
                                                          RingOps{translator});
}

} // namespace hetero::simulate
