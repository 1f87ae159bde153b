// Which elements of a tile belong to a thread.

#ifndef HETERO_PASSES_VECTORIZE_SHARE_H
#define HETERO_PASSES_VECTORIZE_SHARE_H

#include "dialects/tile/TileOps.h"
#include "passes/Int.h"

namespace hetero::passes {

/// A row and a column.
using Offset = std::array<int64_t, 2>;

/// The threads that work on one tile, and the one whose code is being written.
struct Team {
  Builder &builder;
  const ir::Schedule &schedule;
  const ir::Target &target;
  Int thread; ///< Within the team.
  /// Within the block and within the team. Set only for tensor cores.
  mlir::Value blockWarp, warp;

  Int lane() const { return thread % ir::kWarpThreads; }
  /// The size of one worker's part of the result's tile.
  Offset workerTile() const {
    return {schedule.tile[0] / schedule.workers[0],
            schedule.tile[1] / schedule.workers[1]};
  }
};

/// A thread's elements are `base + offset`, where only the base differs between
/// threads. All that depends on the offsets is thus known at compile time, and
/// ends up in the instructions' immediate fields.
struct Share {
  std::array<mlir::Value, 2> base;
  /// Elements come in blocks of this shape, which start at multiples of it.
  Offset run = {1, 1};
  llvm::SmallVector<Offset> offsets;
  /// False for threads that only repeat another's share. Null if there are
  /// none.
  mlir::Value active;
  /// For tensor cores: where the warp's part starts.
  std::array<mlir::Value, 2> warpBase;
};

/// For moving a tile of `shape`: neighbours among `threads` take neighbouring
/// runs of at most `width` elements along `axis`.
Share shareLines(Int thread, int64_t threads, llvm::ArrayRef<int64_t> shape,
                 int64_t axis, int64_t width);

/// For FMAs and maps: the workers form a grid that is repeated over the tile.
/// With `compact`, a warp covers 4x8 of it, not one row.
Share shareGrid(const Team &team, Offset run, bool compact);

/// For tensor cores: the sums as mma.sync and wgmma lay them out.
Share shareTensorCoreSums(const Team &team);

} // namespace hetero::passes

#endif // HETERO_PASSES_VECTORIZE_SHARE_H
