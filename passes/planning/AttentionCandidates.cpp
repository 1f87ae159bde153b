// Lists the schedules of attention that are worth trying, and estimates them.
//
// The products and the softmax of one warp cannot overlap, but those of several
// do. So a step of the loop over keys has a part that each warp on a scheduler
// adds to, and a part that they hide from each other. That is linear in the
// keys, and the runtime's model of linear kernels chooses at each launch.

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

/// Enough for a scale, and for the bounds of a causal or sliding window.
constexpr int64_t kShortCode = 24;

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
      addSimdForFewQueries();
    } else {
      addWgmma();
      addMmaSync();
      addCoopMatrix();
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
  void addCoopMatrix();
  void addFma();
  void addSimd();
  void addSimdForFewQueries();
  int64_t countLanes() const {
    constexpr int64_t kMostLanes = 16;
    return std::clamp<int64_t>(
        target.simdBytes / ir::elementBytes(p.accumulatorType), 1, kMostLanes);
  }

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
  // A wgmma that is short of registers is serialised, which is far worse than a
  // spill.
  ThreadPlan plan = planThreads(s, p.accumulatorBytes(s));
  int64_t spare = p.tensors > 0 || p.codeSize > kShortCode ? 48 : 32;
  if (s.specialize && plan.registers < plan.accumulatorRegisters + spare)
    return false;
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
    for (int64_t keys : {128, 96, 64})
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
                        4, blocks, /*maySplit=*/groups == 1 && blocks < 3);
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

/// The most keys that fit, of the most queries.
void AttentionLister::addCoopMatrix() {
  int64_t columns = roundUp(p.width, 16);
  if (columns * kWarpRows / ir::kWarpThreads > target.accumulatorRegisters)
    return;
  for (int64_t warps : {4, 2, 1})
    for (int64_t keys : {64, 32, 16})
      if (keys <= target.accumulatorRegisters &&
          add({.tile = {warps * kWarpRows, columns, keys},
               .instruction = Instruction::CoopMatrix,
               .workers = {warps, 1},
               .vector = 8,
               .promote = true},
              /*maySplit=*/true))
        return;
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
  int64_t lanes = countLanes();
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

void AttentionLister::addSimdForFewQueries() {
  constexpr int64_t kMostVectors = 8, kLeastKeys = 64;
  int64_t lanes = countLanes();
  for (int64_t rows : {1, 4}) {
    int64_t vectors =
        std::min({kMostVectors, (target.simdBytes >= 64 ? 16 : 8) / rows,
                  llvm::divideCeilSigned(p.width, lanes)});
    int64_t part = vectors * lanes, columns = roundUp(p.width, part);
    add({.tile = {rows, columns, roundUp(kLeastKeys, part)},
         .instruction = Instruction::Simd,
         .workers = {1, columns / part},
         .vector = lanes},
        /*maySplit=*/true);
  }
}

/// The constants are fitted to timings of wgmma on an H200.
cost::LinearProfile gpuProfileOf(const AttentionProblem &p, const Schedule &s,
                                 const ir::Target &target) {
  constexpr double kInstructionsPerScore = 7.5, kSlotsPerCycle = 128;
  constexpr double kSumLaunch = 5000;
  // One multiprocessor can load this many times its share of the bandwidth.
  constexpr double kBurst = 1.3;
  ThreadPlan plan = planThreads(s, p.accumulatorBytes(s));
  int64_t registers = std::min(plan.registers, plan.accumulatorRegisters +
                                                   s.mma().spareRegisters);
  double blocks =
      real(s.resident ? s.resident
                      : blocksThatFit(plan.threads(), registers,
                                      p.sharedBytes(s), target.sharedBytes));
  // The cycles of a step for four warps, which is one on each scheduler.
  double groups =
      std::max(real(s.workerThreads()) / ir::kWarpgroupThreads, 1.0);
  double rows = real(s.tile[0]) / groups, scores = rows * real(s.tile[2]);
  double products = scores * real(p.tileDepth(s) + s.tile[1]) /
                    s.mma().peakRate(p.operandTypes(s)[0], target);
  if (!s.mma().usesTensorCores) {
    // Each FMA's operands come from shared memory, or from further away.
    double reads = real(s.workers[0]) / real(s.tile[0]) +
                   real(s.workers[1]) / real(s.tile[2]);
    products *= 1 + reads * (s.promote ? 2 : 8);
  }
  double softmax = (scores * (kInstructionsPerScore + real(p.codeSize) / 4) +
                    rows * real(s.tile[1])) /
                   kSlotsPerCycle;
  double shared =
      products * (s.mma().isAsynchronous ? 0.55 : 0.9) + 0.5 * softmax + 60;
  double hidden =
      0.9 * products + 0.8 * softmax + (s.copy == Copy::Threads ? 1200 : 150);
  double step = blocks * groups * shared + hidden;

  // Another block works while one stores its tile and loads the next queries.
  double ends = blocks > 1 && s.splitK == 1 ? 1500 : 3000;
  // A triangular mask skips half of the steps. Against the rest, the ends count
  // twice, and so does the part of the diagonal's tiles that is masked.
  if (p.skipsByQuery)
    ends = 2 * ends + step * real(s.tile[0]) / real(s.tile[2]);
  // With few queries each block reads its keys from memory, and with many it
  // finds them in the cache. So the term for each row takes this wait back.
  double bytes =
      real(s.tile[2] * (p.depth * p.k.bytes() + p.width * p.v.bytes()));
  double loading = blocks * bytes * real(target.multiprocessors) *
                   cost::kGigahertz / real(target.gigabytesPerSecond) / kBurst;
  // Slices reach less of the bandwidth than whole rows of keys do.
  constexpr double kSlicedLoading = 1.08;
  if (s.splitK > 1)
    loading *= kSlicedLoading;
  double wait = std::max(loading - step, 0.0);
  return {.workers = blocks * real(target.multiprocessors),
          .tile = {real(s.tile[0]), real(s.tile[1]), real(s.tile[2])},
          .eachTile = {ends, step + wait},
          .eachRow = {0, -wait / real(s.tile[0])},
          .sumLaunch = kSumLaunch};
}

cost::LinearProfile cpuProfileOf(const AttentionProblem &p, const Schedule &s,
                                 const ir::Target &target) {
  constexpr double kTileCycles = 500, kLaunchCycles = 5000;
  // For each element of K and V, and for each vector of scores.
  constexpr double kLoadCycles = 1, kSoftmaxCycles = 20;
  auto [rows, columns] = registerTile(s);
  double sizes = real(p.depth + p.width);
  if (!s.swap) {
    // Each score is a dot product, whose lanes are then added up.
    constexpr double kStreamCycles = 0.2, kLaneSumCycles = 6, kStepCycles = 60;
    bool isInLines = p.k.major == Major::K && p.v.major == Major::N;
    double perScore = sizes / (isInLines ? real(s.vector) : 1) + kLaneSumCycles;
    return {.workers = real(target.multiprocessors),
            .tile = {real(s.tile[0]), real(s.tile[1]), real(s.tile[2])},
            .granule = {real(rows), 1},
            .eachTile = {kTileCycles, 0, kStreamCycles * sizes},
            .eachRow = {0, kStepCycles, perScore},
            .sumLaunch = kLaunchCycles};
  }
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
