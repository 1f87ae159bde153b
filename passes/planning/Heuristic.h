// Chooses schedules.

#ifndef HETERO_PASSES_PLANNING_HEURISTIC_H
#define HETERO_PASSES_PLANNING_HEURISTIC_H

#include "passes/planning/Problem.h"

#include <vector>

namespace hetero::passes {

/// Legal schedules that are worth trying, the most promising first. Never
/// empty.
std::vector<ir::Schedule> rankSchedules(const Problem &problem,
                                        const ir::Target &target);

/// Gives `map` a schedule.
void scheduleMap(ir::MapOp map, const ir::Target &target);

} // namespace hetero::passes

#endif // HETERO_PASSES_PLANNING_HEURISTIC_H
