// Chooses among CPU schedules by a model of one core:
//
// 1. The micro-kernel multiplies one register tile through one K step.
// 2. A K step packs the operands, and calls it for each register tile.
// 3. A tile is its K steps, and then the writing of its results.
// 4. The product takes as long as the tiles of the busiest thread.
//
// Take f32 with AVX2. The register tile is 6x16, or 12 vectors. For each
// element of K it makes 12 FMAs in 6 cycles, beside 8 loads that take 4, so the
// FMAs set the pace. A tile of 192x256x256 has 512 register tiles, and its K
// step takes 800,000 cycles in them and 60,000 to fetch A and pack B.

#include "dialects/hetero/Limits.h"
#include "dialects/hetero/Views.h"
#include "passes/planning/CostModel.h"
#include "passes/planning/CpuSchedule.h"
#include "runtime/cost/LinearModel.h"

#include <cmath>

using namespace mlir;

namespace hetero::passes {
namespace {

using llvm::divideCeilSigned;

// What cores of the last ten years have in common.
constexpr double kFmasPerCycle = 2;
constexpr double kLoadsPerCycle = 2;
constexpr double kFmaLatency = 4;
/// Bytes to a cycle that one core copies from beyond its own caches.
constexpr double kFarBytesPerCycle = 8;
/// Cycles to start on a new run of memory, before the prefetcher follows.
constexpr double kRunCycles = 60;
/// Cycles round each call of the micro-kernel, besides its accumulator's.
constexpr double kCallCycles = 20;
/// Cycles for an element that is gathered from a strided matrix, and for one
/// that is transposed while it is packed.
constexpr double kGatherCycles = 4;
constexpr double kTransposeCycles = 0.25;
/// Cycles to clear an element of the accumulator, and to store one along a line
/// of the result or across it.
constexpr double kClearCycles = 0.15;
constexpr double kStoreCycles = 0.35;
constexpr double kScatterCycles = 0.85;
/// Cycles to start a tile, and to start the kernel that sums slices of K.
constexpr double kBlockCycles = 500;
constexpr double kLaunchCycles = 20000;
/// A K step of B should fill about half of a core's second-level cache.
constexpr int64_t kPackedBytes = int64_t{256} << 10;

double real(int64_t value) { return static_cast<double>(value); }

int64_t lanesOf(const ir::Target &target, int64_t bytes) {
  return static_cast<int64_t>(llvm::bit_floor(static_cast<uint64_t>(
      std::clamp<int64_t>(target.simdBytes / bytes, 1, 16))));
}

/// The least multiple of `unit` that covers `size` in as few pieces as `limit`
/// would, so that the last piece is no sliver.
int64_t evenPiece(int64_t size, int64_t limit, int64_t unit) {
  size = std::max<int64_t>(size, 1);
  int64_t pieces =
      divideCeilSigned(size, std::max(limit / unit, int64_t{1}) * unit);
  return divideCeilSigned(divideCeilSigned(size, pieces), unit) * unit;
}

/// The accumulator takes three quarters of the vector registers: of 32 with
/// AVX-512, and of 16 otherwise. The rest hold a row of B and an element of A.
std::array<int64_t, 2> chooseRegisterTile(const Problem &p, int64_t lanes,
                                          const ir::Target &target) {
  int64_t widest = target.simdBytes >= 64 || p.m <= 2 ? 4 : 2;
  int64_t vectors = evenPiece(divideCeilSigned(p.n, lanes), widest, 1);
  // Each row is a stream from memory and takes an address register.
  // Integers have no fused multiply-add, so their products take registers too.
  int64_t rows = vectors == 1 ? 8 : p.accumulatorType.isInteger() ? 4 : 6;
  return {evenPiece(p.m, rows, 1), vectors * lanes};
}

/// Adds the cycles to fetch `matrix`, whose rows or columns are `lines`, and,
/// where `packedAlongK` is given, to write it in that order.
void addFetching(cost::LinearProfile &profile, cost::LinearProfile::Term &lines,
                 const Matrix &matrix, std::optional<bool> packedAlongK) {
  if (matrix.major == Major::None) {
    lines.eachDepth += kGatherCycles;
    return;
  }
  bool alongK = matrix.major == Major::K;
  (alongK ? lines.eachStep : profile.eachTile.eachDepth) += kRunCycles;
  // Reading in place overlaps with the arithmetic.
  if (packedAlongK)
    lines.eachDepth += real(matrix.bytes()) / kFarBytesPerCycle +
                       (alongK == *packedAlongK ? 0 : kTransposeCycles);
}

/// For each element of a register tile. Each element of K takes an FMA for each
/// vector of the accumulator, a load for each of its rows and of its vectors of
/// columns, and no less than an FMA's latency.
cost::LinearProfile::Term microKernelCycles(const ir::Schedule &s) {
  auto [rows, columns] = registerTile(s);
  double vectors = real(columns / s.vector), elements = real(rows * columns);
  double accumulator = real(rows) * vectors;
  double perK = std::max({accumulator / kFmasPerCycle, kFmaLatency,
                          (real(rows) + vectors) / kLoadsPerCycle});
  // The accumulator is loaded before a step, and stored after it.
  return {.eachStep = (kCallCycles + 2 * accumulator) / elements,
          .eachDepth = perK / elements};
}

/// Appends the legal schedules with this `swap` and `split_k`.
void addSchedules(const Problem &problem, ir::Schedule s,
                  const ir::Target &target,
                  std::vector<ir::Schedule> &schedules) {
  Problem p = problem.scheduled(s);
  int64_t bytes = ir::elementBytes(p.accumulatorType);
  s.vector = lanesOf(target, bytes);
  auto [rows, columns] = chooseRegisterTile(p, s.vector, target);
  // For each width, the step is as deep as the cache allows, or else shallower
  // for the sake of a small memory.
  for (int64_t width : {2048, 1024, 512, 256, 128, 64, 32})
    for (int64_t height :
         {1024, 768, 512, 384, 256, 192, 128, 96, 64, 32, 16, 8})
      for (int64_t shrink : {1, 2, 4, 16}) {
        s.tile[0] = evenPiece(p.m, height, rows);
        s.tile[1] = evenPiece(p.n, width, columns);
        s.tile[2] = evenPiece(
            divideCeilSigned(p.k, p.slices),
            std::min<int64_t>(kPackedBytes / (s.tile[1] * bytes * shrink),
                              ir::kMaxTile),
            s.vector);
        s.workers = {s.tile[0] / rows, s.tile[1] / columns};
        if (checkCpuSchedule(problem, s, target))
          continue;
        if (!llvm::is_contained(schedules, s))
          schedules.push_back(s);
        break;
      }
}

} // namespace

cost::LinearProfile cpuProfileOf(const Problem &problem, const ir::Schedule &s,
                                 const ir::Target &target) {
  Problem p = problem.scheduled(s);
  auto [rows, columns] = registerTile(s);
  cost::LinearProfile profile{
      .workers = real(target.multiprocessors),
      .swap = s.swap,
      .tile = {real(s.tile[0]), real(s.tile[1]), real(s.tile[2])},
      .granule = {real(rows), real(columns)},
      .eachTile = {kBlockCycles + real(s.tile[0] * s.tile[1]) * kClearCycles},
      .eachResult = microKernelCycles(s),
      .sumLaunch = kLaunchCycles};
  profile.eachResult.once =
      p.result.major == Major::N ? kStoreCycles : kScatterCycles;
  bool packsA = cpuPacksA(p.a.major == Major::K, p.a.type != p.accumulatorType);
  addFetching(profile, profile.eachRow, p.a,
              packsA ? std::optional(true) : std::nullopt);
  addFetching(profile, profile.eachColumn, p.b, false);
  return profile;
}

cost::LinearProfile cpuProfileOf(const MapProblem &problem,
                                 const ir::Schedule &s,
                                 const ir::Target &target) {
  double bytes = real((problem.reads + 1) * problem.resultBytes);
  return {.workers = real(target.multiprocessors),
          .tile = {real(s.tile[0]), real(s.tile[1]), 1},
          .eachTile = {kBlockCycles},
          .eachRow = {kRunCycles},
          .eachColumn = {problem.transposes ? kRunCycles : 0},
          .eachResult = {bytes / kFarBytesPerCycle}};
}

std::vector<ir::Schedule> listCpuSchedules(const Problem &problem,
                                           const ir::Target &target) {
  std::vector<ir::Schedule> schedules;
  for (bool swap : {false, true})
    for (int64_t slices = 1;
         slices <= std::min<int64_t>(target.multiprocessors, 64); slices *= 2)
      addSchedules(problem,
                   {.instruction = ir::Instruction::Simd,
                    .swap = swap,
                    .splitK = slices,
                    .promote = true},
                   target, schedules);
  return schedules;
}

std::vector<ir::Schedule> rankCpuSchedules(const Problem &problem,
                                           const ir::Target &target) {
  std::vector<ir::Schedule> schedules = listCpuSchedules(problem, target);
  std::vector<std::pair<double, size_t>> costs;
  cost::LaunchSizes sizes = sizesOf(problem);
  for (auto [index, schedule] : llvm::enumerate(schedules)) {
    sizes.slices = real(problem.scheduled(schedule).slices);
    costs.emplace_back(
        cost::cycles(cpuProfileOf(problem, schedule, target), sizes), index);
  }
  llvm::sort(costs);
  std::vector<ir::Schedule> ranked;
  ranked.reserve(costs.size());
  for (auto [cycles, index] : costs)
    ranked.push_back(schedules[index]);
  return ranked;
}

ir::Schedule chooseCpuSchedule(const MapProblem &problem,
                               const ir::Target &target) {
  // A tile should be worth handing out, and yet leave work for every thread.
  int64_t elements = std::clamp<int64_t>(
      problem.elements / (4 * target.multiprocessors), 1024, 16384);
  int64_t lanes = lanesOf(target, std::max<int64_t>(problem.resultBytes, 4));
  int64_t columns = evenPiece(
      problem.sizes[1],
      problem.transposes ? 128 : std::min(elements, ir::kMaxTile), lanes);
  int64_t rows =
      evenPiece(problem.sizes[0], std::min(elements / columns, ir::kMaxTile),
                problem.transposes ? lanes : 1);
  return {.tile = {rows, columns, 1},
          .instruction = ir::Instruction::Simd,
          .workers = {1, 1},
          .vector = lanes};
}

} // namespace hetero::passes
