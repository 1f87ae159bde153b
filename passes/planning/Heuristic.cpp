#include "passes/planning/Heuristic.h"

#include "dialects/hetero/Limits.h"
#include "passes/planning/Candidates.h"
#include "passes/planning/CostModel.h"
#include "passes/planning/CpuSchedule.h"
#include "runtime/cost/Model.h"

#include <map>

using namespace mlir;

namespace hetero::passes {
namespace {

/// In cycles. An early start saves a longer kernel no more than 3%.
constexpr double kShortKernel = 25000;

/// The least power of two that covers `size`, but at most `limit`.
int64_t cover(int64_t size, int64_t limit) {
  return std::min(limit, static_cast<int64_t>(
                             llvm::PowerOf2Ceil(std::max<int64_t>(size, 1))));
}

/// A map is bound by memory, so all that matters is to read and write whole
/// lines, with enough loads in flight.
ir::Schedule chooseSchedule(const MapProblem &problem,
                            const ir::Target &target) {
  if (target.isCpu())
    return chooseCpuSchedule(problem, target);
  constexpr int64_t kLoadsPerThread = 32;
  int64_t threads = std::min<int64_t>(
      256, llvm::bit_floor(static_cast<uint64_t>(target.maxThreads)));
  // Each thread takes less while that leaves multiprocessors idle.
  int64_t share = problem.elements / (target.multiprocessors * threads * 2);
  share = std::min(share, ir::kMaxUnrolledSize / (problem.codeSize + 1));
  share = llvm::bit_floor(static_cast<uint64_t>(std::clamp<int64_t>(
      std::min(share, 2 * kLoadsPerThread / (problem.reads + 1)), 1,
      kLoadsPerThread)));
  if (problem.elements < target.multiprocessors * threads)
    threads = std::min<int64_t>(threads, 64);

  ir::Schedule schedule;
  schedule.overlap = target.hasDependentLaunch();
  int64_t widest = problem.aligned ? ir::kVectorBytes / problem.resultBytes : 2;
  schedule.vector = std::min({share, widest, int64_t{8}});
  int64_t across = problem.transposes && problem.sizes[0] > 1 ? 16 : threads;
  int64_t columns =
      cover(llvm::divideCeilSigned(problem.sizes[1], schedule.vector),
            std::min(across, threads));
  if (problem.sizes[0] > 1)
    columns = std::min<int64_t>(columns, 64);
  int64_t rows = cover(problem.sizes[0], threads / columns);
  int64_t rowsEach = cover(llvm::divideCeilSigned(problem.sizes[0], rows),
                           share / schedule.vector);
  schedule.workers = {rows, columns};
  schedule.tile = {rows * rowsEach, columns * schedule.vector, 1};
  return schedule;
}

/// A block waits once for memory, issues the instructions of its whole tile,
/// and moves the elements that lie inside the tensor.
cost::LinearProfile gpuProfileOf(const MapProblem &problem,
                                 const ir::Schedule &schedule,
                                 const ir::Target &target) {
  constexpr double kLatency = 1000, kSlotsPerCycle = 16;
  constexpr int64_t kThreadsAtOnce = 1024, kBlocksAtOnce = 16;
  auto real = [](int64_t value) { return static_cast<double>(value); };
  double blocks = real(std::clamp<int64_t>(
      kThreadsAtOnce / schedule.workerThreads(), 1, kBlocksAtOnce));
  double workers = blocks * real(target.multiprocessors);
  double stages = real(schedule.tile[0] * schedule.tile[1]) *
                  real(problem.reads + 1) / real(schedule.vector);
  double bytes = real((problem.reads + 1) * problem.resultBytes);
  double bytesPerCycle = real(target.gigabytesPerSecond) / cost::kGigahertz;
  return {.workers = workers,
          .tile = {real(schedule.tile[0]), real(schedule.tile[1]), 1},
          .eachTile = {kLatency + blocks * stages / kSlotsPerCycle},
          .eachResult = {workers * bytes / bytesPerCycle}};
}

/// One thread to a block fits any device.
constexpr ir::Schedule kLastResort{.tile = {4, 4, 1}, .workers = {1, 1}};

} // namespace

std::vector<ir::Schedule> listSchedules(const Problem &problem,
                                        const ir::Target &target) {
  std::vector<ir::Schedule> schedules;
  if (target.isCpu())
    schedules = listCpuSchedules(problem, target);
  if (schedules.empty())
    schedules = listCandidates(problem, target);
  if (schedules.empty())
    schedules = {kLastResort};
  return schedules;
}

ProfiledSchedule describeCandidate(const Problem &problem,
                                   const ir::Schedule &schedule,
                                   const ir::Target &target) {
  if (schedule.mma().isSingleThreaded)
    return {schedule, cpuProfileOf(problem, schedule, target)};
  return {schedule, profileOf(problem, schedule, target)};
}

/// With programmatic dependent launch, blocks start early. They go wherever the
/// kernel before them leaves room, so where several fit one multiprocessor, it
/// may get twice its share. That outweighs an early start unless the kernel is
/// short.
void settleOverlap(ProfiledSchedule &candidate,
                   const cost::LaunchSizes &sizes) {
  auto *profile = std::get_if<cost::Profile>(&candidate.profile);
  if (profile && profile->unit != cost::Profile::Unit::Wgmma &&
      cost::Model(*profile).forecast(sizes, candidate.schedule.splitK).cycles >
          kShortKernel)
    candidate.schedule.overlap = profile->isDependentLaunch = false;
}

std::vector<ir::Schedule> rankSchedules(const Problem &problem,
                                        const ir::Target &target) {
  if (target.isCpu())
    if (auto ranked = rankCpuSchedules(problem, target); !ranked.empty())
      return ranked;
  cost::LaunchSizes sizes = sizesOf(problem);
  std::multimap<double, ir::Schedule> timed;
  for (ir::Schedule schedule : listCandidates(problem, target)) {
    ProfiledSchedule candidate = describeCandidate(problem, schedule, target);
    cost::Forecast time = cost::forecast(
        candidate.profile, sizes, schedule.splitK > 1 ? ir::kMaxSlices : 1);
    candidate.schedule.splitK = time.slices;
    settleOverlap(candidate, sizes);
    timed.emplace(time.cycles, candidate.schedule);
  }
  std::vector<ir::Schedule> ranked;
  llvm::append_range(ranked, llvm::make_second_range(timed));
  ranked.push_back(kLastResort);
  return ranked;
}

ProfiledSchedule chooseForMap(MapProblem problem,
                              const cost::LaunchSizes &sizes,
                              const ir::Target &target) {
  problem.sizes = {static_cast<int64_t>(sizes.m),
                   static_cast<int64_t>(sizes.n)};
  problem.elements = static_cast<int64_t>(
      std::min<double>(sizes.batch * sizes.m * sizes.n, UINT32_MAX));
  ir::Schedule schedule = chooseSchedule(problem, target);
  return {schedule, target.isCpu() ? cpuProfileOf(problem, schedule, target)
                                   : gpuProfileOf(problem, schedule, target)};
}

void scheduleMap(ir::MapOp map, const ir::Target &target) {
  map.setScheduleAttr(ir::ScheduleAttr::get(
      map.getContext(), chooseSchedule(MapProblem::of(map), target)));
}

} // namespace hetero::passes
