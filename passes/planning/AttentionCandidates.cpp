// Lists the schedules of attention that are worth trying, and estimates them.
//
// A step of the loop over keys takes the time of its products and of its
// softmax, or else that of loading K and V. The products and the softmax of one
// warp cannot overlap, so the more warps take turns on a multiprocessor, the
// more of the shorter of the two is hidden. That is linear in the keys, and so
// the runtime's model of linear kernels chooses among them at each launch.

#include "passes/planning/AttentionSchedule.h"

#include "dialects/hetero/Limits.h"
#include "dialects/hetero/Views.h"
#include "passes/planning/CpuSchedule.h"
#include "passes/planning/Occupancy.h"
#include "runtime/cost/Model.h"

#include <map>

using namespace mlir;

namespace hetero::passes {
namespace {

using ir::Copy;
using ir::Instruction;
using ir::Schedule;

double real(int64_t value) { return static_cast<double>(value); }

int64_t roundUp(int64_t value, int64_t unit) {
  return llvm::divideCeilSigned(value, unit) * unit;
}

class AttentionLister {
public:
  AttentionLister(const AttentionProblem &problem, const ir::Target &target)
      : p(problem), target(target) {}

  std::vector<Schedule> run() {
    if (target.isCpu()) {
      addSimd();
    } else {
      addWgmma();
      addMmaSync();
      addFma();
    }
    // One thread to a block fits any device.
    if (all.empty())
      all.push_back({.tile = {1, 16, 2}, .workers = {1, 1}});
    return all;
  }

private:
  bool isLegal(const Schedule &s) const { return !checkSchedule(p, s, target); }
  bool add(Schedule s, bool maySplit);
  bool addWithMostStages(Schedule s, int64_t most, int64_t blocks,
                         bool maySplit);
  void addWgmma();
  void addMmaSync();
  void addFma();
  void addSimd();

  const AttentionProblem &p;
  const ir::Target &target;
  std::vector<Schedule> all;
};

/// `staging` is a wish.
bool AttentionLister::add(Schedule s, bool maySplit) {
  s.overlap = target.hasDependentLaunch();
  if (!isLegal(s))
    s.staging = 0;
  if (!isLegal(s))
    return false;
  if (llvm::is_contained(all, s))
    return true;
  all.push_back(s);
  s.staging = 0;
  s.splitK = ir::kMaxSlices;
  if (maySplit && isLegal(s))
    all.push_back(s);
  return true;
}

/// The stages must leave room for so many `blocks` on a multiprocessor.
bool AttentionLister::addWithMostStages(Schedule s, int64_t most,
                                        int64_t blocks, bool maySplit) {
  for (s.stages = most; s.stages > 1; --s.stages) {
    Schedule bare = s;
    bare.staging = 0;
    if (isLegal(bare) &&
        blocksThatFit(1, 1, p.sharedBytes(s), target.sharedBytes) >= blocks)
      return add(s, maySplit);
  }
  return false;
}

void AttentionLister::addWgmma() {
  int64_t columns = roundUp(p.width, p.width <= 16 ? 16 : 32);
  // The warpgroups of a block, and the blocks of a multiprocessor.
  constexpr std::array<std::array<int64_t, 2>, 5> kShapes = {
      {{1, 1}, {1, 2}, {1, 3}, {2, 1}, {3, 1}}};
  for (auto [groups, blocks] : kShapes)
    for (int64_t keys : {128, 64})
      addWithMostStages({.tile = {groups * kGroupRows, columns, keys},
                         .instruction = Instruction::Wgmma,
                         .workers = {groups, 1},
                         .vector = 8,
                         .resident = blocks,
                         .promote = true,
                         .staging = 1,
                         .stages = 2,
                         .copy = Copy::Tma,
                         .specialize = true},
                        4, blocks, /*maySplit=*/groups * blocks == 1);
}

void AttentionLister::addMmaSync() {
  int64_t columns = roundUp(p.width, p.width <= 16 ? 16 : 32);
  for (int64_t warps : {4, 8})
    for (int64_t keys : {64, 32, 16}) {
      Schedule s{.tile = {warps * kWarpRows, columns, keys},
                 .instruction = Instruction::MmaSync,
                 .workers = {warps, 1},
                 .vector = 8,
                 .promote = true,
                 .staging = 1};
      Schedule copied = s;
      copied.copy = Copy::CpAsync;
      bool maySplit = warps == 4;
      if (addWithMostStages(copied, 3, 8 / warps, maySplit) ||
          addWithMostStages(copied, 2, 1, maySplit) || add(s, maySplit))
        break;
    }
}

/// For each shape of block, the largest tile that fits. A tile that lacks some
/// of the values' columns computes the scores again for the others.
void AttentionLister::addFma() {
  struct Shape {
    std::array<int64_t, 2> workers;
    int64_t rowsEach;
  };
  constexpr std::array<Shape, 3> kShapes = {
      {{{16, 8}, 4}, {{16, 8}, 2}, {{4, 16}, 1}}};
  int64_t vector = ir::kVectorBytes / ir::elementBytes(p.accumulatorType);
  for (auto [workers, rowsEach] : kShapes) {
    auto addWith = [&](bool promote, int64_t columns, int64_t keysEach) {
      return rowsEach * columns / workers[1] <= 64 &&
             add({.tile = {workers[0] * rowsEach, roundUp(columns, workers[1]),
                           workers[1] * keysEach},
                  .workers = workers,
                  .vector = vector,
                  .promote = promote},
                 /*maySplit=*/rowsEach == 1);
    };
    bool isAdded = false;
    for (int64_t keysEach : {4, 2, 1})
      isAdded = isAdded || addWith(true, p.width, keysEach);
    for (int64_t columns : {p.width, std::min<int64_t>(p.width, 64)})
      isAdded = isAdded || (rowsEach == 1 && addWith(false, columns, 1));
  }
}

/// A register tile has as many accumulators as leave room for its operands.
void AttentionLister::addSimd() {
  constexpr int64_t kMostLanes = 16;
  int64_t lanes = std::clamp<int64_t>(
      target.simdBytes / ir::elementBytes(p.accumulatorType), 1, kMostLanes);
  int64_t rows = target.simdBytes >= 64 ? 8 : 4;
  // The vectors across a register tile, and the register tiles across a tile.
  constexpr std::array<std::array<int64_t, 2>, 6> kShapes = {
      {{1, 1}, {2, 1}, {2, 2}, {3, 1}, {3, 2}, {3, 4}}};
  for (auto [vectors, across] : kShapes) {
    auto addWith = [&](bool promote, int64_t columns, int64_t keys) {
      int64_t height = vectors == 1 ? 8 : rows;
      columns = roundUp(columns, height);
      return add({.tile = {columns, across * vectors * lanes, keys},
                  .instruction = Instruction::Simd,
                  .workers = {columns / height, across},
                  .vector = lanes,
                  .swap = true,
                  .promote = promote},
                 /*maySplit=*/vectors == 1);
    };
    bool isAdded = false;
    for (int64_t keys : {128, 32, 8})
      isAdded = isAdded || addWith(true, p.width, keys);
    for (int64_t columns : {p.width, std::min<int64_t>(p.width, 32)})
      isAdded = isAdded || (vectors == 1 && addWith(false, columns, 8));
  }
}

/// Instructions for each score: its maximum, its weight, their sum and a cast.
constexpr double kSoftmaxInstructions = 7;

cost::LinearProfile gpuProfileOf(const AttentionProblem &p, const Schedule &s,
                                 const ir::Target &target) {
  // In cycles: the waits of one step, and those at the two ends of a tile.
  constexpr double kStepLatency = 300, kTileLatency = 2500, kSumLaunch = 4000;
  constexpr double kSlotsPerCycle = 128;
  // One multiprocessor can load this many times its share of the bandwidth,
  // and the blocks of a head find most keys in the cache.
  constexpr double kBurst = 1.3;
  ThreadPlan plan = planThreads(s, p.accumulatorBytes(s));
  int64_t registers = std::min(plan.registers, plan.accumulatorRegisters +
                                                   s.mma().spareRegisters);
  double blocks =
      real(s.resident ? s.resident
                      : blocksThatFit(plan.threads(), registers,
                                      p.sharedBytes(s), target.sharedBytes));
  double scores = real(s.tile[0] * s.tile[2]);
  double products = scores * real(p.tileDepth(s) + s.tile[1]) /
                    s.mma().peakRate(p.operandTypes(s)[0], target);
  if (!s.mma().usesTensorCores) {
    // Each FMA's operands come from shared memory, or from further away.
    double reads = real(s.workers[0]) / real(s.tile[0]) +
                   real(s.workers[1]) / real(s.tile[2]);
    products *= 1 + reads * (s.promote ? 2 : 8);
  }
  double softmax = (scores * (kSoftmaxInstructions + real(p.codeSize)) +
                    real(s.tile[0] * s.tile[1])) /
                   kSlotsPerCycle;
  double turns = blocks * real(s.workerThreads()) / ir::kWarpgroupThreads;
  double waits = kStepLatency * (s.copy == Copy::Threads ? 4 : 1);
  double computing =
      blocks * std::max(products, softmax) +
      (blocks * std::min(products, softmax) + waits) / std::max(turns, 1.0);
  double bytes =
      real(s.tile[2] * (p.depth * p.k.bytes() + p.width * p.v.bytes()));
  double loading = blocks * bytes * real(target.multiprocessors) *
                   cost::kGigahertz / real(target.gigabytesPerSecond) / kBurst;
  if (s.tile[0] > kGroupRows)
    loading = std::min(loading, computing * kBurst);
  return {.workers = blocks * real(target.multiprocessors),
          .tile = {real(s.tile[0]), real(s.tile[1]), real(s.tile[2])},
          .eachTile = {kTileLatency, std::max(computing, loading)},
          .sumLaunch = kSumLaunch};
}

cost::LinearProfile cpuProfileOf(const AttentionProblem &p, const Schedule &s,
                                 const ir::Target &target) {
  constexpr double kTileCycles = 500, kLaunchCycles = 5000;
  // For each element of K and V, and for each vector of scores.
  constexpr double kLoadCycles = 0.4, kSoftmaxCycles = 20;
  auto [rows, columns] = registerTile(s);
  double lanes = real(s.vector), vectors = real(columns) / lanes;
  // The loads of a register tile's operands, for each of its FMAs.
  double loads = 1 / vectors + 1 / real(rows);
  double perScore = real(p.depth + s.tile[0]) * (1 + loads / 4) *
                        (s.promote ? 1 : 4) /
                        s.mma().peakRate(p.accumulatorType, target) +
                    (kSoftmaxCycles + real(p.codeSize) / 2) / lanes;
  double results = real(s.tile[0] * s.tile[1]) / lanes;
  return {.workers = real(target.multiprocessors),
          .tile = {real(s.tile[1]), real(s.tile[0]), real(s.tile[2])},
          .granule = {real(columns), 1},
          .eachTile = {kTileCycles + 4 * results, 2 * results,
                       kLoadCycles * real(p.depth + s.tile[0])},
          .eachRow = {real(p.depth + s.tile[0]) / 2, 0, perScore},
          .sumLaunch = kLaunchCycles};
}

} // namespace

std::vector<ProfiledSchedule> listCandidates(const AttentionProblem &problem,
                                             const ir::Target &target) {
  std::vector<ProfiledSchedule> candidates;
  for (const Schedule &s : AttentionLister(problem, target).run())
    candidates.push_back({s, s.mma().isSingleThreaded
                                 ? cpuProfileOf(problem, s, target)
                                 : gpuProfileOf(problem, s, target)});
  return candidates;
}

std::vector<Schedule> rankSchedules(const AttentionProblem &problem,
                                    const ir::Target &target) {
  std::multimap<double, Schedule> timed;
  for (auto [schedule, profile] : listCandidates(problem, target)) {
    cost::Forecast time =
        cost::forecast(profile, problem.sizes(), schedule.splitK);
    schedule.splitK = time.slices;
    timed.emplace(time.cycles, schedule);
  }
  std::vector<Schedule> ranked;
  llvm::append_range(ranked, llvm::make_second_range(timed));
  return ranked;
}

} // namespace hetero::passes
