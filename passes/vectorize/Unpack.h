// `tile.unpack` for one thread, on a GPU and on a CPU.

#ifndef HETERO_PASSES_VECTORIZE_UNPACK_H
#define HETERO_PASSES_VECTORIZE_UNPACK_H

#include "passes/vectorize/CpuTiles.h"
#include "passes/vectorize/Evaluator.h"

namespace hetero::passes {

/// Lets `held` have the results of all unpacks that lead to `tile`, in the
/// `layout` of an operand of tensor cores. The maps that follow them are held
/// too, where they can be computed two elements at a time.
void holdUnpacked(const ThreadGroup &group, mlir::Value tile,
                  const ThreadLayout &layout, HeldTiles &held);

/// A run along the stretched axis must start at a multiple of its length.
mlir::Value evaluateUnpack(const CpuTiles &tiles, tile::UnpackOp unpack,
                           const Run &run);

/// The same run of `map`, from a table of its value for each code. Null unless
/// the codes have four bits, the run lies within one group, and the processor
/// looks up a whole vector at once.
mlir::Value lookUpWeights(const CpuTiles &tiles, tile::MapOp map,
                          const Run &run);

} // namespace hetero::passes

#endif // HETERO_PASSES_VECTORIZE_UNPACK_H
