// A kernel's main loop, divided into the ops that fill buffers and the rest.

#ifndef HETERO_PASSES_TILING_MAINLOOP_H
#define HETERO_PASSES_TILING_MAINLOOP_H

#include "dialects/tile/TileOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace hetero::passes {

struct MainLoop {
  /// Divides `loop`, or reports why it cannot be pipelined with this `copy`.
  static mlir::FailureOr<MainLoop> divide(mlir::scf::ForOp loop, ir::Copy copy);

  /// Whether the result of each reader only adds up over the steps, so that
  /// nothing in the loop has to wait for it.
  bool onlyAccumulates() const;

  mlir::scf::ForOp loop;
  /// One for each buffer of a pipeline stage.
  llvm::SmallVector<tile::LocalStoreOp> writes;
  /// The ops that make the written tiles, in order.
  llvm::SmallVector<mlir::Operation *> fetching;
  /// The ops that read the buffers, in order.
  llvm::SmallVector<tile::MmaOp> readers;
  /// The rest of a step: what precedes the first reader, what lies from there
  /// to the last, and what follows. An op of `fetching` is here too if one of
  /// these needs it.
  llvm::SmallVector<mlir::Operation *> head, reading, tail;
};

} // namespace hetero::passes

#endif // HETERO_PASSES_TILING_MAINLOOP_H
