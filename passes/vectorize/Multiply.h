// A thread's part in a `tile.mma`, for each instruction.

#ifndef HETERO_PASSES_VECTORIZE_MULTIPLY_H
#define HETERO_PASSES_VECTORIZE_MULTIPLY_H

#include "passes/vectorize/Evaluator.h"

namespace hetero::passes {

/// Each takes the accumulator's layout and fragments, and gives the new
/// fragments.
Fragments multiplyWithFma(const ThreadGroup &group, tile::MmaOp mma,
                          const ThreadLayout &layout, Fragments accumulators);
Fragments multiplyWithMmaSync(const ThreadGroup &group, tile::MmaOp mma,
                              const ThreadLayout &layout,
                              Fragments accumulators);
Fragments multiplyWithWgmma(const ThreadGroup &group, tile::MmaOp mma,
                            const ThreadLayout &layout, Fragments accumulators);

/// A vector store takes neighbouring registers, which would fix the banks of
/// the FMAs' accumulators throughout the K loop. Adding zero to the finished
/// sums is a copy that no compiler removes, and so leaves the banks to ptxas.
void detachFromStores(const ThreadGroup &group, Fragments &accumulators);

/// `ldmatrix` and `stmatrix` move four 8x8 matrices, and each lane names one of
/// their 32 lines. This gives where that line starts, if the four make up a
/// square in which matrices 1 and 3 are further along `firstAxis`.
std::array<Int, 2> matrixLineOf(Int lane, tile::BufferType buffer,
                                int64_t firstAxis);

/// `acc + x * y`, of scalars or vectors, rounded once.
mlir::Value multiplyAdd(Builder &builder, mlir::Value x, mlir::Value y,
                        mlir::Value acc);

} // namespace hetero::passes

#endif // HETERO_PASSES_VECTORIZE_MULTIPLY_H
