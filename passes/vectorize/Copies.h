// A thread's part in moving a tile: into a buffer, or out to the result.

#ifndef HETERO_PASSES_VECTORIZE_COPIES_H
#define HETERO_PASSES_VECTORIZE_COPIES_H

#include "passes/vectorize/Evaluator.h"

namespace hetero::passes {

/// The layout in which the threads read the tile that they store to shared
/// memory. It follows the lines of global memory, so that the loads coalesce.
ThreadLayout layoutOfLocalStore(const ThreadGroup &group,
                                tile::LocalStoreOp localStore);
void emitLocalStore(const ThreadGroup &group, tile::LocalStoreOp localStore,
                    Evaluator &evaluator);

/// Copies with `cp.async` or TMA, as the schedule says.
void emitCopy(const ThreadGroup &group, tile::CopyOp copy);

void emitStore(const ThreadGroup &group, tile::StoreOp store,
               Evaluator &evaluator);

/// The fields of `#tile.box` that a buffer does not imply.
struct BoxShape {
  int64_t lines = 1;
  bool tf32 = false;
  bool clipped = false;
};

/// The tensor map that moves lines of one panel between a window and a buffer.
mlir::Value makeTensorMap(Builder &builder, const tile::Window &window,
                          tile::BufferType buffer, const BoxShape &box);
/// The coordinates of the box that starts at `corner` of the window.
llvm::SmallVector<mlir::Value> boxOrigin(Builder &builder,
                                         const tile::Window &window,
                                         std::array<Int, 2> corner);

/// Among the consumers of a specialised kernel, makes those that write the
/// buffer of `localStore` meet those that read it.
void synchronizeWriters(const ThreadGroup &group,
                        tile::LocalStoreOp localStore);

} // namespace hetero::passes

#endif // HETERO_PASSES_VECTORIZE_COPIES_H
