// Schedules with `instruction = simd`: their rules, buffers and choice.
//
// A block is one thread. It packs a K step of B into panels that stay in the
// core's own cache, and then walks down the tile's rows, a register tile at a
// time, adding to accumulators that live in a buffer of their own. An operand
// that is used only once is not worth packing, and is read where it lies.

#ifndef HETERO_PASSES_PLANNING_CPUSCHEDULE_H
#define HETERO_PASSES_PLANNING_CPUSCHEDULE_H

#include "passes/planning/Resources.h"
#include "passes/planning/ScheduleRules.h"
#include "runtime/cost/Profile.h"

namespace hetero::passes {

/// The rows and columns of accumulators that the micro-kernel keeps in
/// registers.
std::array<int64_t, 2> registerTile(const ir::Schedule &schedule);

/// Whether the micro-kernel's vectors run along K, and not along the columns.
/// They do where a register tile has too few columns to fill one.
inline bool sumsAlongK(const ir::Schedule &schedule) {
  return registerTile(schedule)[1] < schedule.vector;
}

/// The buffer for A (`side` 0) or B (1), in the instruction's `type`.
BufferLayout cpuOperandBuffer(const ir::Schedule &schedule, int64_t side,
                              mlir::Type type);
BufferLayout cpuAccumulatorBuffer(const ir::Schedule &schedule,
                                  mlir::Type type);

/// Whether A needs a buffer. The micro-kernel broadcasts single elements from a
/// few rows at a time, which it can do as well from where they lie. With
/// vectors along K, it converts each element only once.
inline bool cpuPacksA(const ir::Schedule &schedule, bool runsAlongK,
                      bool isConverted) {
  return schedule.promote && !sumsAlongK(schedule) &&
         (!runsAlongK || isConverted);
}

/// For a scheduled problem.
int64_t cpuSharedBytes(const ir::Schedule &schedule, const Problem &problem);

/// The rules for maps, which those for GEMMs include.
Objection checkCpuSchedule(const ir::Schedule &schedule,
                           const ir::Target &target);
Objection checkCpuSchedule(const Problem &problem, const ir::Schedule &schedule,
                           const ir::Target &target);

/// For one element, with vectors of so many lanes.
double cpuCyclesToCompute(const OperandCode &code, int64_t lanes);

/// What the cost model needs to know about a schedule, at any sizes.
cost::LinearProfile cpuProfileOf(const Problem &problem,
                                 const ir::Schedule &schedule,
                                 const ir::Target &target);
cost::LinearProfile cpuProfileOf(const MapProblem &problem,
                                 const ir::Schedule &schedule,
                                 const ir::Target &target);

/// Legal schedules that suit the problem's sizes, in no order.
std::vector<ir::Schedule> listCpuSchedules(const Problem &problem,
                                           const ir::Target &target);
/// The same, the most promising first.
std::vector<ir::Schedule> rankCpuSchedules(const Problem &problem,
                                           const ir::Target &target);
ir::Schedule chooseCpuSchedule(const MapProblem &problem,
                               const ir::Target &target);

} // namespace hetero::passes

#endif // HETERO_PASSES_PLANNING_CPUSCHEDULE_H
