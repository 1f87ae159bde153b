#include "passes/planning/Resources.h"

#include "dialects/hetero/Views.h"

using namespace mlir;

namespace hetero::passes {
namespace {

using ir::Copy;
using ir::Instruction;

// Registers lie in four quarters, and are given to threads in eights.
constexpr int64_t kMaxRegisters = 255;
constexpr int64_t kRegisterStep = 8;
/// What a thread wants beside its sums, for addresses and the epilogue.
constexpr int64_t kSpareRegisters = 64;

int64_t roundDown(int64_t value, int64_t step) { return value / step * step; }

int64_t registersOf(int64_t threads, int64_t blocks) {
  int64_t groups =
      llvm::divideCeilSigned(threads * blocks, ir::kWarpgroupThreads);
  return std::min(kMaxRegisters,
                  roundDown(kRegisterFile / (groups * ir::kWarpgroupThreads),
                            kRegisterStep));
}

} // namespace

int64_t widestSwizzle(int64_t bytes) {
  for (int64_t swizzle : {128, 64, 32})
    if (bytes % swizzle == 0)
      return swizzle;
  return 0;
}

int64_t BufferLayout::bytes() const {
  int64_t size =
      (shape[minor] + padding) * shape[1 - minor] * ir::elementBytes(type);
  return llvm::divideCeilSigned(size, ir::kVectorBytes) * ir::kVectorBytes;
}

tile::BufferType BufferLayout::toType() const {
  if (needsSwizzle && !swizzle)
    return {};
  return tile::BufferType::get(type.getContext(), VectorType::get(shape, type),
                               minor, swizzle, padding, panel);
}

BufferLayout operandBuffer(const ir::Schedule &schedule, int64_t side,
                           Type type, int64_t sourceAxis) {
  int64_t kAxis = 1 - side, bytes = ir::elementBytes(type);
  BufferLayout layout{.type = type};
  layout.shape[side] = schedule.tile[side];
  layout.shape[kAxis] = schedule.tile[2];
  int64_t workerBytes = schedule.tile[side] / schedule.workers[side] * bytes;

  // Copy engines keep the order of global memory. Threads can transpose: FMAs
  // read best along M and N, and tensor cores take any type along K.
  if (schedule.copy != Copy::Threads)
    layout.minor = sourceAxis == side ? side : kAxis;
  else if (schedule.instruction == Instruction::Fma)
    layout.minor = side;
  else
    layout.minor =
        sourceAxis == side && bytes == 2 && widestSwizzle(workerBytes) ? side
                                                                       : kAxis;

  bool readsMatrices =
      schedule.instruction == Instruction::MmaSync && bytes <= 2;
  layout.needsSwizzle = readsMatrices || schedule.copy == Copy::Tma ||
                        schedule.instruction == Instruction::Wgmma;
  if (layout.needsSwizzle) {
    // A warpgroup's part of a line must start on a panel.
    bool byWorker =
        schedule.instruction == Instruction::Wgmma && layout.minor == side;
    if (layout.shape[1 - layout.minor] % tile::kSwizzleLines == 0)
      layout.swizzle = widestSwizzle(
          byWorker ? workerBytes : layout.shape[layout.minor] * bytes);
  } else if (schedule.instruction == Instruction::MmaSync) {
    // A warp reads 8 lines of 4 elements along K, or 4 lines of 8 across it.
    layout.padding = layout.minor == kAxis ? 4 : 32 / bytes;
  } else {
    layout.padding = ir::kVectorBytes / bytes;
  }
  return layout;
}

BufferLayout operandBuffer(const ir::Schedule &schedule, int64_t side,
                           const Problem &problem) {
  const Matrix &operand = side == 0 ? problem.a : problem.b;
  int64_t sourceAxis = operand.major == Major::None ? -1
                       : operand.major == Major::K  ? 1 - side
                                                    : side;
  return operandBuffer(schedule, side,
                       problem.operandType(operand, schedule.instruction),
                       sourceAxis);
}

BufferLayout stagingBuffer(const ir::Schedule &schedule, Type type) {
  int64_t bytes = ir::elementBytes(type);
  int64_t swizzle =
      widestSwizzle(schedule.tile[1] / schedule.workers[1] * bytes);
  int64_t warps = schedule.teams * schedule.teamThreads() / ir::kWarpThreads;
  // A piece holds whole blocks of sums.
  if (swizzle < kMmaColumns * bytes)
    swizzle = 0;
  return {.shape = {warps * schedule.staging * kWarpRows, swizzle / bytes},
          .type = type,
          .swizzle = swizzle,
          .needsSwizzle = true};
}

int64_t sharedBytes(const ir::Schedule &schedule, const Problem &problem) {
  if (!schedule.promote)
    return 0;
  int64_t slot = operandBuffer(schedule, 0, problem).bytes() +
                 operandBuffer(schedule, 1, problem).bytes() +
                 (schedule.copy == Copy::Tma ? 2 * kMbarrierBytes : 0);
  return schedule.stages * slot +
         stagingBuffer(schedule, problem.result.type).bytes();
}

ThreadPlan planThreads(const ir::Schedule &schedule, int64_t sumBytes) {
  int64_t blocks = std::max<int64_t>(schedule.resident, 1);
  ThreadPlan plan;
  plan.consumers =
      schedule.teamThreads() * (schedule.specialize ? schedule.teams : 1);
  plan.sumRegisters = schedule.tile[0] * schedule.tile[1] * sumBytes / 4 /
                      schedule.teamThreads();
  if (schedule.flush && schedule.instruction == Instruction::Wgmma)
    plan.sumRegisters += schedule.tile[1] / schedule.workers[1] * kGroupRows /
                         ir::kWarpgroupThreads;
  plan.producers = schedule.specialize ? ir::kWarpThreads : 0;
  plan.registers = plan.initialRegisters = registersOf(plan.threads(), blocks);
  if (!schedule.specialize || plan.registers == kMaxRegisters ||
      plan.sumRegisters + kSpareRegisters <= plan.registers)
    return plan;

  // Only a whole warpgroup can give registers away.
  constexpr int64_t kLeast = 24, kComfortable = 40;
  int64_t groups = plan.consumers / ir::kWarpgroupThreads;
  int64_t pool = registersOf(plan.consumers + ir::kWarpgroupThreads, blocks) *
                 (groups + 1);
  bool tight = (pool - kComfortable) / groups < plan.sumRegisters + 32;
  int64_t share =
      std::min(roundDown((pool - (tight ? kLeast : kComfortable)) / groups,
                         kRegisterStep),
               roundDown(kMaxRegisters, kRegisterStep));
  if (share > plan.registers) {
    plan.producers = ir::kWarpgroupThreads;
    plan.initialRegisters = registersOf(plan.threads(), blocks);
    plan.registers = share;
    plan.producerRegisters =
        std::min(kComfortable, roundDown(pool - share * groups, kRegisterStep));
  }
  return plan;
}

} // namespace hetero::passes
