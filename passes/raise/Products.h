// Adds one term of a sum to a whole accumulator.

#ifndef HETERO_PASSES_RAISE_PRODUCTS_H
#define HETERO_PASSES_RAISE_PRODUCTS_H

#include "passes/raise/Body.h"
#include "passes/raise/Sums.h"

namespace hetero::raise {

struct SummandFactor {
  Field field;
  /// How an integer is widened to the term's type.
  bool isUnsigned = false;
};

/// Joins `term` to `start` at each point of `summed` where all `masks` are
/// true. `factors` are the term's. It is a contraction wherever it can be.
Field accumulate(Output &output, const Field &start, const Summand &term,
                 llvm::ArrayRef<SummandFactor> factors,
                 llvm::ArrayRef<Field> masks, llvm::ArrayRef<Var> summed);

} // namespace hetero::raise

#endif // HETERO_PASSES_RAISE_PRODUCTS_H
