#include "passes/planning/Heuristic.h"

#include "dialects/hetero/Limits.h"
#include "passes/planning/Candidates.h"
#include "passes/planning/CostModel.h"
#include "passes/planning/CpuSchedule.h"

using namespace mlir;

namespace hetero::passes {
namespace {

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

} // namespace

std::vector<ir::Schedule> rankSchedules(const Problem &problem,
                                        const ir::Target &target) {
  if (target.isCpu())
    if (auto ranked = rankCpuSchedules(problem, target); !ranked.empty())
      return ranked;
  std::vector<ir::Schedule> candidates = listCandidates(problem, target);
  std::vector<std::pair<double, size_t>> costs;
  for (auto [index, schedule] : llvm::enumerate(candidates))
    costs.emplace_back(estimateCycles(problem, schedule, target), index);
  llvm::sort(costs);
  std::vector<ir::Schedule> ranked;
  ranked.reserve(costs.size() + 1);
  for (auto [cycles, index] : costs)
    ranked.push_back(candidates[index]);
  // One thread to a block fits any device.
  ranked.push_back({.tile = {4, 4, 1}, .workers = {1, 1}});
  return ranked;
}

void scheduleMap(ir::MapOp map, const ir::Target &target) {
  map.setScheduleAttr(ir::ScheduleAttr::get(
      map.getContext(), chooseSchedule(MapProblem::of(map), target)));
}

} // namespace hetero::passes
