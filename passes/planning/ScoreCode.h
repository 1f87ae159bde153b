// What attention's kernel can tell from the code of its scores: which keys a
// tile of queries sees at all, and whether the scores only have a scale.
//
//   score = key <= query ? product * scale : -inf
//
// is taken apart into the *plain score* `product * scale`, and a *condition*
// under which the key is visible. This one is a *bound*: it is linear in the
// key and the query, so it holds for a whole tile if it does at the corners.

#ifndef HETERO_PASSES_PLANNING_SCORECODE_H
#define HETERO_PASSES_PLANNING_SCORECODE_H

#include "dialects/hetero/HeteroOps.h"

namespace hetero::passes {

/// `key * index of the key + query * index of the query + constant + terms`
struct LinearIndex {
  /// No arithmetic of the program wraps while the lengths and all terms are
  /// below this in magnitude.
  static constexpr int64_t kSafeMagnitude = int64_t{1} << 28;

  int64_t key = 0, query = 0, constant = 0;
  /// Values of the code that are the same for a whole tile, each with a sign.
  llvm::SmallVector<std::pair<mlir::Value, int64_t>, 2> terms;
};

struct ScoreCondition {
  mlir::Value value;
  bool truth = true; ///< What `value` is for a visible key.
  /// Not negative for a visible key. Its `key` is 1 or -1.
  std::optional<LinearIndex> bound;
};

class ScoreCode {
public:
  explicit ScoreCode(ir::AttentionOp op);

  /// The value that `value` equals where the key is visible.
  mlir::Value resolve(mlir::Value value) const;
  /// Whether the keys that are skipped differ from query to query.
  bool skipsByQuery() const;
  /// Whether later queries see more keys, or earlier ones do.
  bool isTriangular() const;

  mlir::Value plainScore;
  llvm::SmallVector<ScoreCondition> conditions;
  /// If the plain score is the product times a number that is the same for a
  /// whole tile, or divided by it, that number.
  mlir::Value scale;
  bool dividesByScale = false;

private:
  bool isUniform(mlir::Value value);
  bool addLinear(LinearIndex &sum, mlir::Value value, int64_t sign,
                 int64_t &leaves);
  std::optional<LinearIndex> findBound(mlir::Value condition, bool truth);
  void addCondition(mlir::Value value, bool truth, int depth);
  void findMasks(mlir::Value value, int depth);
  void findScale();

  ir::AttentionOp op;
  llvm::DenseMap<mlir::Value, mlir::Value> replacements;
  llvm::DenseMap<mlir::Value, bool> uniform;
};

} // namespace hetero::passes

#endif // HETERO_PASSES_PLANNING_SCORECODE_H
