// An attention that has been found in a function, and the op that replaces it.

#ifndef HETERO_PASSES_PLANNING_ATTENTIONMATCH_H
#define HETERO_PASSES_PLANNING_ATTENTIONMATCH_H

#include "dialects/hetero/Signature.h"
#include "passes/planning/MatchSoftmax.h"

namespace hetero::passes {

/// No factor of a placement here has been split further.
struct AttentionMatch {
  explicit AttentionMatch(ir::GemmOp second)
      : second(second), factors(second->getParentOfType<mlir::func::FuncOp>()) {
  }

  /// A width of 1 may be missing from a placement.
  bool endsInWidth(const AxisFactors &placement) const {
    FactorList all = factors.join(placement);
    return !all.empty() && all.back() == width;
  }

  /// The products that give the scores and the result.
  ir::GemmOp first, second;
  IndexFactors factors;
  /// The factors along the keys, and along the head sizes of K and of V.
  int64_t key = 0, depth = 0, width = 0;
  /// The factors that together count the queries. There may be none.
  FactorList rows;
  /// Q, K and V, as far back as they are only copies.
  std::array<PlacedValue, 3> operands;
  /// The code of one weight, and the softmax in it.
  std::unique_ptr<ElementCode> code;
  SoftmaxMatch softmax;
  mlir::Type weights;
  /// The op whose code has the weighted mean of the values, and that mean. It
  /// is `second` and its accumulator, unless the program divides by the sum of
  /// the weights only later. Without an epilogue, the mean is null.
  mlir::Operation *last = nullptr;
  mlir::Value mean;
  /// The result of `last`, or the last tensor that is only a copy of the means.
  PlacedValue result;
  /// Whether a map must run the code after `mean`, or transpose the result.
  bool needsMap = false;
};

/// Tries A (`side` 0) or B of `second` as the weights. The head sizes of a
/// match are not over the limit, but may be unknown.
std::unique_ptr<AttentionMatch> matchAttention(ir::GemmOp second, int64_t side);

/// Whether a result may be written over `tensor` by the time that `last` has
/// run.
bool isOverwritten(mlir::Value tensor, mlir::Operation *last);

/// Builds the op before `match.last`, and gives it and the tensor that can
/// replace `match.result`. Both are null if the op would break a limit, and
/// then what was built is unused.
std::pair<ir::AttentionOp, mlir::Value> buildAttention(AttentionMatch &match);

} // namespace hetero::passes

#endif // HETERO_PASSES_PLANNING_ATTENTIONMATCH_H
