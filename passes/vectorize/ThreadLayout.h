// Thread layouts, which say which elements of a tile each thread holds.

#ifndef HETERO_PASSES_VECTORIZE_THREADLAYOUT_H
#define HETERO_PASSES_VECTORIZE_THREADLAYOUT_H

#include "dialects/tile/TileOps.h"
#include "passes/Int.h"

namespace hetero::passes {

/// A row and a column.
using Offset = std::array<int64_t, 2>;

/// The threads that compute one tile: the whole block, or one consumer group of
/// a warp-specialised kernel. The code being written runs in one of them.
struct ThreadGroup {
  Builder &builder;
  const ir::Schedule &schedule;
  const ir::Target &target;
  Int thread; ///< The thread's number within the group.
  /// The warp's number within the block and within the group. They are set only
  /// if the kernel uses tensor cores.
  mlir::Value blockWarp, warp;

  Int lane() const { return thread % ir::kWarpThreads; }
  /// The size of one worker's part of a tile of `shape`.
  Offset workerTile(llvm::ArrayRef<int64_t> shape) const {
    return {shape[0] / schedule.workers[0], shape[1] / schedule.workers[1]};
  }
};

/// A thread's elements are `base + offset`, where only the base differs between
/// threads. All that depends on the offsets is thus known at compile time, and
/// ends up in the instructions' immediate fields.
struct ThreadLayout {
  std::array<mlir::Value, 2> base;
  /// Elements come in blocks of this shape, which start at multiples of it.
  Offset run = {1, 1};
  llvm::SmallVector<Offset> offsets;
  /// False in threads that hold the same elements as another, and so must not
  /// write them. It is null if there are no such threads.
  mlir::Value active;
  /// Where the warp's part of the tile starts. Only tensor cores set it.
  std::array<mlir::Value, 2> warpBase;
  /// The size of one worker's part. Only an accumulator's layout sets it.
  Offset part = {};
};

/// The threads that hold parts of the same row, or of the same column. Lanes
/// whose numbers differ only by the `laneMasks` make up a *set*, and can reach
/// each other by shuffles. Different sets need shared memory.
struct Sharers {
  llvm::SmallVector<int64_t> laneMasks;
  int64_t sets = 1;
  mlir::Value set; ///< The number of this thread's.
};

/// Makes every thread hold the first `size` places along `axis`. Of the threads
/// that then hold the same elements, one stays active.
void replicate(Builder &builder, ThreadLayout &layout, int64_t axis,
               int64_t size);

/// The layout for copying a tile of `shape`. Neighbouring threads take
/// neighbouring runs of at most `width` elements along `axis`, so that their
/// accesses coalesce.
ThreadLayout layoutAlongLines(Int thread, int64_t threads,
                              llvm::ArrayRef<int64_t> shape, int64_t axis,
                              int64_t width);

/// The layout for FMAs and maps. The workers form a grid, which is repeated
/// over the tile. With `compact`, a warp covers 4x8 workers rather than part of
/// one row, and so reads fewer distinct operands from shared memory.
ThreadLayout gridLayout(const ThreadGroup &group, llvm::ArrayRef<int64_t> shape,
                        Offset run, bool compact);

/// The threads of such a layout that lie along `axis`.
Sharers gridSharers(const ThreadGroup &group, bool compact, int64_t axis);

} // namespace hetero::passes

#endif // HETERO_PASSES_VECTORIZE_THREADLAYOUT_H
