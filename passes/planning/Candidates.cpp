#include "passes/planning/Candidates.h"

#include "dialects/hetero/Views.h"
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

class CandidateList {
public:
  CandidateList(const Problem &problem, const ir::Target &target)
      : problem(problem), target(target) {}

  void addFma();
  void addMmaSync();
  void addWgmma();

  std::vector<Schedule> schedules;

private:
  std::optional<Schedule> tensorCoreBase(Instruction instruction,
                                         Copy copy) const;
  void addWgmmaTile(Schedule schedule);
  void addWithSplits(Schedule schedule);
  void addFitted(Schedule schedule);

  const Problem &problem;
  const ir::Target &target;
};

/// Completes `schedule`, whose `stages` and `staging` are the most it can use.
void CandidateList::addFitted(Schedule schedule) {
  Problem kernel = problem.scheduled(schedule);
  schedule.overlap = target.hasLaunchOverlap();
  // A wave's tiles should form a square, which reads the least.
  auto side = static_cast<int64_t>(
      std::sqrt(static_cast<double>(target.multiprocessors * schedule.tile[1]) /
                static_cast<double>(schedule.tile[0])));
  schedule.group = std::clamp<int64_t>(
      llvm::PowerOf2Ceil(side * 3 / 4) / schedule.cluster[0], 1, 64);

  if (schedule.staging) {
    BufferLayout staging = stagingBuffer(schedule, kernel.result.type);
    bool fits = staging.swizzle && kernel.result.major == Major::N;
    schedule.staging = !fits ? 0 : kernel.result.aligned ? schedule.staging : 1;
  }
  int64_t room = target.sharedBytes / std::max<int64_t>(schedule.resident, 1) -
                 (schedule.resident > 1 ? 1024 : 0);
  while (schedule.stages > 1 && sharedBytes(schedule, kernel) > room)
    --schedule.stages;
  if (!checkSchedule(problem, schedule, target))
    schedules.push_back(schedule);
}

/// Adds `schedule`, and its splits of K that come close to filling the chip.
void CandidateList::addWithSplits(Schedule schedule) {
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
  addFitted(schedule);
  if (!problem.mayUseWorkspace || schedule.teams > 1)
    return;
  double tiles = static_cast<double>(std::max<int64_t>(kernel.batch, 1)) *
                 std::ceil(std::max(1.0, 1.0 * kernel.m / schedule.tile[0])) *
                 std::ceil(std::max(1.0, 1.0 * kernel.n / schedule.tile[1]));
  int64_t steps = kernel.k / schedule.tile[2], previous = 1;
  for (double waves : {0.5, 1.0, 2.0}) {
    auto slices = static_cast<int64_t>(waves * target.multiprocessors / tiles);
    schedule.splitK = std::min<int64_t>({slices, steps / 4, 256});
    if (schedule.splitK > previous)
      addFitted(schedule);
    previous = std::max(previous, schedule.splitK);
  }
}

void CandidateList::addFma() {
  struct Shape {
    std::array<int64_t, 2> tile, workers;
  };
  static constexpr Shape kShapes[] = {
      {{128, 128}, {16, 16}}, {{128, 64}, {16, 8}}, {{64, 64}, {16, 16}},
      {{64, 64}, {8, 8}},     {{32, 32}, {8, 8}},   {{16, 64}, {8, 16}},
      {{64, 16}, {16, 8}},    {{16, 16}, {8, 8}},   {{4, 64}, {2, 32}},
      {{64, 4}, {32, 2}}};
  int64_t bytes = ir::elementBytes(problem.sumType);
  for (const Shape &shape : kShapes) {
    int64_t sums = shape.tile[0] * shape.tile[1] * bytes /
                   (shape.workers[0] * shape.workers[1]);
    // Only NVIDIA's GPUs are known to have the registers for large shares.
    if (sums > (target.kind == ir::Target::Kind::Nvidia ? 256 : 64))
      continue;
    addWithSplits({.tile = {shape.tile[0], shape.tile[1], sums > 64 ? 8 : 16},
                   .workers = shape.workers,
                   .vector = ir::kVectorBytes / bytes,
                   .swap = problem.result.major == Major::M,
                   .promote = true,
                   .stages = 2});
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
  schedule.pack =
      copy != Copy::Threads && (split.packed(split.a, instruction) ||
                                split.packed(split.b, instruction));
  return schedule;
}

void CandidateList::addMmaSync() {
  struct Shape {
    std::array<int64_t, 2> tile, workers;
  };
  static constexpr Shape kShapes[] = {
      {{128, 256}, {2, 4}}, {{128, 128}, {2, 2}}, {{128, 128}, {2, 4}},
      {{128, 64}, {2, 2}},  {{64, 64}, {2, 2}},   {{32, 64}, {1, 4}},
      {{16, 64}, {1, 4}},   {{64, 16}, {4, 1}},   {{32, 32}, {2, 2}}};
  for (Copy copy : {Copy::CpAsync, Copy::Threads}) {
    std::optional<Schedule> base = tensorCoreBase(Instruction::MmaSync, copy);
    // Copying by threads is only for operands that would have to be packed.
    if (!base || (copy == Copy::Threads &&
                  !tensorCoreBase(Instruction::MmaSync, Copy::CpAsync)->pack))
      continue;
    for (const Shape &shape : kShapes) {
      Schedule schedule = *base;
      int64_t sums = shape.tile[0] * shape.tile[1] /
                     (shape.workers[0] * shape.workers[1] * ir::kWarpThreads);
      if (sums > 64 && (copy == Copy::Threads || schedule.flush))
        continue;
      bool shallow = copy == Copy::Threads || 2 * problem.k <= base->tile[2] ||
                     (sums > 64 && target.sharedBytes < 144 * 1024);
      schedule.tile = {shape.tile[0], shape.tile[1],
                       base->tile[2] / (shallow ? 2 : 1)};
      schedule.workers = shape.workers;
      schedule.swap = problem.result.major == Major::M;
      schedule.stages = copy == Copy::Threads ? 2 : sums > 64 ? 3 : 4;
      addWithSplits(schedule);
    }
  }
}

void CandidateList::addWgmmaTile(Schedule schedule) {
  // ptxas wants some registers beside the sums, and an epilogue wants more.
  ThreadPlan plan = planThreads(schedule, 4);
  bool busy = problem.epilogueTensors || problem.epilogueOps > 8 ||
              !problem.result.aligned;
  if (plan.sumRegisters + (busy ? 64 : 32) > plan.registers)
    return;
  for (std::array<int64_t, 2> cluster :
       {std::array<int64_t, 2>{1, 1}, {2, 1}, {1, 2}}) {
    schedule.cluster = cluster;
    addWithSplits(schedule);
  }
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
  struct Shape {
    int64_t rows, groups, teams;
  };
  static constexpr Shape kShapes[] = {{128, 2, 1}, {256, 2, 1}, {192, 3, 1},
                                      {64, 1, 1},  {64, 1, 2},  {128, 1, 2}};
  for (bool swap : {false, true})
    for (const Shape &shape : kShapes)
      for (int64_t columns : {256, 224, 208, 192, 176, 160, 144, 128, 112, 96,
                              80, 64, 48, 32, 16, 8}) {
        schedule.swap = swap;
        schedule.tile[0] = shape.rows;
        schedule.tile[1] = columns;
        schedule.workers = {shape.groups, 1};
        schedule.teams = shape.teams;
        addWgmmaTile(schedule);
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
