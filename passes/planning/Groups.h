// What planning assumes of a grouped product, whose ends it cannot read.
//
// To the cost model it is a batch of equal products, one for each group that
// can have a row. Their M is a little above the mean, since real groups differ:
// with tiles that just cover the mean, half the groups would need one more.

#ifndef HETERO_PASSES_PLANNING_GROUPS_H
#define HETERO_PASSES_PLANNING_GROUPS_H

#include "passes/planning/Problem.h"
#include "runtime/cost/Estimate.h"

namespace hetero::passes {

/// Turns the shape of one product with all the rows into that of `groups`.
void describeGroups(cost::OpShape &shape, const cost::SizeOrigin &groups);
/// The same for a problem, whose layouts also lose what its tiles cannot use.
void describeGroups(Problem &problem, int64_t groups);

/// A legal GPU schedule with as many persistent blocks as fit. The blocks of a
/// grouped product each read the ends, and a launch cannot count its tiles.
ir::Schedule makePersistent(const Problem &problem, ir::Schedule schedule,
                            const ir::Target &target);

/// Makes the candidates persistent, and drops those that the cost model
/// overrates. It takes every group to be of one size, so it does not see the
/// rows that tall tiles and clusters waste, nor that a clipped tile is stored
/// by its lanes, which only ping-pong hides.
void keepForGroups(std::vector<ir::Schedule> &candidates,
                   const Problem &problem, const ir::Target &target);

} // namespace hetero::passes

#endif // HETERO_PASSES_PLANNING_GROUPS_H
