// The schedules that the cost model chooses among.

#ifndef HETERO_PASSES_PLANNING_CANDIDATES_H
#define HETERO_PASSES_PLANNING_CANDIDATES_H

#include "passes/planning/Problem.h"

#include <vector>

namespace hetero::passes {

/// Legal schedules of every family that the target has for these types. They
/// vary in tile and cluster, and in whether `split_k` is 1 or 2; their other
/// fields follow from those.
std::vector<ir::Schedule> listCandidates(const Problem &problem,
                                         const ir::Target &target);

} // namespace hetero::passes

#endif // HETERO_PASSES_PLANNING_CANDIDATES_H
