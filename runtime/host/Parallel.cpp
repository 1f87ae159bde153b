// This calls libgomp's stable ABI, and uses no pragma, so that the library
// needs the same OpenMP runtime whichever compiler built it: Clang's pragmas
// need libomp, which few machines have.

#include "runtime/host/Parallel.h"

#include "runtime/Process.h"

#include <algorithm>
#include <atomic>
#include <future>
#include <latch>
#include <thread>

extern "C" {
void GOMP_parallel(void (*body)(void *), void *data, unsigned threads,
                   unsigned flags);
int omp_get_max_threads();
}

namespace hetero::runtime::host {
namespace {

struct Grid {
  HostKernel kernel;
  void *const *arguments;
  std::int64_t blocks;
  std::byte *shared;
  std::size_t sharedStride;
  std::int64_t threads;
  /// Each thread passes this on its way in and out. libgomp orders those points
  /// too, but in a way that ThreadSanitizer cannot see.
  std::atomic<int> gate = 0;
  std::atomic<std::size_t> nextThread = 0;
  alignas(64) std::atomic<std::int64_t> nextBlock = 0;
};

/// Threads take blocks as they become free, which evens out ragged edges and
/// busy cores. Chunks keep the counter cold when the blocks are many and tiny.
void work(void *data) {
  auto &grid = *static_cast<Grid *>(data);
  grid.gate.load(std::memory_order_acquire);
  std::byte *shared = grid.shared + grid.nextThread++ * grid.sharedStride;
  std::int64_t chunk =
      std::max<std::int64_t>(grid.blocks / (64 * grid.threads), 1);
  while (true) {
    std::int64_t first =
        grid.nextBlock.fetch_add(chunk, std::memory_order_relaxed);
    if (first >= grid.blocks)
      break;
    for (std::int64_t block = first;
         block < std::min(first + chunk, grid.blocks); ++block)
      grid.kernel(grid.arguments, static_cast<std::int32_t>(block),
                  static_cast<std::int32_t>(grid.blocks), shared);
  }
  grid.gate.fetch_add(1, std::memory_order_release);
}

/// libgomp's idle threads spin for milliseconds, unless it has more threads
/// than processors (see GOMP_SPINCOUNT in its manual). When another queue,
/// device or process wants a core, each spin starves a thread that has work,
/// and a launch of 0.1 ms takes 7. One sleeping team beside ours tips that
/// count, without changing the process's environment.
class SleepingTeam {
public:
  SleepingTeam()
      : leader([dismissal = dismissed.get_future()] {
          GOMP_parallel([](void *) {}, nullptr, 2, 0);
          dismissal.wait();
        }) {}
  ~SleepingTeam() { dismissed.set_value(); }

private:
  std::promise<void> dismissed;
  std::jthread leader;
};

/// A forked child has no such thread to join.
struct DismissIfHere {
  void operator()(SleepingTeam *team) const {
    if (!birthplace.isInherited())
      delete team;
  }
  Birthplace birthplace;
};

/// libgomp ends the process if it cannot start a thread, as under a container's
/// limit on threads or memory. So this tries first.
bool canStartThreads(int count) {
  std::latch dismissal(1);
  std::vector<std::jthread> threads;
  threads.reserve(count);
  try {
    while (std::ssize(threads) < count)
      threads.emplace_back([&] { dismissal.wait(); });
  } catch (const std::exception &) { // NOLINT(bugprone-empty-catch)
  }
  dismissal.count_down();
  return std::ssize(threads) == count;
}

void runInTeam(Grid &grid) {
  // All but the calling thread of its team, and the two that sleep.
  thread_local bool hasRoom =
      canStartThreads(static_cast<int>(grid.threads) + 1);
  if (!hasRoom)
    return work(&grid);
  // Like the team itself, it lasts as long as the calling thread.
  thread_local std::unique_ptr<SleepingTeam, DismissIfHere> sleepers(
      new SleepingTeam);
  // The team keeps one size: libgomp ends the threads that a smaller one leaves
  // out, and would have to start them again.
  GOMP_parallel(work, &grid, grid.threads, 0);
}

} // namespace

int threadCount() { return std::max(omp_get_max_threads(), 1); }

void runBlocks(HostKernel kernel, void *const *arguments, std::int32_t blocks,
               int threads, std::byte *shared, std::size_t sharedStride) {
  Grid grid{kernel, arguments, blocks, shared, sharedStride, threads};
  grid.gate.store(0, std::memory_order_release);
  if (blocks == 1 || threads == 1)
    work(&grid);
  else
    runInTeam(grid);
  grid.gate.load(std::memory_order_acquire);
}

} // namespace hetero::runtime::host
