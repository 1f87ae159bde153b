// Which schedules can be carried out. The heuristic and the passes ask here.

#ifndef HETERO_PASSES_PLANNING_SCHEDULERULES_H
#define HETERO_PASSES_PLANNING_SCHEDULERULES_H

#include "passes/planning/Problem.h"

namespace hetero::passes {

/// The first rule that a schedule breaks, in words; nothing if it is legal.
using Objection = std::optional<std::string>;

Objection checkSchedule(const Problem &problem, const ir::Schedule &schedule,
                        const ir::Target &target);
Objection checkSchedule(const MapProblem &problem, const ir::Schedule &schedule,
                        const ir::Target &target);
/// For any op that is a kernel.
Objection checkSchedule(mlir::Operation *op, const ir::Schedule &schedule,
                        const ir::Target &target);
/// Only the rules that hold whatever the problem, for a GPU's instructions.
Objection checkFields(const ir::Schedule &schedule, const ir::Target &target);

/// Checks `schedule` for a GEMM or a map, and reports an objection at the op.
mlir::LogicalResult verifySchedule(mlir::Operation *op,
                                   const ir::Schedule &schedule,
                                   const ir::Target &target);

/// The schedule of a GEMM or a map. Reports it if there is none.
mlir::FailureOr<ir::Schedule> findSchedule(mlir::Operation *op);

} // namespace hetero::passes

#endif // HETERO_PASSES_PLANNING_SCHEDULERULES_H
