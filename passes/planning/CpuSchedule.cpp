#include "passes/planning/CpuSchedule.h"

#include "dialects/hetero/Views.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using llvm::formatv;

namespace hetero::passes {
namespace {

constexpr int64_t kCacheLineBytes = 64;
/// SPIR-V has no longer vectors.
constexpr int64_t kMaxLanes = 16;
/// No processor has more vector registers, and the micro-kernel is unrolled.
constexpr int64_t kMaxAccumulatorVectors = 32;

/// Rows take an odd number of cache lines, so that the few which are in use
/// together fall into different sets of the cache.
BufferLayout rowBuffer(std::array<int64_t, 2> shape, Type type) {
  int64_t line = kCacheLineBytes / ir::elementBytes(type);
  int64_t lines = llvm::divideCeilSigned(shape[1], line) | 1;
  return {.shape = shape, .type = type, .padding = lines * line - shape[1]};
}

Objection checkRegisterTile(const ir::Schedule &s) {
  if (s.tile[0] % s.workers[0] || s.tile[1] % s.workers[1])
    return formatv("workers {0}x{1} do not divide tile {2}x{3}", s.workers[0],
                   s.workers[1], s.tile[0], s.tile[1]);
  auto [rows, columns] = registerTile(s);
  if (!sumsAlongK(s) && columns % s.vector)
    return formatv("tile and workers make a register tile of {0} columns; "
                   "vector = {1} does not divide that",
                   columns, s.vector);
  if (int64_t vectors = rows * (sumsAlongK(s) ? columns : columns / s.vector);
      vectors > kMaxAccumulatorVectors)
    return formatv("tile and workers make a register tile of {0}x{1}, which is "
                   "{2} vectors; the limit is {3}",
                   rows, columns, vectors, kMaxAccumulatorVectors);
  return std::nullopt;
}

/// For an instruction whose lanes take several elements of K.
Objection checkWords(const Problem &problem, const ir::Schedule &s,
                     const ir::Target &target) {
  const ir::MatrixInstruction &mma = s.mma();
  int64_t mostLanes = target.simdBytes / mma.laneDepth;
  if (!problem.operandType(problem.a, s.instruction))
    return formatv("instruction = {0} multiplies only bytes", mma.keyword);
  // B is packed with the sign that suits one product.
  if (problem.products > 1)
    return formatv("instruction = {0} takes one product at a time",
                   mma.keyword);
  if (s.tile[2] % mma.laneDepth || s.vector < 4 || s.vector > mostLanes)
    return formatv("instruction = {0} needs a K step that is a multiple of "
                   "{1}, and a vector of 4 to {2}",
                   mma.keyword, mma.laneDepth, mostLanes);
  if (!s.promote && !sumsAlongK(s))
    return formatv("instruction = {0} needs promote, or a register tile with "
                   "fewer columns than a vector has lanes",
                   mma.keyword);
  return std::nullopt;
}

} // namespace

std::array<int64_t, 2> registerTile(const ir::Schedule &schedule) {
  return {schedule.tile[0] / schedule.workers[0],
          schedule.tile[1] / schedule.workers[1]};
}

BufferLayout cpuOperandBuffer(const ir::Schedule &schedule, int64_t side,
                              Type type) {
  if (side == 0)
    return rowBuffer({schedule.tile[0], schedule.tile[2]}, type);
  if (sumsAlongK(schedule)) {
    BufferLayout columns =
        rowBuffer({schedule.tile[1], schedule.tile[2]}, type);
    std::swap(columns.shape[0], columns.shape[1]);
    columns.minor = 0;
    return columns;
  }
  return {.shape = {schedule.tile[2], schedule.tile[1]},
          .type = type,
          .panel = registerTile(schedule)[1]};
}

BufferLayout cpuAccumulatorBuffer(const ir::Schedule &schedule, Type type) {
  // Rows of a few elements are best left side by side.
  if (sumsAlongK(schedule))
    return {.shape = {schedule.tile[0], schedule.tile[1]}, .type = type};
  return rowBuffer({schedule.tile[0], schedule.tile[1]}, type);
}

int64_t cpuSharedBytes(const ir::Schedule &schedule, const Problem &problem) {
  Type type = problem.accumulatorType;
  int64_t bytes =
      problem.products * cpuAccumulatorBuffer(schedule, type).bytes();
  if (!schedule.promote)
    return bytes;
  type = problem.operandType(problem.a, schedule.instruction);
  if (cpuPacksA(schedule, problem.a.major == Major::K,
                problem.a.type != type || problem.a.isComputed(schedule)))
    bytes += problem.a.count * cpuOperandBuffer(schedule, 0, type).bytes();
  return bytes + problem.b.count * cpuOperandBuffer(schedule, 1, type).bytes();
}

Objection checkCpuSchedule(const ir::Schedule &s, const ir::Target &target) {
  if (!s.mma().isAvailable(target))
    return formatv("instruction = {0} needs {1}; the target is {2}",
                   s.mma().keyword, s.mma().targets, target.name());
  if (s != ir::Schedule{.tile = s.tile,
                        .instruction = s.instruction,
                        .workers = s.workers,
                        .vector = s.vector,
                        .swap = s.swap,
                        .splitK = s.splitK,
                        .group = s.group,
                        .resident = s.resident,
                        .promote = s.promote})
    return formatv("instruction = {0} goes only with tile, workers, vector, "
                   "swap, split_k, group, resident and promote",
                   s.mma().keyword);
  if (s.vector > kMaxLanes || !llvm::isPowerOf2_64(s.vector))
    return formatv("vector is {0}; simd needs a power of two up to {1}",
                   s.vector, kMaxLanes);
  return std::nullopt;
}

Objection checkCpuSchedule(const Problem &problem, const ir::Schedule &s,
                           const ir::Target &target) {
  if (Objection objection = checkCpuSchedule(s, target))
    return objection;
  if (Objection objection = checkRegisterTile(s))
    return objection;
  if (s.mma().laneDepth > 1)
    if (Objection objection = checkWords(problem, s, target))
      return objection;
  if (s.splitK > 1 && !problem.mayUseWorkspace)
    return "split_k needs a workspace, and there is none";
  if (int64_t bytes = cpuSharedBytes(s, problem.scheduled(s));
      bytes > target.sharedBytes)
    return formatv(
        "tile {0}x{1}x{2} needs {3} KiB of shared memory; {4} has {5}",
        s.tile[0], s.tile[1], s.tile[2], llvm::divideCeil(bytes, 1024),
        target.name(), target.sharedBytes / 1024);
  return std::nullopt;
}

} // namespace hetero::passes
