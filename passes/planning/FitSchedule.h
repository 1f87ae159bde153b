// The fields of a GPU's schedule that follow from its tile and the device.

#ifndef HETERO_PASSES_PLANNING_FITSCHEDULE_H
#define HETERO_PASSES_PLANNING_FITSCHEDULE_H

#include "passes/planning/Problem.h"

namespace hetero::passes {

// In these, `kernel` is what `Problem::scheduled` gave.

/// Lowers `stages` and `staging` until the block needs at most `room` bytes.
void fitSharedMemory(const Problem &kernel, ir::Schedule &schedule,
                     int64_t room);

/// The rows of tiles to walk together.
int64_t chooseGroup(const Problem &kernel, const ir::Schedule &schedule,
                    const ir::Target &target);

} // namespace hetero::passes

#endif // HETERO_PASSES_PLANNING_FITSCHEDULE_H
