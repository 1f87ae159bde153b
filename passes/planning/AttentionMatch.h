// An attention that has been found in a function, and the op that replaces it.

#ifndef HETERO_PASSES_PLANNING_ATTENTIONMATCH_H
#define HETERO_PASSES_PLANNING_ATTENTIONMATCH_H

#include "passes/planning/MatchSoftmax.h"

namespace hetero::passes {

/// No factor of a placement here has been split further.
struct AttentionMatch {
  /// The products that give the scores and the result.
  ir::GemmOp first, second;
  int64_t key = 0, depth = 0, width = 0;
  /// The factors that together count the queries. There may be none.
  FactorList rows;
  /// Q, K and V, as far back as they are only copies.
  std::array<PlacedValue, 3> operands;
  SoftmaxMatch softmax;
  mlir::Type weights;
  /// The last tensor that is only a copy of what `second` sums.
  PlacedValue result;
  /// Whether a map must run the epilogue of `second`, or transpose its result.
  bool needsMap = false;
};

/// Builds the op before `match.second`, and gives it and the tensor that can
/// replace `match.result`. Both are null if the op would break a limit, and
/// then what was built is unused.
std::pair<ir::AttentionOp, mlir::Value>
buildAttention(const AttentionMatch &match, const ElementCode &code,
               IndexFactors &factors);

} // namespace hetero::passes

#endif // HETERO_PASSES_PLANNING_ATTENTIONMATCH_H
