// Chooses schedules.

#ifndef HETERO_PASSES_PLANNING_HEURISTIC_H
#define HETERO_PASSES_PLANNING_HEURISTIC_H

#include "passes/planning/Problem.h"
#include "runtime/cost/Estimate.h"

#include <vector>

namespace hetero::passes {

/// A legal schedule, and what the cost model knows about it.
struct ProfiledSchedule {
  ir::Schedule schedule;
  cost::AnyProfile profile;
};

/// Legal schedules that are worth trying, in no order. Never empty. Of their
/// `split_k`, only whether it is 1 matters.
std::vector<ir::Schedule> listSchedules(const Problem &problem,
                                        const ir::Target &target);
ProfiledSchedule describeCandidate(const Problem &problem,
                                   const ir::Schedule &schedule,
                                   const ir::Target &target);

/// Takes `overlap` from a GEMM's schedule where it does harm at these sizes.
void settleOverlap(ProfiledSchedule &candidate, const cost::LaunchSizes &sizes);

/// Those schedules with their numbers of slices, the most promising first.
std::vector<ir::Schedule> rankSchedules(const Problem &problem,
                                        const ir::Target &target);

/// The schedule for a map like `problem`, at other sizes.
ProfiledSchedule chooseForMap(MapProblem problem,
                              const cost::LaunchSizes &sizes,
                              const ir::Target &target);

/// Gives `map` a schedule.
void scheduleMap(ir::MapOp map, const ir::Target &target);

} // namespace hetero::passes

#endif // HETERO_PASSES_PLANNING_HEURISTIC_H
