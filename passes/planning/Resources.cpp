// Lays out a kernel's shared memory, and shares out its threads and registers.
//
// Take bf16 tiles of 128x256x64 for two consumer warpgroups, filled by TMA in
// four pipeline stages, with both operands contiguous along K.
//
// - A's buffer has 128 lines and B's 256, each of 128 bytes and so with the
//   widest swizzle. A stage is those 48 KiB and its two mbarriers.
// - Each of the 256 consumer threads holds 128 registers of the accumulator.
// - Registers are allotted by warpgroups, so with a producer warp the block
//   counts as three, and each thread starts with 168. A consumer wants 64
//   beside its accumulator, and so needs more. The producer therefore becomes
//   a whole warpgroup, which keeps 40 by `setmaxnreg` and leaves them 232.

#include "passes/planning/Resources.h"

#include "dialects/hetero/Views.h"

#include <numeric>

using namespace mlir;

namespace hetero::passes {
namespace {

using ir::Copy;

/// From the CUDA programming guide: a thread has at most so many registers, and
/// gets them in steps.
constexpr int64_t kMaxRegisters = 255;
constexpr int64_t kRegisterStep = 8;
constexpr int64_t kRegisterBytes = 4;
/// What a consumer can make do with beside its accumulator, for addresses and
/// the epilogue.
constexpr int64_t kFewSpareRegisters = 32;
/// The same beside several accumulators, which bring scales or more epilogues.
constexpr int64_t kFusedSpareRegisters = 48;
/// All the registers that a producer wants, and the fewest that it can make do
/// with, which is also the least that `setmaxnreg` allows.
constexpr int64_t kProducerRegisters = 40;
constexpr int64_t kFewProducerRegisters = 24;

int64_t roundDown(int64_t value, int64_t step) { return value / step * step; }

/// The registers of each thread, if `blocks` blocks share a multiprocessor
/// evenly. Each warp scheduler has a quarter of the registers, so warps count
/// in fours.
int64_t evenRegisters(int64_t threads, int64_t blocks) {
  int64_t warpgroups =
      llvm::divideCeilSigned(threads * blocks, ir::kWarpgroupThreads);
  int64_t share = kRegisterFile / (warpgroups * ir::kWarpgroupThreads);
  return std::min(kMaxRegisters, roundDown(share, kRegisterStep));
}

int64_t accumulatorRegisters(const ir::Schedule &schedule, int64_t bytes) {
  int64_t registers = schedule.tile[0] * schedule.tile[1] * bytes /
                      kRegisterBytes / schedule.workerThreads();
  if (schedule.flush)
    registers += schedule.mma().promotionRegisters(schedule.tile[1] /
                                                   schedule.workers[1]);
  return registers;
}

/// Moves registers from the producer to the consumers, if the consumers gain by
/// that. `setmaxnreg` acts on whole warpgroups, so the producer must become
/// one.
void reallocateRegisters(ThreadPlan &plan, int64_t blocks, int64_t spare) {
  int64_t consumers = plan.consumers / ir::kWarpgroupThreads;
  int64_t initial =
      evenRegisters(plan.consumers + ir::kWarpgroupThreads, blocks);
  // The registers of one thread from each warpgroup.
  int64_t pool = initial * (consumers + 1);
  bool isTight = (pool - kProducerRegisters) / consumers <
                 plan.accumulatorRegisters + spare;
  int64_t kept = isTight ? kFewProducerRegisters : kProducerRegisters;
  int64_t share = roundDown(std::min((pool - kept) / consumers, kMaxRegisters),
                            kRegisterStep);
  if (share <= plan.registers)
    return;
  plan.producers = ir::kWarpgroupThreads;
  plan.initialRegisters = initial;
  plan.registers = share;
  plan.producerRegisters = std::min(
      kProducerRegisters, roundDown(pool - share * consumers, kRegisterStep));
}

/// The bytes along M or N of one worker's part of an operand's tile.
int64_t workerBytes(const ir::Schedule &schedule, int64_t side, int64_t bytes) {
  return schedule.tile[side] / schedule.workers[side] * bytes;
}

/// Whether an operand's buffer is contiguous along K, and not along M or N.
bool isStoredAlongK(const ir::Schedule &schedule, int64_t side, int64_t bytes,
                    bool isSourceAcrossK) {
  // TMA and cp.async keep the order of global memory.
  if (schedule.copy != Copy::Threads)
    return !isSourceAcrossK;
  // Threads can transpose, and FMAs read best across K.
  if (!schedule.mma().usesTensorCores)
    return false;
  // Tensor cores take any type along K, and only 16-bit ones across it.
  return !isSourceAcrossK || bytes != 2 ||
         !widestSwizzle(workerBytes(schedule, side, bytes));
}

/// TMA, wgmma and ldmatrix avoid bank conflicts by a swizzle.
bool needsSwizzle(const ir::Schedule &schedule, int64_t bytes) {
  return schedule.copy == Copy::Tma || schedule.mma().needsSwizzle(bytes);
}

/// 0 if none fits the buffer's shape.
int64_t chooseSwizzle(const BufferLayout &layout, const ir::Schedule &schedule,
                      int64_t side) {
  if (layout.shape[1 - layout.minor] % tile::kSwizzleLines)
    return 0;
  int64_t bytes = ir::elementBytes(layout.type);
  // A descriptor can point only at the start of a panel.
  if (schedule.mma().isAsynchronous && layout.minor == side)
    return widestSwizzle(workerBytes(schedule, side, bytes));
  return widestSwizzle(layout.shape[layout.minor] * bytes);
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
  bool isAlongK = isStoredAlongK(schedule, side, bytes, sourceAxis == side);
  layout.minor = isAlongK ? kAxis : side;
  layout.needsSwizzle = needsSwizzle(schedule, bytes);
  if (layout.needsSwizzle)
    layout.swizzle = chooseSwizzle(layout, schedule, side);
  else
    layout.padding = schedule.mma().padding(bytes, isAlongK);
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
  int64_t warps = schedule.teams * schedule.workerThreads() / ir::kWarpThreads;
  // A line holds whole fragments of the accumulator.
  if (swizzle < kMmaColumns * bytes)
    swizzle = 0;
  return {.shape = {warps * schedule.staging * kWarpRows, swizzle / bytes},
          .type = type,
          .swizzle = swizzle,
          .needsSwizzle = true};
}

int64_t scratchBytes(const ir::Schedule &schedule) {
  return schedule.workers[0] * schedule.workers[1] *
         schedule.mma().scratchBytes;
}

int64_t sharedBytes(const ir::Schedule &schedule, const Problem &problem) {
  if (!schedule.promote)
    return 0;
  const std::optional<PackedForm> &form = problem.a.packedForm;
  int64_t ofA = form && problem.a.isUnpacked(schedule)
                    ? packedStageBytes(schedule, *form)
                    : operandBuffer(schedule, 0, problem).bytes();
  int64_t stage =
      problem.a.count * ofA +
      problem.b.count * operandBuffer(schedule, 1, problem).bytes() +
      (schedule.copy == Copy::Tma ? 2 * kMbarrierBytes : 0);
  // Only the epilogue then needs scratch memory, and it takes the ring's.
  if (schedule.stages == 1 && !schedule.flush && problem.planes == 1 &&
      !problem.isScaledEachStep(schedule))
    stage = std::max(stage, scratchBytes(schedule)) - scratchBytes(schedule);
  return schedule.stages * stage + scratchBytes(schedule) +
         stagingBuffer(schedule, problem.result.type).bytes();
}

int64_t scaledSumBytes(const ir::Schedule &schedule, bool hasParts) {
  int64_t rows = schedule.tile[0] / schedule.workers[0];
  int64_t slab = schedule.mma().rowsPerRead(rows);
  int64_t sums = (hasParts && slab == rows ? 2 : 1) - (schedule.flush ? 1 : 0);
  return llvm::divideCeilSigned(sums * kRegisterBytes * slab, rows);
}

int64_t scaledPartDepth(const ir::Schedule &schedule, const Problem &problem) {
  int64_t depth = schedule.tile[2];
  for (const Matrix *operand : {&problem.a, &problem.b})
    if (operand->scale && operand->isScaledEachStep(schedule))
      depth = std::gcd(depth, operand->scale->depth);
  return depth;
}

/// The lanes that share a row hand each other its scales by shuffles. The table
/// puts a second loop around K, which only a producer runs through unawares.
bool hasScaleTable(const ir::Schedule &schedule, const Matrix &operand,
                   int64_t side) {
  return operand.isScaledEachStep(schedule) && schedule.specialize &&
         schedule.teams == 1 && schedule.workers[1] == 1 &&
         (side == 0 || operand.hasOneScale(schedule.tile[1]));
}

int64_t scalesPerThread(const ir::Schedule &schedule, const Problem &problem) {
  // On tensor cores, a lane holds two rows in 16 and two columns in 8.
  std::array<int64_t, 2> share = {1, 1};
  if (schedule.mma().usesTensorCores)
    share = {8, 4};
  int64_t count = 0;
  for (int64_t side : {0, 1}) {
    const Matrix &operand = side == 0 ? problem.a : problem.b;
    if (!operand.scale || operand.isComputed(schedule))
      continue;
    int64_t lines = schedule.tile[side] / schedule.workers[side] / share[side];
    if (schedule.mma().isAsynchronous && side == 0)
      lines = lines * ir::kWarpThreads / ir::kWarpgroupThreads;
    count +=
        operand.count * (operand.hasOneScale(schedule.tile[side]) ? 1 : lines);
  }
  return count;
}

ThreadPlan planThreads(const ir::Schedule &schedule, int64_t accumulatorBytes) {
  int64_t blocks = std::max<int64_t>(schedule.resident, 1);
  ThreadPlan plan;
  plan.consumers =
      schedule.workerThreads() * (schedule.specialize ? schedule.teams : 1);
  plan.producers = schedule.specialize ? ir::kWarpThreads : 0;
  plan.accumulatorRegisters = accumulatorRegisters(schedule, accumulatorBytes);
  plan.registers = plan.initialRegisters =
      evenRegisters(plan.threads(), blocks);
  int64_t spare = schedule.mma().spareRegisters;
  bool isShort = plan.registers < kMaxRegisters &&
                 plan.registers < plan.accumulatorRegisters + spare;
  if (schedule.specialize && isShort)
    reallocateRegisters(plan, blocks,
                        accumulatorBytes > kRegisterBytes ? kFusedSpareRegisters
                                                          : kFewSpareRegisters);
  return plan;
}

} // namespace hetero::passes
