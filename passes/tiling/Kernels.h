// What the passes over `tile.kernel` have in common.

#ifndef HETERO_PASSES_TILING_KERNELS_H
#define HETERO_PASSES_TILING_KERNELS_H

#include "dialects/hetero/MatrixInstruction.h"
#include "dialects/tile/Stage.h"
#include "dialects/tile/TileOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "passes/Int.h"

namespace hetero::passes {

/// Runs `transform` on each kernel of a function, or of a module's functions.
/// Reports GEMMs and maps that are not tiled.
mlir::LogicalResult
forEachKernel(mlir::Operation *root,
              llvm::function_ref<mlir::LogicalResult(tile::KernelOp,
                                                     const ir::Schedule &)>
                  transform);

/// Reports that passes were run in an order that cannot work.
mlir::LogicalResult wrongOrder(mlir::Operation *op, llvm::StringRef first,
                               llvm::StringRef second);

/// The loop over the block's tiles, or null.
mlir::scf::ForOp findTileLoop(tile::GridOp grid);

/// The quotient and remainder of two counts, for use in addresses.
std::array<Int, 2> divide(Builder &builder, Int count, Int divisor,
                          const ir::Schedule &schedule);

/// The origin of tile `number`, with the last axis varying fastest.
llvm::SmallVector<mlir::Value> rowMajorOrigin(Builder &builder, Int number,
                                              mlir::ValueRange sizes,
                                              llvm::ArrayRef<int64_t> shape,
                                              const ir::Schedule &schedule);

/// A block's place along M and N of its cluster. M varies fastest.
std::array<Int, 2> placeInCluster(Builder &builder, tile::GridOp grid);

Int threadId(Builder &builder);
Int blockId(Builder &builder);

/// Orders a thread's own accesses to shared memory before those of wgmma and
/// TMA that follow.
void fenceAsyncProxy(Builder &builder);

/// The condition that holds for the one thread that issues TMA loads. It is
/// null, meaning "always", if only the producer runs `op`.
mlir::Value isCopyThread(Builder &builder, mlir::Operation *op);

} // namespace hetero::passes

#endif // HETERO_PASSES_TILING_KERNELS_H
