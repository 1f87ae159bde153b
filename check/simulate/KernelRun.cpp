// The scheduler: the threads of a cluster run one at a time until all have
// ended, or none can go on. Each block gets as far ahead of the others as it
// can.

#include "check/simulate/Code.h"

#include "llvm/ADT/MapVector.h"

using namespace mlir;

namespace hetero::simulate {
namespace {

constexpr int64_t kMaxThreads = 1024, kMaxClusterBlocks = 16;
constexpr int64_t kMaxSharedBytes = int64_t{1} << 26;
constexpr size_t kMaxWords = size_t{1} << 28;

std::string nameOf(const Thread &thread) {
  const KernelRun &launch = *thread.launch;
  std::string block = "block " + std::to_string(thread.block->number);
  if (launch.warpThreads > 1)
    return llvm::formatv("{0}, thread {1}", block, thread.id);
  if (launch.threads == 1)
    return block;
  if (thread.id + 1 == launch.threads)
    return block + ", producer";
  return llvm::formatv("{0}, consumer group {1}", block, thread.id);
}

bool hasEnded(const Thread &thread) {
  return thread.next == thread.launch->code.instructions.size();
}

/// Says whether the thread got anywhere.
bool takeTurn(Thread &thread) {
  const Code &code = thread.launch->code;
  size_t start = thread.next, steps = 0;
  thread.isPaused = false;
  try {
    for (; !thread.isPaused && !hasEnded(thread); ++steps)
      code.instructions[thread.next++].run(thread);
    if (hasEnded(thread) && thread.stores.isBusy())
      throw Fault("ends a thread whose tile.tma_store still reads shared "
                  "memory");
  } catch (const Fault &fault) {
    Operation *op = code.instructions[thread.next - 1].op;
    bool isOnHost = isa<func::FuncOp>(code.root);
    fail(op, fault.what() + (isOnHost ? "" : " (" + nameOf(thread) + ")"));
  }
  if (steps > 0 && hasEnded(thread))
    --thread.block->running;
  return steps > 1 || thread.next != start;
}

bool takeTurns(MutableArrayRef<Thread> threads) {
  bool hasMoved = false;
  for (Thread &thread : threads)
    hasMoved |= takeTurn(thread);
  return hasMoved;
}

/// Names each op at which a thread is stuck, those of the ring first.
[[noreturn]] void failDeadlock(const Code &code, ArrayRef<Thread> threads) {
  llvm::MapVector<Operation *, const Thread *> stuck;
  for (bool forStage : {true, false})
    for (const Thread &thread : threads)
      if (!hasEnded(thread) && forStage == (thread.awaitedStage >= 0))
        stuck.try_emplace(code.instructions[thread.next].op, &thread);
  std::string message;
  for (auto [op, thread] : stuck) {
    std::string stage =
        thread->awaitedStage < 0
            ? ""
            : " on stage " + std::to_string(thread->awaitedStage);
    message +=
        (message.empty() ? "" : "\n") +
        describe(op, "waits for ever" + stage + " (" + nameOf(*thread) + ")");
  }
  throw Error(Error::Code::InvalidProgram, message);
}

void reset(ThreadBlock &block, const KernelRun &launch) {
  const Ring &ring = launch.code.ring;
  block.running = launch.threads;
  block.shared.reset(launch.sharedBytes);
  block.warps.assign(llvm::divideCeil(launch.threads, launch.warpThreads), {});
  block.barriers.clear();
  block.mbarriers.clear();
  block.fills.assign(ring.stages, 0);
  block.releases.assign(ring.stages, 0);
  for (int64_t stage = 0; stage < ring.stages; ++stage) {
    // One arrival from the acquire, and one from the commit.
    block.mbarriers[Ring::full(stage)].count = 2;
    block.mbarriers[Ring::empty(stage)].count =
        launch.workerThreads * launch.clusterBlocks;
  }
}

void checkLimit(const Code &code, StringRef what, int64_t value, int64_t least,
                int64_t most) {
  if (value < least || value > most)
    fail(code.root, llvm::formatv("has {0} {1}; the simulator takes {2} to {3}",
                                  value, what, least, most));
}

} // namespace

ThreadBlock &KernelRun::blockOfRank(int64_t rank) {
  if (rank < 0 || rank >= clusterBlocks)
    throw Fault("names block {0} of a cluster of {1}", rank, clusterBlocks);
  if (blocks[rank].running == 0)
    throw Fault("reaches into block {0}, which has ended", blocks[rank].number);
  return blocks[rank];
}

void KernelRun::run(ArrayRef<Word> arguments) {
  checkLimit(code, "threads to a block", threads, 1, kMaxThreads);
  checkLimit(code, "blocks to a cluster", clusterBlocks, 1, kMaxClusterBlocks);
  checkLimit(code, "bytes of shared memory", sharedBytes, 0, kMaxSharedBytes);
  std::vector<Thread> all(clusterBlocks * threads);
  checkLimit(code, "values to a thread", static_cast<int64_t>(code.registers),
             0, static_cast<int64_t>(kMaxWords / all.size()));
  std::vector<Word> registers(all.size() * code.registers);
  blocks.resize(clusterBlocks);

  for (int64_t cluster = 0; cluster < clusters; ++cluster) {
    clusterBarrier = {};
    for (int64_t index = 0; index < std::ssize(all); ++index) {
      int64_t rank = index / threads, id = index % threads;
      ThreadBlock &block = blocks[rank];
      if (id == 0)
        reset(block, *this);
      block.number = cluster * clusterBlocks + rank;
      Thread &thread = all[index];
      thread = {registers.data() + index * code.registers, this, &block,
                &block.warps[id / warpThreads], id};
      thread.stages.resize(code.ring.stages);
      thread.warp->lanes.push_back(&thread);
      llvm::copy(arguments, thread.registers);
    }
    while (!llvm::all_of(all, hasEnded)) {
      bool hasMoved = false;
      for (int64_t rank = 0; rank < clusterBlocks; ++rank)
        while (takeTurns(MutableArrayRef(all).slice(rank * threads, threads)))
          hasMoved = true;
      if (!hasMoved)
        failDeadlock(code, all);
    }
  }
}

} // namespace hetero::simulate
