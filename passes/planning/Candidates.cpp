// Lists schedules in three steps.
//
// 1. A family (wgmma, mma.sync or FMA) proposes tiles. The types decide the
//    depth of a K step, and whether operands are packed.
// 2. `addWithSplit` drops a tile that is far too large for the matrix, and adds
//    it a second time with K split. The cost model says into how many slices.
// 3. `addFitted` gives each as many pipeline stages as fit shared memory and an
//    order of tiles, and keeps it if it is legal.
//
// Take bf16 512x512x8192 on 132 multiprocessors. The wgmma family proposes
// 128x128x64 among others. Step 2 keeps it whole and split, as its 16 tiles
// would leave most of the chip idle. A stage takes 32 KiB, so step 3 finds room
// for 6 beside the buffers that stage the results.

#include "passes/planning/Candidates.h"

#include "dialects/hetero/Views.h"
#include "passes/planning/CoopCandidates.h"
#include "passes/planning/FitSchedule.h"
#include "passes/planning/Groups.h"
#include "passes/planning/PackedCandidates.h"
#include "passes/planning/Resources.h"
#include "passes/planning/ScheduleRules.h"

#include <numeric>

using namespace mlir;

namespace hetero::passes {
namespace {

using ir::Copy;
using ir::Instruction;
using ir::Schedule;

/// Bytes along K of an operand's tile: one line of the widest swizzle.
constexpr int64_t kLineBytes = 128;
/// Accumulator registers to a thread with which two blocks fit the register
/// file, and to a block with which four do.
constexpr int64_t kSmallAccumulator = 64;
constexpr int64_t kTinyBlock = 5120;
/// The most accumulator registers for FMAs and mma.sync. Only NVIDIA's GPUs are
/// known to have so many.
constexpr int64_t kLargeAccumulator = 128;
constexpr int64_t kPortableAccumulator = 16;
/// Room for three pipeline stages of the largest mma.sync tile.
constexpr int64_t kAmpleSharedBytes = int64_t{144} << 10;
constexpr int64_t kShortLoop = 2; ///< In K steps.
/// A tile of at most so many elements gains from a deeper K step, if it is
/// multiplied synchronously.
constexpr int64_t kSmallTile = 4096;

struct TileShape {
  std::array<int64_t, 2> tile, workers;
  bool operator==(const TileShape &) const = default;
};

bool needsPack(const Problem &problem, const Schedule &schedule) {
  return problem.packed(problem.a, schedule) ||
         problem.packed(problem.b, schedule);
}

/// A tile may reach past the matrix, but not by half, unless it is the least of
/// its family.
bool isTooLarge(const Problem &kernel, const Schedule &schedule) {
  auto isTooLong = [&](int axis, int64_t size, int64_t least) {
    int64_t span = schedule.tile[axis] * schedule.cluster[axis];
    return span > least && span >= 2 * size;
  };
  auto [rows, columns] = schedule.mma().smallestTile;
  return isTooLong(0, kernel.m, rows) || isTooLong(1, kernel.n, columns);
}

/// The warps for a tile of f64 that a producer feeds, if any suit it. A warp
/// stalls at the start of each step, so each scheduler should have two or more,
/// and that leaves registers only for a small accumulator. Among grids of as
/// many warps, the one whose parts are squarest reads the least.
std::optional<std::array<int64_t, 2>> warpsForF64(int64_t rows,
                                                  int64_t columns) {
  for (int64_t warps : {8, 12, 4}) {
    if (2 * rows * columns > kSmallAccumulator * warps * ir::kWarpThreads)
      continue;
    std::optional<std::array<int64_t, 2>> best;
    auto reads = [&](std::array<int64_t, 2> grid) {
      return rows / grid[0] + columns / grid[1];
    };
    for (int64_t down = 1; down <= warps; ++down) {
      std::array<int64_t, 2> grid = {down, warps / down};
      bool divides = warps % down == 0 && rows % (grid[0] * kWarpRows) == 0 &&
                     columns % (grid[1] * kWarpRows) == 0;
      if (divides && (!best || reads(grid) < reads(*best)))
        best = grid;
    }
    if (best)
      return best;
  }
  return std::nullopt;
}

class CandidateList {
public:
  CandidateList(const Problem &problem, const ir::Target &target)
      : problem(problem), target(target) {}

  void addFma();
  void addMmaSync();
  void addWgmma();

  std::vector<Schedule> schedules;

private:
  /// Whether the epilogue needs many registers beside the accumulator.
  bool isBusy() const {
    return problem.epilogueTensors || problem.epilogueOps > 8 ||
           !problem.result.aligned || problem.a.scale || problem.b.scale;
  }
  /// Whether a producer warp can feed the largest tiles.
  bool suitsProducer() const {
    return target.hasTma() && target.hasRegisterReallocation();
  }
  int64_t accumulatorOf(const TileShape &shape, Instruction instruction) const {
    Schedule schedule{.tile = {shape.tile[0], shape.tile[1], 1},
                      .instruction = instruction,
                      .workers = shape.workers};
    return planThreads(schedule, problem.accumulatorBytes(schedule))
        .accumulatorRegisters;
  }
  SmallVector<TileShape> withNarrower(ArrayRef<TileShape> shapes) const;
  std::optional<Schedule> tensorCoreBase(Instruction instruction,
                                         Copy copy) const;
  void addFmaByThreads(Schedule schedule, int64_t accumulator);
  void addFmaByCpAsync(Schedule schedule);
  void addFmaByTma(Schedule schedule);
  void addMmaSyncTile(Schedule schedule, const TileShape &shape);
  void addF64ByTma(Schedule schedule);
  void addWithProducer(Schedule schedule);
  void addWgmmaTile(Schedule schedule);
  void addWithSplit(Schedule schedule, int64_t sharers = 1);
  void addFitted(Schedule schedule, int64_t sharers);

  const Problem &problem;
  const ir::Target &target;
};

/// `shapes`, and for several products also those that leave each a half or a
/// quarter of the side that they do not share.
SmallVector<TileShape>
CandidateList::withNarrower(ArrayRef<TileShape> shapes) const {
  SmallVector<TileShape> all(shapes);
  bool isSwapped = problem.result.major == Major::M;
  int side = (problem.a.count > 1) != isSwapped ? 0 : 1;
  for (int64_t parts = 2; parts < 2 * problem.products; parts *= 2)
    for (TileShape shape : shapes) {
      shape.tile[side] /= parts;
      if (shape.tile[side] >= shape.workers[side] &&
          !llvm::is_contained(all, shape))
        all.push_back(shape);
    }
  return all;
}

/// Completes `schedule`, whose `stages` and `staging` are the most it can use,
/// so that `sharers` blocks fit a multiprocessor's shared memory.
void CandidateList::addFitted(Schedule schedule, int64_t sharers) {
  schedule.overlap = target.hasDependentLaunch();
  Problem kernel = problem.scheduled(schedule);
  schedule.group = chooseGroup(kernel, schedule, target);
  int64_t room = (target.sharedBytes + kReservedSharedBytes) / sharers -
                 kReservedSharedBytes;
  fitSharedMemory(kernel, schedule, room);
  if (!checkSchedule(problem, schedule, target))
    schedules.push_back(schedule);
}

/// Adds `schedule`, whole and with K split.
void CandidateList::addWithSplit(Schedule schedule, int64_t sharers) {
  Problem kernel = problem.scheduled(schedule);
  if (isTooLarge(kernel, schedule))
    return;
  addFitted(schedule, sharers);
  // Clusters are placed badly while the kernel that sums the slices is waiting
  // to run.
  if (!problem.mayUseWorkspace || problem.slices > 1 || schedule.teams > 1 ||
      schedule.clusterBlocks() > 1 || kernel.k < 4 * schedule.tile[2])
    return;
  schedule.splitK = 2;
  addFitted(schedule, sharers);
}

/// Threads load the next step into registers while they multiply this one.
void CandidateList::addFmaByThreads(Schedule schedule, int64_t accumulator) {
  bool isLarge = accumulator > kSmallAccumulator;
  schedule.stages = 2;
  schedule.tile[2] = isLarge ? 8 : 16;
  // A large accumulator leaves no registers for guards or a long epilogue.
  if (!isLarge || (problem.a.aligned && problem.b.aligned && !isBusy() &&
                   !problem.a.code && !problem.b.code))
    addWithSplit(schedule);
  // A small tile mostly waits for memory, and does so once in a step.
  schedule.tile[2] = 2 * kLineBytes / ir::elementBytes(problem.accumulatorType);
  if (accumulator <= 4)
    addWithSplit(schedule);
}

/// Adds a persistent kernel whose producer warp feeds FMAs or mma.sync by TMA.
void CandidateList::addWithProducer(Schedule schedule) {
  schedule.copy = Copy::Tma;
  schedule.specialize = true;
  schedule.resident = 1;
  schedule.stages = 6;
  schedule.pack = needsPack(problem, schedule);
  addWithSplit(schedule);
  schedule.tile[2] *= 2;
  if (schedule.tile[0] * schedule.tile[1] <= kSmallTile &&
      schedule.tile[2] <= problem.k)
    addWithSplit(schedule);
}

void CandidateList::addFmaByCpAsync(Schedule schedule) {
  schedule.stages = 4;
  schedule.tile[2] = kLineBytes / ir::elementBytes(problem.accumulatorType);
  schedule.copy = Copy::CpAsync;
  schedule.pack = needsPack(problem, schedule);
  addWithSplit(schedule);
}

/// Tiles come in steps of 32, so that some fill the last wave at any size. Two
/// warps for each scheduler hide each other's waits, unless the tile is so
/// small that they would mostly read shared memory.
void CandidateList::addFmaByTma(Schedule schedule) {
  // A thread holds a whole vector's depth of the shorter side at once, so an
  // operand that alone is read along K takes the longer one.
  Problem kernel = problem.scheduled(schedule);
  bool isWide = kernel.a.major != Major::K && kernel.b.major == Major::K;
  int64_t depth = kLineBytes / ir::elementBytes(problem.accumulatorType);
  for (int64_t length : {256, 192, 160, 128, 96, 64, 32})
    for (int64_t width : {128, 96, 64, 32}) {
      int64_t rows = isWide ? width : length, columns = isWide ? length : width;
      schedule.tile = {rows, columns, depth};
      schedule.workers = {16, 16};
      if (rows * columns < kSmallTile)
        schedule.workers[rows <= columns ? 0 : 1] = 8;
      if (length <= 4 * width &&
          accumulatorOf({{rows, columns}, schedule.workers},
                        Instruction::Fma) <= kLargeAccumulator)
        addWithProducer(schedule);
    }
}

void CandidateList::addFma() {
  static constexpr TileShape kShapes[] = {
      {{256, 128}, {16, 16}}, {{128, 128}, {16, 16}}, {{128, 64}, {16, 8}},
      {{64, 64}, {16, 16}},   {{64, 64}, {8, 8}},     {{48, 48}, {8, 8}},
      {{32, 32}, {8, 8}},     {{24, 24}, {8, 8}},     {{16, 64}, {8, 16}},
      {{64, 16}, {16, 8}},    {{16, 16}, {8, 8}},     {{4, 64}, {2, 32}},
      {{64, 4}, {32, 2}}};
  int64_t most =
      target.kind == ir::Target::Kind::Nvidia
          ? kLargeAccumulator
          : std::max(target.accumulatorRegisters, kPortableAccumulator);
  Schedule schedule{.vector = ir::kVectorBytes /
                              ir::elementBytes(problem.accumulatorType),
                    .swap = problem.result.major == Major::M,
                    .promote = true};
  if (suitsProducer())
    addFmaByTma(schedule);
  SmallVector<TileShape> shapes = withNarrower(kShapes);
  // A small result gets the tile that just covers it.
  if (std::max(problem.m, problem.n) < 64) {
    auto cover = [](int64_t size) {
      return 8 * llvm::divideCeilSigned(std::max<int64_t>(size, 1), 8);
    };
    TileShape snug{{cover(problem.m), cover(problem.n)}, {8, 8}};
    if (schedule.swap)
      std::swap(snug.tile[0], snug.tile[1]);
    if (!llvm::is_contained(shapes, snug))
      shapes.push_back(snug);
  }
  for (const TileShape &shape : shapes) {
    int64_t accumulator = accumulatorOf(shape, Instruction::Fma);
    if (accumulator > most)
      continue;
    schedule.tile = {shape.tile[0], shape.tile[1], 1};
    schedule.workers = shape.workers;
    addFmaByThreads(schedule, accumulator);
    // A larger tile has no issue slots to spare for its own copies.
    if (accumulator < kSmallAccumulator)
      addFmaByCpAsync(schedule);
  }
}

/// The fields that follow from the types, if `instruction` can take them.
std::optional<Schedule> CandidateList::tensorCoreBase(Instruction instruction,
                                                      Copy copy) const {
  Schedule schedule{.instruction = instruction, .vector = 16, .promote = true};
  schedule.splitPrecision = problem.precision == ir::Precision::F32x ||
                            (problem.accumulatorType.isInteger(32) &&
                             !problem.operandType(problem.a, instruction));
  Problem split = problem.scheduled(schedule);
  Type type = split.operandType(split.a, instruction);
  if (!type || (schedule.splitPrecision && !problem.mayUseWorkspace))
    return std::nullopt;
  int64_t bytes = ir::elementBytes(type);
  schedule.tile[2] = kLineBytes / bytes;
  for (const Matrix *operand : {&problem.a, &problem.b})
    if (operand->scale)
      schedule.tile[2] = std::gcd(schedule.tile[2], operand->scale->depth);
    else if (operand->im2col && copy == Copy::Tma)
      schedule.tile[2] = std::gcd(schedule.tile[2], operand->im2col->channels);
  // Scaling each step's sum promotes the accumulator anyway.
  schedule.flush = isa<FloatType>(problem.accumulatorType) &&
                   (bytes == 1 || schedule.splitPrecision) &&
                   !problem.isScaledEachStep(schedule);
  schedule.copy = copy;
  schedule.pack = needsPack(split, schedule);
  return schedule;
}

void CandidateList::addMmaSyncTile(Schedule schedule, const TileShape &shape) {
  int64_t accumulator = accumulatorOf(shape, Instruction::MmaSync);
  bool isLarge = accumulator > kSmallAccumulator;
  bool byThreads = schedule.copy == Copy::Threads;
  // Carrying operands, or flushing, takes the registers of a large accumulator.
  if (accumulator > kLargeAccumulator ||
      (isLarge && (byThreads || schedule.flush)))
    return;
  bool isShallow = byThreads || 2 * problem.k <= schedule.tile[2] ||
                   (isLarge && target.sharedBytes < kAmpleSharedBytes);
  schedule.tile = {shape.tile[0], shape.tile[1],
                   schedule.tile[2] / (isShallow ? 2 : 1)};
  schedule.workers = shape.workers;
  schedule.swap = problem.result.major == Major::M;
  schedule.stages = byThreads ? 2 : isLarge ? 3 : 4;
  schedule.staging = problem.result.bytes() < 8 ? 1 : 0;
  addWithSplit(schedule);
  // A block that fills the multiprocessor has no other to hide its barriers.
  schedule.tile[2] *= 2;
  if (isLarge && schedule.workerThreads() > ir::kWarpgroupThreads)
    addWithSplit(schedule);
}

/// f64 has no wgmma, but gains as much from TMA as the types that do.
void CandidateList::addF64ByTma(Schedule schedule) {
  static constexpr int64_t kSides[] = {128, 96, 64, 48, 32, 16};
  int64_t line = schedule.tile[2];
  schedule.swap = problem.result.major == Major::M;
  for (int64_t rows : kSides)
    for (int64_t columns : kSides)
      if (auto warps = warpsForF64(rows, columns)) {
        bool isLarge = rows * columns > 2 * kSmallTile;
        schedule.tile = {rows, columns, isLarge ? line : 2 * line};
        schedule.workers = *warps;
        addWithProducer(schedule);
      }
}

void CandidateList::addMmaSync() {
  static constexpr TileShape kShapes[] = {
      {{128, 256}, {2, 4}}, {{128, 128}, {2, 2}}, {{128, 128}, {2, 4}},
      {{64, 128}, {2, 2}},  {{64, 64}, {2, 2}},   {{32, 64}, {1, 4}},
      {{16, 64}, {1, 4}},   {{64, 16}, {4, 1}},   {{32, 32}, {2, 2}}};
  std::optional<Schedule> base =
      tensorCoreBase(Instruction::MmaSync, Copy::CpAsync);
  if (!base)
    return;
  if (problem.accumulatorType.isF64() && suitsProducer())
    addF64ByTma(*base);
  for (const TileShape &shape : withNarrower(kShapes))
    addMmaSyncTile(*base, shape);
  // Copying by threads is only for operands that cp.async cannot take as they
  // are.
  if (!std::exchange(base->pack, false) && problem.a.aligned &&
      problem.b.aligned)
    return;
  base->copy = Copy::Threads;
  for (const TileShape &shape : withNarrower(kShapes))
    addMmaSyncTile(*base, shape);
}

/// Adds a tile alone, in clusters, and with less shared memory.
void CandidateList::addWgmmaTile(Schedule schedule) {
  // ptxas wants some registers beside the accumulator, an epilogue more.
  ThreadPlan plan = planThreads(schedule, problem.accumulatorBytes(schedule));
  Problem kernel = problem.scheduled({.swap = schedule.swap});
  int64_t spare = (isBusy() ? 40 : 32) + scalesPerThread(schedule, kernel);
  // Each result that is strided along the tile's N has an address for every
  // pair of columns, which stays in registers from tile to tile.
  if (kernel.result.count > 1 && kernel.result.major != Major::N)
    spare += kernel.result.count * schedule.tile[1] / 2;
  if (plan.accumulatorRegisters + spare > plan.registers)
    return;
  addWithSplit(schedule);
  static constexpr std::array<int64_t, 2> kClusters[] = {
      {2, 1}, {1, 2}, {2, 2}, {4, 1}, {1, 4}};
  for (std::array<int64_t, 2> cluster : kClusters) {
    Schedule clustered = schedule;
    clustered.cluster = cluster;
    // Large clusters leave multiprocessors idle, which only one wave can
    // afford.
    if (clustered.clusterBlocks() == 2 || schedule.teams == 1)
      addWithSplit(clustered);
  }
  if (plan.accumulatorRegisters > kSmallAccumulator || schedule.teams > 1)
    return;
  // A small block can leave room for the next kernel's, or for more of its own,
  // which pays where a tile is mostly start and end.
  addWithSplit(schedule, 2);
  if (problem.k > kShortLoop * schedule.tile[2])
    return;
  schedule.resident =
      plan.threads() * plan.accumulatorRegisters <= kTinyBlock ? 4 : 2;
  addWithSplit(schedule, schedule.resident);
}

void CandidateList::addWgmma() {
  std::optional<Schedule> base = tensorCoreBase(Instruction::Wgmma, Copy::Tma);
  if (!base)
    return;
  Schedule schedule = *base;
  schedule.specialize = true;
  schedule.resident = 1;
  schedule.stages = 16;
  schedule.staging = 2;
  // A short K gets a step that it fills more than half.
  while (schedule.tile[2] >= 2 * problem.k &&
         schedule.tile[2] > base->tile[2] / 4)
    schedule.tile[2] /= 2;
  // With two consumer groups the kernel is ping-pong: they take tiles in turn.
  struct Arrangement {
    int64_t rows, warpgroups, teams;
  };
  static constexpr Arrangement kShapes[] = {{128, 2, 1}, {256, 2, 1},
                                            {192, 3, 1}, {64, 1, 1},
                                            {64, 1, 2},  {128, 1, 2}};
  for (bool swap : {false, true})
    for (const Arrangement &shape : kShapes)
      for (int64_t columns : {256, 240, 224, 208, 192, 176, 160, 144, 128, 112,
                              96, 80, 64, 48, 32, 16, 8}) {
        schedule.swap = swap;
        schedule.tile[0] = shape.rows;
        schedule.tile[1] = columns;
        schedule.workers = {shape.warpgroups, 1};
        schedule.teams = shape.teams;
        addWgmmaTile(schedule);
        // Deeper steps halve a small tile's trips through the barriers.
        Schedule deep = schedule;
        deep.tile[2] *= 2;
        if (shape.rows + columns <=
                (problem.isScaledEachStep(deep) ? 256 : 192) &&
            deep.tile[2] <= problem.k)
          addWgmmaTile(deep);
      }
}

} // namespace

std::vector<Schedule> listCandidates(const Problem &problem,
                                     const ir::Target &target) {
  CandidateList list(problem, target);
  addCoopCandidates(problem, target, list.schedules);
  if (target.hasWgmma())
    list.addWgmma();
  if (target.hasMmaSync())
    list.addMmaSync();
  list.addFma();
  addPackedCandidates(problem, target, list.schedules);
  if (problem.isGrouped)
    keepForGroups(list.schedules, problem, target);
  return std::move(list.schedules);
}

} // namespace hetero::passes
