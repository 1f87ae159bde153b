// Schedules of attention.
//
// `tile` is that of the second product: the queries of a block, the columns of
// the values, and the keys of one step. The first product has the same queries
// and keys, and takes the whole head size at once. `split_k` splits the keys.
// A CPU computes both products transposed, with `swap`, so that its vectors run
// across queries and a row's maximum needs no shuffle. Too few queries to fill
// a vector go without `swap` and `promote`, and read K and V where they lie.

#ifndef HETERO_PASSES_PLANNING_ATTENTIONSCHEDULE_H
#define HETERO_PASSES_PLANNING_ATTENTIONSCHEDULE_H

#include "passes/planning/Heuristic.h"
#include "passes/planning/ScheduleRules.h"

namespace hetero::passes {

/// The facts about a `hetero.attention`, with the sizes to expect where they
/// are dynamic.
struct AttentionProblem {
  int64_t batch = 1, queries = 1, keys = 1;
  int64_t depth = 1, width = 1; ///< The head sizes of K and of V.
  /// Each as it enters its product. One of too high a rank for TMA counts as
  /// unaligned.
  Matrix q, k, v, result;
  mlir::Type accumulatorType, weightType;
  bool allowsTf32 = false;
  int64_t codeSize = 0; ///< Of the scores' code, with its functions expanded.
  int64_t tensors = 0;  ///< That it reads.
  bool skipsByQuery = false;
  bool isSplit = false, maySplit = false;

  static AttentionProblem of(ir::AttentionOp op);
  bool operator==(const AttentionProblem &) const = default;

  /// The types in which the instruction takes Q and K, and the weights and V.
  /// One is null if it cannot.
  std::array<mlir::Type, 2> operandTypes(const ir::Schedule &schedule) const;
  /// The K of the first product's tile.
  int64_t tileDepth(const ir::Schedule &schedule) const;
  int64_t sharedBytes(const ir::Schedule &schedule) const;
  /// Of the scores and the result together, for each element of the tile.
  int64_t accumulatorBytes(const ir::Schedule &schedule) const;
  cost::LaunchSizes sizes() const;
};

Objection checkSchedule(const AttentionProblem &problem,
                        const ir::Schedule &schedule, const ir::Target &target);

/// Legal schedules that are worth trying at some size. Never empty. Of their
/// `split_k`, only whether it is 1 matters.
std::vector<ProfiledSchedule> listCandidates(const AttentionProblem &problem,
                                             const ir::Target &target);

/// Those schedules with their numbers of slices, the most promising first.
std::vector<ir::Schedule> rankSchedules(const AttentionProblem &problem,
                                        const ir::Target &target);

} // namespace hetero::passes

#endif // HETERO_PASSES_PLANNING_ATTENTIONSCHEDULE_H
