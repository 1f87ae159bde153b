// Schedules of row kernels.
//
// `tile` is the rows and the elements of each that a block takes at once. With
// `swap` the two are exchanged, so that the tile's columns are still neighbours
// in memory when a leading axis is reduced. A row that fits the tile is read
// once. With `split_k`, that many blocks share each row.

#ifndef HETERO_PASSES_PLANNING_ROWSCHEDULE_H
#define HETERO_PASSES_PLANNING_ROWSCHEDULE_H

#include "passes/planning/Heuristic.h"
#include "passes/planning/RowProblem.h"
#include "passes/planning/ScheduleRules.h"

namespace hetero::passes {

Objection checkSchedule(const RowProblem &problem, const ir::Schedule &schedule,
                        const ir::Target &target);

ir::Schedule chooseRowSchedule(const RowProblem &problem,
                               const ir::Target &target);

/// Gives a row kernel that schedule.
void scheduleRows(mlir::Operation *kernel, const ir::Target &target,
                  bool maySplit = true);

/// The schedule for these sizes, whose M is the rows and whose K is their
/// length, with its estimate at any size.
ProfiledSchedule chooseForRows(RowProblem problem,
                               const cost::LaunchSizes &sizes,
                               const ir::Target &target);

} // namespace hetero::passes

#endif // HETERO_PASSES_PLANNING_ROWSCHEDULE_H
