#include "runtime/host/Parallel.h"

#include "runtime/host/Interruption.h"
#include "runtime/host/Team.h"
#include "runtime/support/Errors.h"
#include "runtime/support/FloatModes.h"
#include "runtime/support/Stack.h"

#include <algorithm>
#include <atomic>
#include <optional>

namespace hetero::runtime::host {
namespace {

constexpr std::size_t kKernelStackBytes = kLaunchStackBytes / 2;
/// Waking the team and waiting for it takes about half as long as this.
constexpr std::chrono::microseconds kLeastSharedWork(30);

using Clock = std::chrono::steady_clock;

struct Grid {
  HostKernel kernel;
  void *const *arguments;
  std::int64_t blocks;
  std::byte *shared;
  std::size_t sharedStride;
  std::int64_t threads;
  femode_t callersModes = currentFloatModes();
  std::atomic<std::size_t> nextThread = 0;
  std::atomic<ThreadTime::rep> work = 0;
  alignas(64) std::atomic<std::int64_t> nextBlock = 0;
  alignas(64) Interruption interruption;
};

/// One thread's.
struct Poll : HostPoll {
  explicit Poll(Interruption &interruption)
      : HostPoll{kIterations, ask}, interruption(interruption) {}

  static bool ask(HostPoll *self) {
    auto &poll = *static_cast<Poll *>(self);
    poll.hasStopped = poll.interruption.isDue();
    poll.countdown = kIterations;
    return poll.hasStopped;
  }

  /// A block counts as one iteration too.
  bool stopsAfterBlock() {
    return hasStopped || (--countdown < 0 && ask(this));
  }

  static constexpr std::int32_t kIterations = 32;
  Interruption &interruption;
  bool hasStopped = false;
};

/// Threads take blocks as they become free, which evens out ragged edges and
/// busy cores. Taking several at once limits contention for the counter when
/// the blocks are many and tiny. A thread takes no more once its `patience` is
/// spent. Says whether any are left to run.
bool takeBlocks(Grid &grid, std::optional<ThreadTime> patience = std::nullopt) {
  ScopedFloatModes modes(&grid.callersModes);
  std::byte *shared = grid.shared + grid.nextThread++ * grid.sharedStride;
  std::int64_t chunk =
      std::max<std::int64_t>(grid.blocks / (64 * grid.threads), 1);
  Poll poll(grid.interruption);
  Clock::time_point start = Clock::now();
  while (!poll.hasStopped && (!patience || Clock::now() - start < *patience)) {
    std::int64_t block =
        grid.nextBlock.fetch_add(chunk, std::memory_order_relaxed);
    if (block >= grid.blocks)
      break;
    std::int64_t end = std::min(block + chunk, grid.blocks);
    do
      grid.kernel(grid.arguments, static_cast<std::int32_t>(block),
                  static_cast<std::int32_t>(grid.blocks), shared, &poll);
    while (!poll.stopsAfterBlock() && ++block < end);
  }
  grid.work += (Clock::now() - start).count();
  return !poll.hasStopped && grid.nextBlock < grid.blocks;
}

/// A thread that can get no stack leaves its blocks to the others. The caller
/// has one already.
void joinIn(void *data) {
  auto &grid = *static_cast<Grid *>(data);
  grid.interruption.enter();
  ignoringErrors(
      [&] { withStack(kKernelStackBytes, [&] { takeBlocks(grid); }); });
  grid.interruption.leave();
}

} // namespace

ThreadTime runBlocks(HostKernel kernel, void *const *arguments,
                     std::int32_t blocks, int threads, std::byte *shared,
                     std::size_t sharedStride, ThreadTime expected) {
  Grid grid{kernel, arguments, blocks, shared, sharedStride, threads};
  withStack(kLaunchStackBytes, [&] {
    if (blocks == 1 || threads == 1) {
      takeBlocks(grid);
    } else if (expected >= kLeastSharedWork ||
               takeBlocks(grid, 2 * kLeastSharedWork)) {
      grid.nextThread = 0;
      runInTeam(joinIn, &grid, threads);
    }
    // A launch may consist of many kernels that are too short to poll.
    grid.interruption.isDue();
  });
  grid.interruption.rethrow();
  return ThreadTime(grid.work);
}

} // namespace hetero::runtime::host
