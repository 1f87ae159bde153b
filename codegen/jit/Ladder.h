// Schedules that lead from the naive kernel to the best, one idea at a time.

#ifndef HETERO_CODEGEN_JIT_LADDER_H
#define HETERO_CODEGEN_JIT_LADDER_H

#include "passes/planning/Problem.h"

#include <vector>

namespace hetero::codegen {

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

} // namespace hetero::codegen

#endif // HETERO_CODEGEN_JIT_LADDER_H
