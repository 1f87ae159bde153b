// The ladder of a program whose only products are those of attention.

#ifndef HETERO_EXPLORE_LADDER_ATTENTIONLADDER_H
#define HETERO_EXPLORE_LADDER_ATTENTIONLADDER_H

#include "explore/ladder/Ladder.h"
#include "passes/planning/AttentionSchedule.h"

namespace hetero::explore {

/// The steps suit the first of `problems`, and are legal for all of them.
std::vector<LadderStep>
listAttentionSteps(llvm::ArrayRef<passes::AttentionProblem> problems,
                   const ir::Target &target);

} // namespace hetero::explore

#endif // HETERO_EXPLORE_LADDER_ATTENTIONLADDER_H
