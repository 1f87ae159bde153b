// A thread's part in a `tile.mma`, for each instruction.

#ifndef HETERO_PASSES_VECTORIZE_MULTIPLY_H
#define HETERO_PASSES_VECTORIZE_MULTIPLY_H

#include "passes/vectorize/Evaluator.h"

namespace hetero::passes {

/// Each takes the thread's `share` of the sums and their values, and gives the
/// new values.
Pieces multiplyWithFma(const Team &team, tile::MmaOp mma, const Share &share,
                       Pieces sums);
Pieces multiplyWithMmaSync(const Team &team, tile::MmaOp mma,
                           const Share &share, Pieces sums);
Pieces multiplyWithWgmma(const Team &team, tile::MmaOp mma, const Share &share,
                         Pieces sums);

/// Of four 8x8 matrices that make up a square, the line that a lane names for
/// ldmatrix and stmatrix. Matrices 1 and 3 are further along `firstAxis`.
std::array<Int, 2> matrixLineOf(Int lane, tile::BufferType buffer,
                                int64_t firstAxis);

/// `sum + x * y`, of scalars or vectors, rounded once.
mlir::Value multiplyAdd(Builder &builder, mlir::Value x, mlir::Value y,
                        mlir::Value sum);

} // namespace hetero::passes

#endif // HETERO_PASSES_VECTORIZE_MULTIPLY_H
