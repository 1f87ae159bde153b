// Tensor cores take A from registers, so the weights are the tile's left
// operand, and the kernel is swapped if they are the product's B. Each weight
// is then decoded by one thread only, and a few rows of activations fill the
// narrow side of an instruction.
//
// A K step of weights is small. So with few rows the steps are deep, and
// several blocks share a multiprocessor to keep enough loads in flight.

#include "passes/planning/PackedCandidates.h"

#include "dialects/hetero/Limits.h"
#include "passes/planning/Resources.h"
#include "passes/planning/ScheduleRules.h"

namespace hetero::passes {
namespace {

using ir::Schedule;

/// A warpgroup that decodes holds its stage for longer, so it needs one more.
constexpr int64_t kLeastStages = 3, kMostStages = 12;
/// Beside the accumulator, a step's words and the weights that are decoded.
constexpr int64_t kSpareRegisters = 28;
/// The part of K whose weights a thread holds decoded at one time.
constexpr int64_t kDecodedDepth = 96;
/// Tiles of weights that are walked together, and so share their activations.
constexpr int64_t kGroup = 16;

bool fitsRegisters(const Problem &kernel, const Schedule &schedule) {
  ThreadPlan plan = planThreads(schedule, kernel.accumulatorBytes(schedule));
  int64_t decoded = kernel.a.count * schedule.tile[0] * schedule.tile[2] *
                    schedule.workers[1] / schedule.workerThreads();
  int64_t inFlight = decoded / 2 * std::min(schedule.tile[2], kDecodedDepth) /
                     schedule.tile[2];
  return plan.accumulatorRegisters + kSpareRegisters + decoded / 8 + inFlight <=
         plan.registers;
}

class PackedCandidateList {
public:
  PackedCandidateList(const Problem &problem, const ir::Target &target,
                      std::vector<Schedule> &schedules)
      : problem(problem), target(target), schedules(schedules) {}

  void addTiles(Schedule schedule,
                llvm::ArrayRef<std::array<int64_t, 2>> heights,
                llvm::ArrayRef<int64_t> widths);

private:
  bool add(Schedule schedule, int64_t sharers);

  const Problem &problem;
  const ir::Target &target;
  std::vector<Schedule> &schedules;
};

/// Gives `schedule` the stages with which so many blocks fit a multiprocessor,
/// adds it whole and with K split, and says whether it could.
bool PackedCandidateList::add(Schedule schedule, int64_t sharers) {
  const Matrix &weights = schedule.swap ? problem.b : problem.a;
  const Matrix &other = schedule.swap ? problem.a : problem.b;
  if (!weights.isUnpacked(schedule))
    return false;
  schedule.pack = problem.packed(other, schedule).has_value();
  schedule.resident = schedule.specialize ? sharers : 0;
  Problem kernel = problem.scheduled(schedule);
  if (!fitsRegisters(kernel, schedule))
    return false;
  int64_t room = (target.sharedBytes + kReservedSharedBytes) / sharers -
                 kReservedSharedBytes;
  schedule.stages = 1;
  schedule.stages = std::min(kMostStages, room / sharedBytes(schedule, kernel));
  if (schedule.stages < kLeastStages + (schedule.specialize ? 1 : 0) ||
      checkSchedule(problem, schedule, target))
    return false;
  schedules.push_back(schedule);
  schedule.splitK = 2;
  if (problem.slices == 1 && problem.k >= 4 * schedule.tile[2] &&
      schedule.clusterBlocks() == 1 &&
      !checkSchedule(problem, schedule, target))
    schedules.push_back(schedule);
  return true;
}

/// A height is the tile's rows and the workers that share them.
void PackedCandidateList::addTiles(
    Schedule schedule, llvm::ArrayRef<std::array<int64_t, 2>> heights,
    llvm::ArrayRef<int64_t> widths) {
  int64_t lines = schedule.swap ? problem.n : problem.m;
  int64_t tokens = schedule.swap ? problem.m : problem.n;
  for (auto [rows, workers] : heights)
    for (int64_t columns : widths) {
      if ((rows > heights.front()[0] && rows >= 2 * lines) ||
          (columns > widths.front() && columns >= 2 * tokens))
        continue;
      schedule.workers = {workers, 1};
      for (int64_t sharers : {1, 2, 3}) {
        // The two deepest steps that fit.
        int64_t found = 0;
        for (int64_t depth = 256; depth >= (found ? 64 : 32) && found < 2;
             depth /= 2) {
          schedule.tile = {rows, columns, depth};
          if ((depth > 32 && depth >= 2 * problem.k) || !add(schedule, sharers))
            continue;
          ++found;
          Schedule pair = schedule;
          pair.cluster = {2, 1};
          if (columns >= 64 && sharers == 1 && lines > rows)
            add(pair, sharers);
        }
      }
    }
}

} // namespace

void addPackedCandidates(const Problem &problem, const ir::Target &target,
                         std::vector<Schedule> &schedules) {
  if (!problem.a.packedForm && !problem.b.packedForm)
    return;
  // The tiles for plain operands may leave no room for decoded weights.
  std::erase_if(schedules, [&](const Schedule &plain) {
    return (plain.swap ? problem.b : problem.a).isUnpacked(plain) &&
           !fitsRegisters(problem.scheduled(plain), plain);
  });
  PackedCandidateList list(problem, target, schedules);
  Schedule schedule{.vector = 16,
                    .swap = problem.b.packedForm.has_value(),
                    .group = kGroup,
                    .promote = true,
                    .overlap = target.hasDependentLaunch()};
  if (target.hasWgmma()) {
    schedule.instruction = ir::Instruction::Wgmma;
    schedule.copy = ir::Copy::Tma;
    schedule.specialize = true;
    list.addTiles(schedule, {{64, 1}, {128, 2}, {192, 3}, {256, 2}, {256, 4}},
                  {8, 16, 32, 48, 64, 96, 128, 160, 192, 256});
  } else if (target.hasMmaSync()) {
    schedule.instruction = ir::Instruction::MmaSync;
    schedule.copy = ir::Copy::CpAsync;
    list.addTiles(schedule, {{64, 4}, {128, 4}, {128, 8}, {256, 8}},
                  {16, 32, 64, 128});
  }
}

} // namespace hetero::passes
