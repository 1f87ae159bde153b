#include "passes/planning/Candidates.h"

#include "dialects/hetero/Limits.h"
#include "dialects/hetero/Views.h"
#include "passes/planning/CostModel.h"
#include "passes/planning/Resources.h"
#include "passes/planning/ScheduleRules.h"

using namespace mlir;

namespace hetero::passes {
namespace {

using ir::Copy;
using ir::Instruction;
using ir::Schedule;

/// Bytes along K of an operand's tile: one line of the widest swizzle.
constexpr int64_t kLineBytes = 128;
/// Sums to a thread with which two blocks fit the registers, and sums to a
/// block with which four do.
constexpr int64_t kSmallSums = 64;
constexpr int64_t kTinyBlock = 5120;
constexpr int64_t kShortLoop = 2; ///< In K steps.
/// A shorter slice of K does not repay a second kernel.
constexpr int64_t kLeastSlice = 256;

/// In cycles. An early start saves a longer kernel no more than 3%.
constexpr double kShortKernel = 25000;

struct Shape {
  std::array<int64_t, 2> tile, workers;
};

bool needsPack(const Problem &problem, const Schedule &schedule) {
  return problem.packed(problem.a, schedule) ||
         problem.packed(problem.b, schedule);
}

double countTiles(const Problem &kernel, const Schedule &schedule) {
  return static_cast<double>(std::max<int64_t>(kernel.batch, 1)) *
         std::ceil(std::max(1.0, 1.0 * kernel.m / schedule.tile[0])) *
         std::ceil(std::max(1.0, 1.0 * kernel.n / schedule.tile[1]));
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
  /// Whether the epilogue needs many registers beside the sums.
  bool isBusy() const {
    return problem.epilogueTensors || problem.epilogueOps > 8 ||
           !problem.result.aligned;
  }
  int64_t sumRegisters(const Shape &shape, Instruction instruction) const {
    return planThreads({.tile = {shape.tile[0], shape.tile[1], 1},
                        .instruction = instruction,
                        .workers = shape.workers},
                       ir::elementBytes(problem.sumType))
        .sumRegisters;
  }
  std::optional<Schedule> tensorCoreBase(Instruction instruction,
                                         Copy copy) const;
  bool isPlacedBadly(const Schedule &schedule, int64_t sharers) const;
  void addWgmmaTile(Schedule schedule);
  void addWithSplits(Schedule schedule, int64_t sharers = 1);
  void addFitted(Schedule schedule, int64_t sharers);

  const Problem &problem;
  const ir::Target &target;
};

/// Blocks that start early go wherever the kernel before them leaves room, and
/// not evenly over the chip. Where that can cost a fifth of the time or more,
/// it outweighs the microsecond that an early start saves.
bool CandidateList::isPlacedBadly(const Schedule &schedule,
                                  int64_t sharers) const {
  // Several fit one multiprocessor, which may then get twice its share.
  if (schedule.instruction != Instruction::Wgmma)
    return estimateCycles(problem, schedule, target) > kShortKernel;
  // A kernel that streams an operand from memory is slow after one that left a
  // part of the chip idle, but too little to hold all of its blocks.
  Problem kernel = problem.scheduled(schedule);
  bool streams = kernel.m <= schedule.tile[0] || kernel.n <= schedule.tile[1];
  double waves = countTiles(kernel, schedule) /
                 static_cast<double>(target.multiprocessors);
  double lastWave = waves - std::floor(waves);
  return streams && sharers == 1 && schedule.splitK == 1 && waves < 2 &&
         lastWave > 0.5 && lastWave < 0.8;
}

/// Completes `schedule`, whose `stages` and `staging` are the most it can use,
/// so that `sharers` blocks fit a multiprocessor's shared memory.
void CandidateList::addFitted(Schedule schedule, int64_t sharers) {
  Problem kernel = problem.scheduled(schedule);
  schedule.overlap = target.hasLaunchOverlap();
  // A wave's tiles should form a square, which reads the least.
  auto side = static_cast<int64_t>(
      std::sqrt(static_cast<double>(target.multiprocessors * schedule.tile[1]) /
                static_cast<double>(schedule.tile[0])));
  schedule.group = std::clamp<int64_t>(side / schedule.cluster[0], 1, 64);

  if (schedule.staging) {
    BufferLayout staging = stagingBuffer(schedule, kernel.result.type);
    bool fits = staging.swizzle && kernel.result.major == Major::N;
    schedule.staging = !fits ? 0 : kernel.result.aligned ? schedule.staging : 1;
  }
  int64_t room = (target.sharedBytes + kReservedSharedBytes) / sharers -
                 kReservedSharedBytes;
  auto stagesWith = [&](int64_t staging) {
    Schedule one = schedule;
    one.stages = 1;
    one.staging = 0;
    int64_t slot = sharedBytes(one, kernel);
    one.staging = staging;
    return std::min(schedule.stages,
                    1 + (room - sharedBytes(one, kernel)) / slot);
  };
  // A short ring needs another slot more than results need a second buffer.
  if (int64_t stages = stagesWith(schedule.staging);
      schedule.staging > 1 && stages < 5 && stagesWith(1) > stages)
    schedule.staging = 1;
  schedule.stages = std::max<int64_t>(stagesWith(schedule.staging), 1);
  if (checkSchedule(problem, schedule, target))
    return;
  schedule.overlap = schedule.overlap && !isPlacedBadly(schedule, sharers);
  schedules.push_back(schedule);
}

/// Adds `schedule`, and its splits of K that come close to filling the chip.
void CandidateList::addWithSplits(Schedule schedule, int64_t sharers) {
  Problem kernel = problem.scheduled(schedule);
  // A tile may reach past the matrix, but not by half.
  auto wastes = [](int64_t tile, int64_t size, int64_t least) {
    return tile > least && tile >= 2 * size;
  };
  bool wgmma = schedule.instruction == Instruction::Wgmma;
  if (wastes(schedule.tile[0] * schedule.cluster[0], kernel.m,
             wgmma ? 64 : 32) ||
      wastes(schedule.tile[1] * schedule.cluster[1], kernel.n, wgmma ? 16 : 32))
    return;
  addFitted(schedule, sharers);
  // Clusters are placed badly while the kernel that adds up is waiting to run.
  if (!problem.mayUseWorkspace || schedule.teams > 1 ||
      schedule.clusterBlocks() > 1)
    return;
  double tiles = countTiles(kernel, schedule);
  int64_t most = kernel.k / std::max(kLeastSlice, 2 * schedule.tile[2]),
          previous = 1;
  for (double waves : {0.5, 1.0, 2.0}) {
    auto slices = static_cast<int64_t>(waves * target.multiprocessors / tiles);
    schedule.splitK = std::min<int64_t>({slices, most, ir::kMaxSlices});
    if (schedule.splitK > previous)
      addFitted(schedule, sharers);
    previous = std::max(previous, schedule.splitK);
  }
}

void CandidateList::addFma() {
  static constexpr Shape kShapes[] = {
      {{256, 128}, {16, 16}}, {{128, 128}, {16, 16}}, {{128, 64}, {16, 8}},
      {{64, 64}, {16, 16}},   {{64, 64}, {8, 8}},     {{48, 48}, {8, 8}},
      {{40, 40}, {8, 8}},     {{32, 32}, {8, 8}},     {{24, 24}, {8, 8}},
      {{16, 64}, {8, 16}},    {{64, 16}, {16, 8}},    {{16, 16}, {8, 8}},
      {{4, 64}, {2, 32}},     {{64, 4}, {32, 2}}};
  int64_t bytes = ir::elementBytes(problem.sumType);
  for (const Shape &shape : kShapes) {
    int64_t registers = sumRegisters(shape, Instruction::Fma);
    // Only NVIDIA's GPUs are known to have the registers for large shares.
    if (registers > (target.kind == ir::Target::Kind::Nvidia ? 128 : 16))
      continue;
    Schedule schedule{
        .tile = {shape.tile[0], shape.tile[1], registers > 64 ? 8 : 16},
        .workers = shape.workers,
        .vector = ir::kVectorBytes / bytes,
        .swap = problem.result.major == Major::M,
        .promote = true,
        .stages = 2};
    if (registers <= 64 ||
        (problem.a.aligned && problem.b.aligned && !isBusy()))
      addWithSplits(schedule);
    // A small tile mostly waits for memory, and does so once in a step.
    schedule.tile[2] = 2 * kLineBytes / bytes;
    if (registers <= 4)
      addWithSplits(schedule);

    schedule.stages = 4;
    schedule.tile[2] = kLineBytes / bytes / (registers > 64 ? 2 : 1);
    schedule.specialize = target.hasWgmma() && registers >= 64;
    schedule.resident = schedule.specialize ? 1 : 0;
    schedule.copy = schedule.specialize ? Copy::Tma : Copy::CpAsync;
    schedule.pack = needsPack(problem, schedule);
    if (schedule.specialize || registers < 64)
      addWithSplits(schedule);
  }
}

/// The fields that follow from the types, if `instruction` can take them.
std::optional<Schedule> CandidateList::tensorCoreBase(Instruction instruction,
                                                      Copy copy) const {
  Schedule schedule{.instruction = instruction, .vector = 16, .promote = true};
  schedule.splitPrecision = problem.precision == ir::Precision::F32x ||
                            (problem.sumType.isInteger() &&
                             !problem.operandType(problem.a, instruction));
  Problem split = problem.scheduled(schedule);
  Type type = split.operandType(split.a, instruction);
  if (!type || (schedule.splitPrecision && !problem.mayUseWorkspace))
    return std::nullopt;
  int64_t bytes = ir::elementBytes(type);
  schedule.tile[2] = kLineBytes / bytes;
  schedule.flush =
      isa<FloatType>(type) && (bytes == 1 || schedule.splitPrecision);
  schedule.copy = copy;
  schedule.pack = copy != Copy::Threads && needsPack(split, schedule);
  return schedule;
}

void CandidateList::addMmaSync() {
  static constexpr Shape kShapes[] = {
      {{128, 256}, {2, 4}}, {{128, 128}, {2, 2}}, {{128, 128}, {2, 4}},
      {{64, 128}, {2, 2}},  {{64, 64}, {2, 2}},   {{32, 64}, {1, 4}},
      {{16, 64}, {1, 4}},   {{64, 16}, {4, 1}},   {{32, 32}, {2, 2}}};
  for (Copy copy : {Copy::CpAsync, Copy::Threads}) {
    std::optional<Schedule> base = tensorCoreBase(Instruction::MmaSync, copy);
    // Copying by threads is only for operands that would have to be packed.
    if (!base || (copy == Copy::Threads &&
                  !tensorCoreBase(Instruction::MmaSync, Copy::CpAsync)->pack))
      continue;
    for (const Shape &shape : kShapes) {
      Schedule schedule = *base;
      int64_t sums = sumRegisters(shape, Instruction::MmaSync);
      if (sums > (copy == Copy::Threads || schedule.flush ? 64 : 128))
        continue;
      bool shallow = copy == Copy::Threads || 2 * problem.k <= base->tile[2] ||
                     (sums > 64 && target.sharedBytes < 144 * 1024);
      schedule.tile = {shape.tile[0], shape.tile[1],
                       base->tile[2] / (shallow ? 2 : 1)};
      schedule.workers = shape.workers;
      schedule.swap = problem.result.major == Major::M;
      schedule.stages = copy == Copy::Threads ? 2 : sums > 64 ? 3 : 4;
      schedule.staging = problem.result.bytes() < 8 ? 1 : 0;
      addWithSplits(schedule);
      // A block that fills the multiprocessor has no other to hide its
      // barriers.
      schedule.tile[2] *= 2;
      if (sums > 64 && schedule.teamThreads() > ir::kWarpgroupThreads)
        addWithSplits(schedule);
    }
  }
}

void CandidateList::addWgmmaTile(Schedule schedule) {
  // ptxas wants some registers beside the sums, and an epilogue wants more.
  ThreadPlan plan = planThreads(schedule, 4);
  if (plan.sumRegisters + (isBusy() ? 40 : 32) > plan.registers)
    return;
  addWithSplits(schedule);
  for (int axis : {0, 1}) {
    Schedule pair = schedule;
    pair.cluster[axis] = 2;
    addWithSplits(pair);
  }
  if (plan.sumRegisters > kSmallSums || schedule.teams > 1)
    return;
  // A small block can leave room for the next kernel's, or for more of its own,
  // which pays where a tile is mostly start and end.
  addWithSplits(schedule, 2);
  if (problem.k > kShortLoop * schedule.tile[2])
    return;
  schedule.resident = plan.threads() * plan.sumRegisters <= kTinyBlock ? 4 : 2;
  addWithSplits(schedule, schedule.resident);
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
  while (schedule.tile[2] >= 2 * problem.k &&
         schedule.tile[2] > base->tile[2] / 4)
    schedule.tile[2] /= 2;
  struct Arrangement {
    int64_t rows, groups, teams;
  };
  static constexpr Arrangement kShapes[] = {{128, 2, 1}, {256, 2, 1},
                                            {192, 3, 1}, {64, 1, 1},
                                            {64, 1, 2},  {128, 1, 2}};
  for (bool swap : {false, true})
    for (const Arrangement &shape : kShapes)
      for (int64_t columns : {256, 224, 208, 192, 176, 160, 144, 128, 112, 96,
                              80, 64, 48, 32, 16, 8}) {
        schedule.swap = swap;
        schedule.tile[0] = shape.rows;
        schedule.tile[1] = columns;
        schedule.workers = {shape.groups, 1};
        schedule.teams = shape.teams;
        addWgmmaTile(schedule);
        // Deeper steps halve a small tile's trips through the barriers.
        Schedule deep = schedule;
        deep.tile[2] *= 2;
        if (shape.rows + columns <= 192 && deep.tile[2] <= problem.k)
          addWgmmaTile(deep);
      }
}

} // namespace

std::vector<Schedule> listCandidates(const Problem &problem,
                                     const ir::Target &target) {
  CandidateList list(problem, target);
  if (target.hasWgmma())
    list.addWgmma();
  if (target.hasMmaSync())
    list.addMmaSync();
  list.addFma();
  return std::move(list.schedules);
}

} // namespace hetero::passes
