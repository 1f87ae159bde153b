#include "passes/planning/Groups.h"

#include "passes/planning/CostModel.h"
#include "passes/planning/ScheduleRules.h"

namespace hetero::passes {
namespace {

using cost::Formula;

Formula constant(int64_t value) { return {{.size = {value}}}; }

Formula formulaOf(const cost::SizeOrigin &size) {
  if (!size.formula.empty())
    return size.formula;
  return {{.size = {size.constant, size.free}}};
}

Formula combine(Formula x, const char *op, const Formula &y) {
  llvm::append_range(x, y);
  x.push_back({op});
  return x;
}

/// If each row picks its group by chance, a group's size has the root of the
/// mean as its standard deviation. This stays near two of those above the mean.
Formula largeGroup(const Formula &rows, const Formula &groups) {
  Formula mean = combine(rows, "ceildiv", groups);
  Formula margin = combine(combine(mean, "/", constant(16)), "+", constant(16));
  margin = combine(margin, "min", combine(mean, "*", constant(2)));
  return combine(combine(mean, "+", margin), "min", rows);
}

} // namespace

void describeGroups(cost::OpShape &shape, const cost::SizeOrigin &groups) {
  Formula rows = formulaOf(shape.m);
  Formula used =
      combine(combine(formulaOf(groups), "min", rows), "max", constant(1));
  bool isStatic = shape.m.free < 0 && groups.free < 0;
  shape.batch = {{.free = groups.free, .formula = used}};
  shape.m.formula = largeGroup(rows, used);
  if (!isStatic)
    return;
  cost::LaunchSizes sizes = shape.at({});
  shape.batch = {{static_cast<int64_t>(sizes.batch)}};
  shape.m = {static_cast<int64_t>(sizes.m)};
}

void describeGroups(Problem &problem, int64_t groups) {
  cost::OpShape shape{.m = {problem.m}};
  describeGroups(shape, {groups});
  problem.batch = shape.batch.front().constant;
  problem.m = shape.m.constant;
  problem.isGrouped = true;
  // A tile may start at any row, so no vector can run along M.
  for (Matrix *matrix : {&problem.a, &problem.result})
    if (matrix->major == Major::M) {
      matrix->major = Major::None;
      matrix->aligned = false;
    }
}

ir::Schedule makePersistent(const Problem &problem, ir::Schedule schedule,
                            const ir::Target &target) {
  if (schedule.resident)
    return schedule;
  schedule.resident =
      static_cast<int64_t>(profileOf(problem, schedule, target).blocksThatFit);
  while (schedule.resident > 1 && checkSchedule(problem, schedule, target))
    --schedule.resident;
  return schedule;
}

void keepForGroups(std::vector<ir::Schedule> &candidates,
                   const Problem &problem, const ir::Target &target) {
  // Scales in blocks need so many registers that one warpgroup's tile would be
  // too small.
  int64_t mostWarpgroups = problem.a.scale || problem.b.scale ? 2 : 1;
  llvm::erase_if(candidates, [&](const ir::Schedule &schedule) {
    return schedule.clusterBlocks() > 1 ||
           (schedule.instruction == ir::Instruction::Wgmma &&
            schedule.workers[0] > mostWarpgroups);
  });
  for (ir::Schedule &schedule : candidates)
    schedule = makePersistent(problem, schedule, target);
}

} // namespace hetero::passes
