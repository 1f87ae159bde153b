// The part of attention's kernel that comes from the code of its scores.

#ifndef HETERO_PASSES_TILING_TILESCORES_H
#define HETERO_PASSES_TILING_TILESCORES_H

#include "passes/planning/ScoreCode.h"
#include "passes/tiling/KernelBuilder.h"

namespace hetero::passes {

/// Writes that code for one tile of queries, at the builder's insertion point.
class ScoreTiler {
public:
  /// `at` has the coordinates of the batch and the queries. Of `queries` and
  /// `keys` there are so many in all.
  ScoreTiler(KernelBuilder &kernel, ir::AttentionOp op, const ScoreCode &code,
             const ir::Schedule &schedule, llvm::ArrayRef<Coordinate> at,
             Int queries, Int keys);

  /// The tile's queries see no key outside these. The first is a multiple of
  /// the step.
  Int begin() const { return seen[0]; }
  Int end() const { return seen[1]; }
  /// What `compute` leaves the scores to be multiplied by. It is positive, and
  /// at most 1.
  mlir::Value getScale() const { return scale; }

  /// The scores of the step that starts at `key`, from its products. On a GPU,
  /// they are minus infinity past the last key.
  mlir::Value compute(mlir::Value products, const Coordinate &key);

private:
  using Finish = llvm::function_ref<mlir::Value(mlir::Value, mlir::ValueRange)>;

  mlir::Value inputOf(mlir::BlockArgument argument);
  llvm::ArrayRef<int64_t> axesOf(mlir::BlockArgument argument);
  mlir::Value copy(mlir::Value value, mlir::IRMapping &mapping);
  mlir::Value mapTile(mlir::Value tile, llvm::ArrayRef<mlir::Value> wanted,
                      Finish finish);
  mlir::Value mask(mlir::Value scores, bool isAtEdge);
  void narrowKeys(const LinearIndex &bound, Int queries);
  void findScale();

  KernelBuilder &kernel;
  Builder &builder;
  ir::AttentionOp op;
  const ScoreCode &code;
  const ir::Schedule &schedule;
  llvm::SmallVector<Coordinate> at;
  Int keys;
  /// The keys that some query of the tile may see, and those that all do.
  std::array<Int, 2> seen, seenByAll;
  mlir::IRMapping uniforms;
  mlir::Value scale;
  /// For a scale that only the launch knows: whether it is no `scale`, and what
  /// the products are multiplied by instead.
  mlir::Value isScaleOdd, oddScale;
  bool isScaleTaken = false;
};

} // namespace hetero::passes

#endif // HETERO_PASSES_TILING_TILESCORES_H
