// `tile.reduce` and `tile.keep` on a CPU, whose results go to buffers.

#ifndef HETERO_PASSES_VECTORIZE_CPUREDUCE_H
#define HETERO_PASSES_VECTORIZE_CPUREDUCE_H

#include "passes/vectorize/CpuTiles.h"

namespace hetero::passes {

/// Writes the first `extent` rows and columns of `tile` to a buffer that it
/// does not read.
void keepWithSimd(const CpuTiles &tiles, mlir::Value tile, mlir::Value buffer,
                  Place extent);

/// Reduces the first `extent` rows and columns, to a buffer for each result.
void reduceWithSimd(const CpuTiles &tiles, tile::ReduceOp op,
                    mlir::ValueRange buffers, Place extent);

} // namespace hetero::passes

#endif // HETERO_PASSES_VECTORIZE_CPUREDUCE_H
