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
//
// With few rows or columns the large operand is used only once, and packing it
// would cost more than the product. Two more kinds of schedule read it where it
// lies: one streams a B that is contiguous along its columns, and the other
// takes dot products with an A that is contiguous along K.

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
/// So many runs can start in the time of one.
constexpr double kLinesAtOnce = 4;
/// Cycles round each call of the micro-kernel, besides its accumulator's.
constexpr double kCallCycles = 20;
/// Cycles in each call to find a row of A, which may lie past the edge.
constexpr double kRowCycles = 5;
/// Cycles for an element that is gathered from a strided matrix, and for one
/// that is transposed while it is packed.
constexpr double kGatherCycles = 4;
constexpr double kTransposeCycles = 0.25;
/// Cycles to clear an element of the accumulator, and to store one along a line
/// of the result or across it.
constexpr double kClearCycles = 0.15;
constexpr double kStoreCycles = 0.35;
constexpr double kScatterCycles = 0.85;
/// Cycles to decode an element of fp8, or of f16 without F16C.
constexpr double kDecodeCycles = 0.5;
/// Cycles to add up the lanes of a vector, and the ends of K that fill none.
constexpr double kLaneSumCycles = 6;
/// Of arithmetic and reading in place, this share of the shorter is not hidden
/// behind the longer.
constexpr double kUnhiddenShare = 0.25;
/// Cycles to start a block, a persistent block's next tile, and the other
/// threads or the kernel that sums slices of K.
constexpr double kBlockCycles = 500;
constexpr double kNextTileCycles = 50;
constexpr double kLaunchCycles = 20000;
/// A core's first-level cache.
constexpr int64_t kNearBytes = int64_t{32} << 10;
/// A K step of B should fill about half of a core's second-level cache.
constexpr int64_t kPackedBytes = int64_t{256} << 10;
/// The rows of a streamed B that are read side by side. A prefetcher follows
/// that many, and they fit one set of the first-level cache.
constexpr int64_t kStreams = 8;
/// Persistent blocks for each thread, so that a slow thread can take fewer.
constexpr int64_t kBlocksPerThread = 32;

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
                                          bool fuses,
                                          const ir::Target &target) {
  int64_t widest = target.simdBytes >= 64 || p.m <= 2 ? 4 : 2;
  int64_t vectors = evenPiece(divideCeilSigned(p.n, lanes), widest, 1);
  // Each row is a stream from memory and takes an address register.
  // Without a fused multiply-add, the products take registers too.
  int64_t rows = vectors == 1 ? 8 : fuses ? 6 : 4;
  return {evenPiece(p.m, rows, 1), vectors * lanes};
}

bool isDecoded(const Matrix &matrix, const ir::Target &target) {
  if (matrix.type.isF16())
    return target.opencl || target.simdBytes < 32;
  return isa<FloatType>(matrix.type) && matrix.bytes() == 1;
}

/// Adds the cycles to fetch the tile's A (`side` 0) or B, and, where
/// `packedAlongK` is given, to write it in that order.
void addFetching(cost::LinearProfile &profile, int side, const Matrix &matrix,
                 std::optional<bool> packedAlongK) {
  cost::LinearProfile::Term &lines =
      side == 0 ? profile.eachRow : profile.eachColumn;
  bool hasRuns =
      packedAlongK && matrix.code && matrix.code->hasRunsAlongK == packedAlongK;
  if (matrix.major == Major::None && !hasRuns) {
    lines.eachDepth += kGatherCycles;
    return;
  }
  bool alongK = hasRuns ? *packedAlongK : matrix.major == Major::K;
  // A register tile's lines that are read in place start side by side.
  double together = alongK && !packedAlongK
                        ? std::min(profile.granule[side], kLinesAtOnce)
                        : 1;
  (alongK ? lines.eachStep : profile.eachTile.eachDepth) +=
      kRunCycles / together;
  double reading = (matrix.packedForm ? matrix.packedForm->bytesPerElement()
                                      : real(matrix.bytes())) /
                   kFarBytesPerCycle;
  if (packedAlongK) {
    lines.eachDepth +=
        reading + (alongK == *packedAlongK ? 0 : kTransposeCycles);
    return;
  }
  // Reading in place overlaps with the arithmetic on each element.
  double arithmetic = profile.granule[1 - side] * profile.eachResult.eachDepth;
  lines.eachDepth += std::max(reading - arithmetic, 0.0) +
                     kUnhiddenShare * std::min(reading, arithmetic);
}

/// Plain integers have no fused multiply-add, and a multiplication that takes
/// twice as long.
double fmasForProduct(const Problem &p, const ir::Schedule &s) {
  return p.accumulatorType.isInteger() && s.mma().laneDepth == 1 ? 3 : 1;
}

/// For each element of a register tile. Each element of K takes an FMA for each
/// vector of the accumulator, a load for each of its rows and of its vectors of
/// columns, and no less than an FMA's latency.
cost::LinearProfile::Term microKernelCycles(const Problem &p,
                                            const ir::Schedule &s) {
  auto [rows, columns] = registerTile(s);
  double vectors = real(columns / s.vector), elements = real(rows * columns);
  double accumulator = real(rows) * vectors;
  double perK =
      std::max({accumulator * fmasForProduct(p, s) / kFmasPerCycle, kFmaLatency,
                (real(rows) + vectors) / kLoadsPerCycle});
  // The accumulator is loaded before a step, and stored after it.
  return {.eachStep =
              (kCallCycles + kRowCycles * real(rows) + 2 * accumulator) /
              elements,
          .eachDepth = perK / (elements * real(s.mma().laneDepth))};
}

/// The same where each element has a vector of its own, which runs along K.
cost::LinearProfile::Term dotKernelCycles(const Problem &p,
                                          const ir::Schedule &s) {
  auto [rows, columns] = registerTile(s);
  double elements = real(rows * columns);
  double perVector = std::max(elements * fmasForProduct(p, s) / kFmasPerCycle,
                              real(rows + columns) / kLoadsPerCycle);
  // Where a lane takes several elements, the end of K that fills no vector is
  // longer.
  int64_t depth = s.vector * s.mma().laneDepth;
  return {.eachStep = kCallCycles / elements + kLaneSumCycles +
                      real(depth - s.vector) / 2,
          .eachDepth = perVector / (elements * real(depth))};
}

/// Adds the cycles to compute the tile's operands, and repeats each term for
/// the products that have it. An operand that is not packed is computed again
/// for each register tile, and A then an element at a time.
void addFusedWork(cost::LinearProfile &profile, const Problem &p,
                  const ir::Schedule &s, bool packsA) {
  auto cyclesOf = [](OperandCode code, int64_t lanes, bool isAlongK) {
    code.gathers &= code.hasRunsAlongK != isAlongK;
    return cpuCyclesToCompute(code, lanes);
  };
  if (p.a.code && p.a.isComputed(s))
    profile.eachRow.eachDepth +=
        cyclesOf(*p.a.code, packsA || sumsAlongK(s) ? s.vector : 1, true) *
        real(packsA ? 1 : s.workers[1]);
  if (p.b.code && p.b.isComputed(s))
    profile.eachColumn.eachDepth +=
        cyclesOf(*p.b.code, s.vector, sumsAlongK(s)) *
        real(s.promote ? 1 : s.workers[0]);
  for (auto [term, count] : {std::pair(&profile.eachRow, p.a.count),
                             std::pair(&profile.eachColumn, p.b.count),
                             std::pair(&profile.eachResult, p.products)})
    for (double *cycles : {&term->once, &term->eachStep, &term->eachDepth})
      *cycles *= real(count);
}

/// Lists the legal schedules with one `swap` and `split_k`.
class ScheduleList {
public:
  ScheduleList(const Problem &problem, const ir::Schedule &base,
               const ir::Target &target, std::vector<ir::Schedule> &schedules)
      : problem(problem), p(problem.scheduled(base)), base(base),
        target(target), schedules(schedules),
        bytes(ir::elementBytes(p.accumulatorType)),
        lanes(lanesOf(target, bytes)) {}

  /// For each width, the step is as deep as the cache allows, or else shallower
  /// for the sake of a small memory.
  void addPacked() {
    std::array<int64_t, 2> registers = chooseRegisterTile(
        p, lanes, !p.accumulatorType.isInteger() || base.mma().laneDepth > 1,
        target);
    int64_t packedBytes = bytes / base.mma().laneDepth;
    for (int64_t width : {2048, 1024, 512, 256, 128, 64, 32})
      for (int64_t height :
           {1024, 768, 512, 384, 256, 192, 128, 96, 64, 32, 16, 8})
        for (int64_t shrink : {1, 2, 4, 16}) {
          int64_t line =
              evenPiece(p.n, width, registers[1]) * packedBytes * p.b.count;
          // A height is rounded up, so that round sizes leave no sliver.
          int64_t rows = divideCeilSigned(height, registers[0]) * registers[0];
          int64_t depth = std::max<int64_t>(kPackedBytes / (line * shrink), 1);
          if (add(registers, {rows, width, depth},
                  /*promote=*/true, /*resident=*/0))
            break;
        }
  }

  /// The tile has the rows of one register tile, so it uses B only once.
  void addStreamed() {
    if (p.b.major != Major::N || p.b.isVector)
      return;
    int64_t rows = evenPiece(p.m, p.accumulatorType.isInteger() ? 4 : 6, 1);
    int64_t widest = rows == 1 ? 8 : rows == 2 ? 4 : 2;
    int64_t columns =
        evenPiece(divideCeilSigned(p.n, lanes), widest, 1) * lanes;
    for (int64_t width : {4096, 2048, 1536, 1024, 768, 512, 384, 256, 128})
      add({rows, columns}, {rows, width, kStreams}, /*promote=*/false,
          kBlocksPerThread);
    // One register tile's accumulators have no need to leave their registers.
    add({rows, columns}, {rows, columns, 256}, /*promote=*/false,
        kBlocksPerThread);
  }

  /// The tile has the columns of one register tile, so it uses A only once.
  void addDots() {
    if (p.a.major == Major::M || lanes == 1 ||
        (base.mma().laneDepth > 1 && p.a.major != Major::K))
      return;
    int64_t columns = evenPiece(p.n, std::min<int64_t>(lanes - 1, 4), 1);
    int64_t rows = evenPiece(p.m, columns == 4 ? 3 : 4, 1);
    bool packsB =
        p.b.major != Major::K || (isDecoded(p.b, target) && p.m > rows);
    for (int64_t height : {256, 64, 16})
      for (int64_t depth : {ir::kMaxTile, int64_t{256}})
        if (add({rows, columns}, {height, columns, depth}, packsB,
                kBlocksPerThread))
          break;
  }

private:
  /// Cuts the problem evenly into tiles of at most `limits`. Gives whether that
  /// schedule is legal.
  bool add(std::array<int64_t, 2> registers, std::array<int64_t, 3> limits,
           bool promote, int64_t resident) {
    ir::Schedule s = base;
    s.tile = {evenPiece(p.m, limits[0], registers[0]),
              evenPiece(p.n, limits[1], registers[1]),
              evenPiece(divideCeilSigned(p.k, p.slices),
                        std::min(limits[2], ir::kMaxTile),
                        std::min(lanes, limits[2]))};
    // A K step takes whole groups of quantised weights.
    for (const Matrix *operand : {&p.a, &p.b})
      if (const auto &form = operand->packedForm;
          form && !form->fits(s.tile[2]) && form->granule() <= ir::kMaxTile)
        s.tile[2] = std::min(divideCeilSigned(s.tile[2], form->granule()),
                             ir::kMaxTile / form->granule()) *
                    form->granule();
    s.workers = {s.tile[0] / registers[0], s.tile[1] / registers[1]};
    s.vector = lanes;
    s.promote = promote;
    s.resident = p.isGrouped ? kBlocksPerThread : resident;
    if (checkCpuSchedule(problem, s, target))
      return false;
    if (!llvm::is_contained(schedules, s))
      schedules.push_back(s);
    return true;
  }

  const Problem &problem;
  Problem p; ///< As the kernel meets it.
  ir::Schedule base;
  const ir::Target &target;
  std::vector<ir::Schedule> &schedules;
  int64_t bytes, lanes;
};

} // namespace

double cpuCyclesToCompute(const OperandCode &code, int64_t lanes) {
  return real(code.instructions) / kFmasPerCycle /
         real(code.gathers ? 1 : lanes);
}

cost::LinearProfile cpuProfileOf(const Problem &problem, const ir::Schedule &s,
                                 const ir::Target &target) {
  Problem p = problem.scheduled(s);
  auto [rows, columns] = registerTile(s);
  int64_t held =
      p.products * cpuAccumulatorBuffer(s, p.accumulatorType).bytes();
  // Each level of the cache that the accumulator outgrows slows passes over it.
  double distance =
      1 + (held > kNearBytes ? 0.5 : 0) + (held > kPackedBytes ? 1 : 0);
  double clearing =
      real(p.products * s.tile[0] * std::max(s.tile[1], s.vector)) *
      kClearCycles * distance;
  cost::LinearProfile profile{
      .workers = real(target.multiprocessors),
      .swap = s.swap,
      .tile = {real(s.tile[0]), real(s.tile[1]), real(s.tile[2])},
      .granule = {real(rows), real(columns)},
      .eachTile = {(s.resident ? kNextTileCycles : kBlockCycles) + clearing},
      .eachResult =
          sumsAlongK(s) ? dotKernelCycles(p, s) : microKernelCycles(p, s),
      .sumLaunch = kLaunchCycles};
  profile.eachResult.once =
      distance * (p.result.major == Major::N ? kStoreCycles : kScatterCycles);
  profile.eachRow.eachDepth = isDecoded(p.a, target) ? kDecodeCycles : 0;
  profile.eachColumn.eachDepth = isDecoded(p.b, target) ? kDecodeCycles : 0;
  bool packsA = cpuPacksA(s, p.a.major == Major::K,
                          p.a.type != p.operandType(p.a, s.instruction) ||
                              p.a.isComputed(s));
  addFetching(profile, 0, p.a, packsA ? std::optional(true) : std::nullopt);
  addFetching(profile, 1, p.b,
              s.promote ? std::optional(sumsAlongK(s)) : std::nullopt);
  addFusedWork(profile, p, s, packsA);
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
  int64_t mostSlices = std::min<int64_t>(target.multiprocessors, 64);
  for (auto [number, mma] : llvm::enumerate(ir::MatrixInstruction::all())) {
    auto instruction = static_cast<ir::Instruction>(number);
    if (!mma->isSingleThreaded || !mma->isAvailable(target) ||
        !problem.operandType(problem.a, instruction))
      continue;
    for (bool swap : {false, true})
      for (int64_t slices = 1; slices <= mostSlices; slices *= 2) {
        ScheduleList list(
            problem,
            {.instruction = instruction, .swap = swap, .splitK = slices},
            target, schedules);
        list.addPacked();
        list.addStreamed();
        list.addDots();
      }
  }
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
