// A model of a GPU, which says how long a schedule will take.

#ifndef HETERO_PASSES_PLANNING_COSTMODEL_H
#define HETERO_PASSES_PLANNING_COSTMODEL_H

#include "passes/planning/Problem.h"

namespace hetero::passes {

/// Multiply-adds in a cycle of one multiprocessor, on operands of `type`.
double peakRate(ir::Instruction instruction, mlir::Type type,
                const ir::Target &target);

/// Clock cycles for all the kernels of a legal schedule.
double estimateCycles(const Problem &problem, const ir::Schedule &schedule,
                      const ir::Target &target);

} // namespace hetero::passes

#endif // HETERO_PASSES_PLANNING_COSTMODEL_H
