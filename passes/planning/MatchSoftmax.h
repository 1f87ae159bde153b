// Recognises a softmax along the keys, in the code of one of its elements.

#ifndef HETERO_PASSES_PLANNING_MATCHSOFTMAX_H
#define HETERO_PASSES_PLANNING_MATCHSOFTMAX_H

#include "passes/planning/ElementCode.h"

namespace hetero::passes {

struct SoftmaxMatch {
  /// In the code: a score, and its power, of which a row has the sum.
  mlir::Value score, power;
  bool zeroIfMasked = false; ///< A row of minus infinity gives zeros.
};

/// `weight` is a value of `code`, in which `key` is the factor along a row.
std::optional<SoftmaxMatch> matchSoftmax(mlir::Value weight, ElementCode &code,
                                         const IndexFactors &factors,
                                         int64_t key);

bool isMinusInfinity(mlir::Value value);
/// The value behind any casts from float to float.
mlir::Value stripFloatCasts(mlir::Value value);

} // namespace hetero::passes

#endif // HETERO_PASSES_PLANNING_MATCHSOFTMAX_H
