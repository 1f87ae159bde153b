#include "runtime/host/Parallel.h"

#include "runtime/host/Team.h"
#include "runtime/support/Errors.h"
#include "runtime/support/FloatModes.h"
#include "runtime/support/Stack.h"

#include <algorithm>
#include <atomic>

namespace hetero::runtime::host {
namespace {

constexpr std::size_t kKernelStackBytes = kLaunchStackBytes / 2;

struct Grid {
  HostKernel kernel;
  void *const *arguments;
  std::int64_t blocks;
  std::byte *shared;
  std::size_t sharedStride;
  std::int64_t threads;
  femode_t callersModes = currentFloatModes();
  std::atomic<std::size_t> nextThread = 0;
  alignas(64) std::atomic<std::int64_t> nextBlock = 0;
};

/// Threads take blocks as they become free, which evens out ragged edges and
/// busy cores. Taking several at once limits contention for the counter when
/// the blocks are many and tiny.
void takeBlocks(Grid &grid) {
  ScopedFloatModes modes(&grid.callersModes);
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
}

/// A thread that can get no stack leaves its blocks to the others. The caller
/// has one already.
void joinIn(void *data) {
  auto &grid = *static_cast<Grid *>(data);
  ignoringErrors(
      [&] { withStack(kKernelStackBytes, [&] { takeBlocks(grid); }); });
}

} // namespace

void runBlocks(HostKernel kernel, void *const *arguments, std::int32_t blocks,
               int threads, std::byte *shared, std::size_t sharedStride) {
  Grid grid{kernel, arguments, blocks, shared, sharedStride, threads};
  withStack(kLaunchStackBytes, [&] {
    if (blocks == 1 || threads == 1)
      takeBlocks(grid);
    else
      runInTeam(joinIn, &grid, threads);
  });
}

} // namespace hetero::runtime::host
