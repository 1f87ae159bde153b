// The schedules that decode quantised weights in registers.

#ifndef HETERO_PASSES_PLANNING_PACKEDCANDIDATES_H
#define HETERO_PASSES_PLANNING_PACKEDCANDIDATES_H

#include "passes/planning/Problem.h"

#include <vector>

namespace hetero::passes {

/// Appends them, as `listCandidates` describes its own, if A or B is packed.
void addPackedCandidates(const Problem &problem, const ir::Target &target,
                         std::vector<ir::Schedule> &schedules);

} // namespace hetero::passes

#endif // HETERO_PASSES_PLANNING_PACKEDCANDIDATES_H
