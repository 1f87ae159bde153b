// A thread's part in a `tile.reduce`.

#ifndef HETERO_PASSES_VECTORIZE_REDUCE_H
#define HETERO_PASSES_VECTORIZE_REDUCE_H

#include "passes/vectorize/Evaluator.h"

namespace hetero::passes {

/// `inputs` evaluates in the layout of the op's inputs, whose lines `sharers`
/// hold, and `inits` in that of its results. Gives each result's elements.
llvm::SmallVector<Fragments> emitReduce(const ThreadGroup &group,
                                        tile::ReduceOp reduce,
                                        const Sharers &sharers,
                                        Evaluator &inputs, Evaluator &inits);

} // namespace hetero::passes

#endif // HETERO_PASSES_VECTORIZE_REDUCE_H
