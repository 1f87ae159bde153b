// Takes apart a value of the form `accumulator + term + term ...`, however the
// additions are spread over inner loops and branches. Products, minima, maxima
// and the bitwise ops are taken apart in the same way.

#ifndef HETERO_PASSES_RAISE_SUMS_H
#define HETERO_PASSES_RAISE_SUMS_H

#include "passes/raise/Scopes.h"

namespace hetero::raise {

/// The product of `factors`, at each point of `scopes`.
struct Summand {
  ScopePath scopes;
  /// Each is widened to `type` first.
  llvm::SmallVector<mlir::Value, 2> factors;
  mlir::Type type;
  bool isNegated = false;
  /// Null for an addition. Otherwise the op that joins the term's one factor to
  /// the value `joined`.
  mlir::Operation *combiner = nullptr;
  mlir::Value joined;
};

struct Sum {
  /// Sums of the same kind may be interleaved in any order.
  std::string kind;
  std::vector<Summand> terms;
};

/// The terms by which `value` differs from `accumulator`, if none of them
/// depends on it. Their scopes start with `within`.
std::optional<Sum> matchSum(Scopes &scopes, mlir::Value value,
                            mlir::Value accumulator,
                            const ScopePath &within = {});

/// The terms that a loop adds to the initial value of its `result`.
std::optional<Sum> matchLoopSum(Scopes &scopes, mlir::OpResult result);

} // namespace hetero::raise

#endif // HETERO_PASSES_RAISE_SUMS_H
