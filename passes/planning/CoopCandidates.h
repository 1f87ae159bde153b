// The schedules with cooperative matrices that are worth considering.

#ifndef HETERO_PASSES_PLANNING_COOPCANDIDATES_H
#define HETERO_PASSES_PLANNING_COOPCANDIDATES_H

#include "passes/planning/Problem.h"

#include <vector>

namespace hetero::passes {

/// Adds those that are legal. There are none unless the target has such
/// matrices.
void addCoopCandidates(const Problem &problem, const ir::Target &target,
                       std::vector<ir::Schedule> &schedules);

} // namespace hetero::passes

#endif // HETERO_PASSES_PLANNING_COOPCANDIDATES_H
