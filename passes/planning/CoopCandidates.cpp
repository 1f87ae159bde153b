// Vulkan has no asynchronous copy, and gives a block little shared memory. So
// every kernel here carries its next K step in registers, and that step is as
// deep as one pipeline stage allows. Registers thus hold all the loads that are
// in flight: a narrow tile, which mostly waits for memory, takes a deep step.

#include "passes/planning/CoopCandidates.h"

#include "dialects/hetero/Views.h"
#include "passes/planning/Resources.h"
#include "passes/planning/ScheduleRules.h"

#include <numeric>

using namespace mlir;

namespace hetero::passes {
namespace {

using ir::Schedule;

struct CoopTile {
  std::array<int64_t, 2> tile, workers;
};

constexpr CoopTile kCoopTiles[] = {
    {{128, 192}, {2, 4}}, {{192, 128}, {4, 2}}, {{128, 128}, {2, 4}},
    {{64, 256}, {1, 8}},  {{256, 64}, {8, 1}},  {{64, 96}, {2, 3}},
    {{64, 64}, {2, 2}},   {{64, 32}, {2, 2}},   {{32, 64}, {1, 4}},
    {{16, 64}, {1, 4}},   {{64, 16}, {4, 1}},   {{32, 32}, {1, 2}},
    {{32, 16}, {1, 2}},   {{32, 16}, {1, 1}}};

/// The most registers in which a thread carries operands.
constexpr int64_t kCarriedRegisters = 56;

constexpr int64_t kCacheLineBytes = 128;

/// The fields that follow from the types, if the device multiplies those.
std::optional<Schedule> coopBase(const Problem &problem) {
  constexpr ir::Instruction kInstruction = ir::Instruction::CoopMatrix;
  Schedule schedule{.instruction = kInstruction,
                    .vector = 16,
                    .swap = problem.result.major == Major::M,
                    .promote = true};
  schedule.splitPrecision = problem.precision == ir::Precision::F32x ||
                            (problem.accumulatorType.isInteger(32) &&
                             !problem.operandType(problem.a, kInstruction));
  Problem split = problem.scheduled(schedule);
  Type type = split.operandType(split.a, kInstruction);
  if (!type)
    return std::nullopt;
  schedule.tile[2] = 2 * kCacheLineBytes / ir::elementBytes(type);
  for (const Matrix *operand : {&problem.a, &problem.b})
    if (operand->scale)
      schedule.tile[2] = std::gcd(schedule.tile[2], operand->scale->depth);
  schedule.flush = isa<FloatType>(type) && schedule.splitPrecision;
  return schedule;
}

/// An element that is moved by itself takes a whole register.
int64_t carriedRegisters(const Problem &kernel, const Schedule &schedule) {
  int64_t bytes = 0;
  for (int64_t side : {0, 1}) {
    const Matrix &operand = side == 0 ? kernel.a : kernel.b;
    int64_t own =
        ir::elementBytes(kernel.operandType(operand, schedule.instruction));
    bool movesRuns = operand.aligned && !operand.isCut &&
                     (operand.major == Major::K || own == 2);
    bytes += operand.count * schedule.tile[side] * schedule.tile[2] *
             (movesRuns ? own : 4);
  }
  return bytes / 4 / schedule.workerThreads();
}

/// The deepest K step that suits the tile, and one of half that depth if it
/// still reads whole cache lines.
void addDepths(const Problem &problem, Schedule schedule,
               const ir::Target &target, std::vector<Schedule> &schedules) {
  Problem kernel = problem.scheduled(schedule);
  int64_t room = std::min(kCarriedRegisters, target.accumulatorRegisters);
  int64_t line =
      kCacheLineBytes /
      ir::elementBytes(kernel.operandType(kernel.a, schedule.instruction));
  for (int added = 0; added < 2 && schedule.tile[2] >= (added ? line : 1);
       schedule.tile[2] /= 2) {
    Schedule shallower = schedule;
    shallower.tile[2] /= 2;
    bool isTooDeep = shallower.tile[2] >= std::max<int64_t>(kernel.k, 1) &&
                     !checkSchedule(problem, shallower, target);
    if (isTooDeep || carriedRegisters(kernel, schedule) > room ||
        checkSchedule(problem, schedule, target))
      continue;
    ++added;
    schedules.push_back(schedule);
    Schedule split = schedule;
    split.splitK = 2;
    if (problem.slices == 1 && kernel.k >= 4 * schedule.tile[2] &&
        !checkSchedule(problem, split, target))
      schedules.push_back(split);
  }
}

void addTiles(const Problem &problem, const Schedule &base,
              const ir::Target &target, std::vector<Schedule> &schedules) {
  Problem kernel = problem.scheduled(base);
  std::array<int64_t, 2> sizes = {kernel.m, kernel.n};
  for (const CoopTile &shape : kCoopTiles) {
    Schedule schedule = base;
    schedule.tile = {shape.tile[0], shape.tile[1], base.tile[2]};
    schedule.workers = shape.workers;
    // A wave's tiles should form a square, which reads the least.
    schedule.group = std::llround(std::sqrt(2 * target.multiprocessors));
    // A tile may reach past the matrix, but not by half, unless it is small.
    auto isTooLong = [&](int axis) {
      return shape.tile[axis] > schedule.mma().smallestTile[axis] &&
             shape.tile[axis] >= 2 * sizes[axis];
    };
    if (!isTooLong(0) && !isTooLong(1) &&
        planThreads(schedule, kernel.accumulatorBytes(schedule))
                .accumulatorRegisters <= target.accumulatorRegisters)
      addDepths(problem, schedule, target, schedules);
  }
}

} // namespace

void addCoopCandidates(const Problem &problem, const ir::Target &target,
                       std::vector<Schedule> &schedules) {
  std::optional<Schedule> base =
      target.hasCooperativeMatrices() ? coopBase(problem) : std::nullopt;
  if (!base)
    return;
  addTiles(problem, *base, target, schedules);
  // Threads can read any operand, but a copy that is aligned reads faster.
  Problem split = problem.scheduled({.splitPrecision = base->splitPrecision});
  base->pack = split.packed(split.a, *base) || split.packed(split.b, *base);
  if (base->pack)
    addTiles(problem, *base, target, schedules);
}

} // namespace hetero::passes
