// The facts about a row kernel that decide how it can be scheduled.

#ifndef HETERO_PASSES_PLANNING_ROWPROBLEM_H
#define HETERO_PASSES_PLANNING_ROWPROBLEM_H

#include "passes/planning/RowSpace.h"

namespace hetero::passes {

/// A row kernel, seen as the two dimensions that its tiles span.
struct RowProblem {
  /// One kept dimension and one reduced one, or -1 where there is none. The
  /// grid covers the other kept ones, and a loop the other reduced ones.
  int64_t across = -1, along = -1;
  int64_t rows = 1, length = 1;    ///< Their sizes, as expected.
  int64_t batch = 1, segments = 1; ///< The products of the other sizes.
  bool hasSegments = false;        ///< There are other reduced dimensions.
  /// Neighbours in memory belong to different rows, as in a sum of columns.
  bool isTransposed = false;
  bool aligned = true; ///< All tensors allow vector accesses.
  bool isUnordered = true;
  bool canSplit = false;
  int64_t passes = 1;       ///< Over a row that does not fit a tile.
  int64_t reductions = 0;   ///< Accumulators, in all phases.
  int64_t codeSize = 0;     ///< For one element, as `ir::expandedSize` counts.
  int64_t tensors = 0;      ///< That are read or written for each element.
  int64_t movedBytes = 0;   ///< Of their elements together.
  int64_t elementBytes = 1; ///< Of the widest among them.
  int64_t widestBytes = 4;  ///< Of any accumulator.
  /// What a CPU's buffers take for each element and each row of a tile.
  int64_t bufferBytes = 0, rowBufferBytes = 0;

  static RowProblem of(const RowSpace &space);
  bool operator==(const RowProblem &) const = default;
};

/// Whether all reductions may take their elements in any order.
bool isUnordered(const RowSpace &space);

/// Whether blocks can each reduce a slice of a row: the kernel is unordered
/// reductions, the maps that feed them, and maps of their results.
bool canSplit(const RowSpace &space);

/// The values for each element that a pass over the row consumes: the inputs of
/// that phase's reductions, or after the last phase the kernel's results. If
/// there is no `phase`, those of all passes.
llvm::SmallVector<mlir::Value> findConsumed(const RowSpace &space,
                                            std::optional<int64_t> phase);

/// The values behind `consumed` that are worth a `tile.keep`, being needed more
/// than once. A CPU would rather read its cache again, or redo cheap work.
llvm::DenseSet<mlir::Value> findKept(const RowSpace &space,
                                     llvm::ArrayRef<mlir::Value> consumed,
                                     bool isCpu);

} // namespace hetero::passes

#endif // HETERO_PASSES_PLANNING_ROWPROBLEM_H
