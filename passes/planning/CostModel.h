// Describes a schedule to the GPU cost model, which is in `runtime/cost`.

#ifndef HETERO_PASSES_PLANNING_COSTMODEL_H
#define HETERO_PASSES_PLANNING_COSTMODEL_H

#include "passes/planning/Problem.h"
#include "runtime/cost/Profile.h"

namespace hetero::passes {

/// The facts about a legal schedule that hold at all sizes. Of `split_k`, only
/// whether it is 1 matters.
cost::Profile profileOf(const Problem &problem, const ir::Schedule &schedule,
                        const ir::Target &target);
/// The rest.
cost::LaunchSizes sizesOf(const Problem &problem);

} // namespace hetero::passes

#endif // HETERO_PASSES_PLANNING_COSTMODEL_H
