// Schedules that lead from the naive kernel to the best, one idea at a time.

#ifndef HETERO_EXPLORE_LADDER_LADDER_H
#define HETERO_EXPLORE_LADDER_LADDER_H

#include "passes/planning/Problem.h"

#include <vector>

namespace hetero::explore {

struct ScheduledProblem {
  passes::Problem problem;
  ir::Schedule schedule;
};

struct LadderStep {
  const char *name;
  const char *idea;
  ir::Schedule schedule;
};

/// The steps suit the largest of `gemms`, and are legal for all of them.
std::vector<LadderStep> listLadderSteps(llvm::ArrayRef<ScheduledProblem> gemms,
                                        const ir::Target &target);

} // namespace hetero::explore

#endif // HETERO_EXPLORE_LADDER_LADDER_H
