// Each step is the best schedule of one family, less the fields that later
// steps bring in. So neighbouring steps of a family differ in one idea alone.

#include "explore/ladder/Ladder.h"

#include "passes/planning/CpuSchedule.h"
#include "passes/planning/Heuristic.h"
#include "passes/planning/ScheduleRules.h"

namespace hetero::explore {
namespace {

using ir::Copy;
using ir::Instruction;
using ir::Schedule;

/// More accumulators than this leave a thread too few registers for the
/// addresses that it needs without shared memory.
constexpr int64_t kPlainAccumulators = 64;

double workOf(const ScheduledProblem &gemm) {
  const passes::Problem &p = gemm.problem;
  return 1.0 * static_cast<double>(p.batch) * static_cast<double>(p.m * p.n) *
         static_cast<double>(p.k);
}

class Ladder {
public:
  Ladder(llvm::ArrayRef<ScheduledProblem> gemms, const ir::Target &target)
      : gemms(gemms), target(target) {
    Schedule naive;
    if (target.maxThreads < naive.workerThreads())
      naive = {.tile = {1, 1, 1}, .workers = {1, 1}};
    add("naive", "One thread computes one element, straight from memory",
        naive);
    if (gemms.empty())
      return;
    ranked = passes::rankSchedules(std::ranges::max(gemms, {}, workOf).problem,
                                   target);
    if (target.isCpu()) {
      addSimd();
      return;
    }
    addFma();
    addTensorCores();
    addSpecialized();
  }

  std::vector<LadderStep> steps;

private:
  bool isLegal(const Schedule &schedule) const {
    return llvm::none_of(gemms, [&](const ScheduledProblem &gemm) {
      return passes::checkSchedule(gemm.problem, schedule, target).has_value();
    });
  }

  void add(const char *name, const char *idea, const Schedule &schedule) {
    if (isLegal(schedule) &&
        (steps.empty() || steps.back().schedule != schedule))
      steps.push_back({name, idea, schedule});
  }

  std::optional<Schedule>
  best(llvm::function_ref<bool(const Schedule &)> isOfFamily) const {
    for (const Schedule &schedule : ranked)
      if (isOfFamily(schedule) && isLegal(schedule))
        return schedule;
    return std::nullopt;
  }

  void addSimd();
  void addFma();
  void addTensorCores();
  void addSpecialized();

  llvm::ArrayRef<ScheduledProblem> gemms;
  const ir::Target &target;
  std::vector<Schedule> ranked;
};

void Ladder::addSimd() {
  std::optional<Schedule> top = best([](const Schedule &s) {
    return s.instruction == Instruction::Simd && s.promote &&
           !passes::sumsAlongK(s);
  });
  if (!top)
    return;
  // As many accumulators as `top` has vectors, since each takes a register.
  Schedule s{.tile = top->tile,
             .instruction = Instruction::Simd,
             .workers = {top->workers[0], top->workers[1] * top->vector},
             .swap = top->swap};
  add("tiled", "Tiles fit the cache, and accumulators stay in registers", s);
  s.promote = true;
  add("promoted", "Operands are packed in the order that they are used", s);
  s.workers = top->workers;
  s.vector = top->vector;
  add("vectorised", "Each register holds a vector of accumulators", s);
  if (auto words =
          best([](const Schedule &each) { return each.mma().laneDepth > 1; }))
    add("dot products", "Each lane multiplies several elements of K at once",
        *words);
}

void Ladder::addFma() {
  std::optional<Schedule> top = best([](const Schedule &s) {
    return s.instruction == Instruction::Fma && s.copy == Copy::Threads &&
           s.promote && s.splitK == 1 &&
           s.tile[0] * s.tile[1] <= kPlainAccumulators * s.workerThreads();
  });
  if (!top)
    return;
  Schedule s{.tile = top->tile, .workers = top->workers, .swap = top->swap};
  add("tiled", "A thread keeps many accumulators, and reuses what it loads", s);
  s.promote = true;
  add("promoted", "A block loads each operand once, into shared memory", s);
  s.vector = top->vector;
  add("vectorised", "Loads and stores move up to 16 bytes at once", s);
  s.stages = top->stages;
  add("pipelined", "The next pipeline stage loads while this one is multiplied",
      s);
}

void Ladder::addTensorCores() {
  if (std::optional<Schedule> top = best([](const Schedule &s) {
        return s.instruction == Instruction::MmaSync;
      }))
    add("tensor cores", "A warp multiplies whole fragments with mma.sync",
        *top);
  if (std::optional<Schedule> top = best([](const Schedule &s) {
        return s.instruction == Instruction::CoopMatrix;
      }))
    add("tensor cores", "A subgroup multiplies cooperative matrices", *top);
}

void Ladder::addSpecialized() {
  std::optional<Schedule> top = best([](const Schedule &s) {
    return s.specialize && s.instruction == Instruction::Wgmma;
  });
  if (!top)
    top = best([](const Schedule &s) { return s.specialize; });
  if (!top)
    return;
  Schedule s = *top;
  s.cluster = {1, 1};
  s.resident = 0;
  s.specialize = false;
  s.teams = 1;
  if (s.instruction == Instruction::Wgmma)
    add("warpgroups", "TMA feeds wgmma, which four warps run together", s);
  else
    add("TMA", "TMA fills the pipeline stages of larger tiles", s);
  s.specialize = true;
  add("specialised",
      "Warp specialisation: a producer loads, and consumers multiply", s);
  s.resident = top->resident;
  add("persistent", "Blocks stay, and load the next tile as they store one", s);
  s.teams = top->teams;
  add("ping-pong", "One consumer stores its tile while another multiplies", s);
  s.cluster = top->cluster;
  add("clustered", "TMA multicasts each operand to the blocks of a cluster", s);
}

} // namespace

std::vector<LadderStep> listLadderSteps(llvm::ArrayRef<ScheduledProblem> gemms,
                                        const ir::Target &target) {
  return Ladder(gemms, target).steps;
}

} // namespace hetero::explore
