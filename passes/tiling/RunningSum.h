// Finds sums, and the two reductions of a softmax, which can share one pass
// over a row.

#ifndef HETERO_PASSES_TILING_RUNNINGSUM_H
#define HETERO_PASSES_TILING_RUNNINGSUM_H

#include "passes/planning/RowSpace.h"

namespace hetero::passes {

/// Whether `reduce` is an unordered sum of floats.
bool isSum(ir::ReduceOp reduce);

/// If `max` is the maximum of some terms t, the reduction of the next phase
/// that is the sum of `exp(t - max)`, and needs nothing else of that phase.
/// Otherwise null.
ir::ReduceOp findSumOfPowers(const RowSpace &space, ir::ReduceOp max);

} // namespace hetero::passes

#endif // HETERO_PASSES_TILING_RUNNINGSUM_H
