// A row kernel is bound by memory. Its schedule comes from rules that read
// whole lines, keep enough loads in flight, and give every multiprocessor work.
// On an H100, in f32:
//
//   softmax of 65536 x 32       8 threads for each row, and 16 rows at once
//   softmax of 4096 x 4096      256 threads hold a row, 16 elements each
//   softmax of 64 x 100000      1024 threads make two passes over each row
//   column sums of 4096 x 4096  8 x 32 threads; 16 blocks share the columns
//   sum of 2^26 elements        256 blocks share the one row

#include "passes/planning/RowSchedule.h"

#include "dialects/hetero/Limits.h"
#include "passes/planning/CpuSchedule.h"
#include "runtime/cost/Model.h"

#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using llvm::formatv;

namespace hetero::passes {
namespace {

/// Rows, and elements of each.
struct Extents {
  int64_t rows = 1, length = 1;
};

Extents extentsOf(ArrayRef<int64_t> sides, bool swap) {
  return {sides[swap ? 1 : 0], sides[swap ? 0 : 1]};
}

int64_t ceilDiv(int64_t x, int64_t y) { return llvm::divideCeilSigned(x, y); }

int64_t floorPower(int64_t value) {
  return static_cast<int64_t>(
      llvm::bit_floor(static_cast<uint64_t>(std::max<int64_t>(value, 1))));
}

/// The least power of two that covers `size`, but at most `limit`.
int64_t cover(int64_t size, int64_t limit) {
  return floorPower(std::min(limit, 2 * size - 1));
}

double real(int64_t value) { return static_cast<double>(value); }

ir::Schedule makeSchedule(const RowProblem &p, Extents tile, Extents workers,
                          int64_t vector) {
  ir::Schedule schedule{.tile = {tile.rows, tile.length, 1},
                        .workers = {workers.rows, workers.length},
                        .vector = vector,
                        .swap = p.isTransposed};
  if (schedule.swap) {
    std::swap(schedule.tile[0], schedule.tile[1]);
    std::swap(schedule.workers[0], schedule.workers[1]);
  }
  return schedule;
}

/// The code is unrolled once for a row that fits a tile, and once for each pass
/// over one that does not.
int64_t mostElementsPerThread(const RowProblem &p) {
  int64_t copies = p.passes > 1 ? p.passes + 1 : 1;
  return std::max<int64_t>(
      std::min(ir::kMaxUnrolledSize / (copies * p.codeSize + 1),
               ir::kMaxUnrolledReads / (copies * p.tensors + 1)),
      1);
}

//===----------------------------------------------------------------------===//
// GPUs
//===----------------------------------------------------------------------===//

class GpuRules {
public:
  GpuRules(const RowProblem &p, const ir::Target &target)
      : p(p), target(target), mostThreads(floorPower(target.maxThreads)),
        most(floorPower(std::min<int64_t>(mostElementsPerThread(p),
                                          kHeldBytes / p.widestBytes))),
        usual(std::min<int64_t>(most, 16)),
        vector(p.aligned ? std::min({ir::kVectorBytes / p.elementBytes,
                                     int64_t{8}, usual})
                         : 1) {}

  ir::Schedule alongLines() const;
  ir::Schedule acrossLines() const;

private:
  /// So much of a row leaves a block of 1024 threads half of its registers.
  static constexpr int64_t kHeldBytes = 128;
  static constexpr int64_t kBlockThreads = 128;

  /// Whether so many threads leave the device room for as many again.
  bool leavesIdle(double threads) const {
    return threads < real(target.multiprocessors * 4 * kBlockThreads);
  }

  const RowProblem &p;
  const ir::Target &target;
  int64_t mostThreads;
  int64_t most, usual; ///< Elements for each thread.
  int64_t vector;
};

/// Neighbouring threads share a row.
ir::Schedule GpuRules::alongLines() const {
  constexpr int64_t kThreadsOfLine = 8, kStreamingThreads = 512;
  int64_t width = cover(p.length, vector), runs = ceilDiv(p.length, width);
  int64_t limit = p.passes > 1 && !p.hasSegments
                      ? mostThreads
                      : std::min(mostThreads, kStreamingThreads);
  limit = p.isUnordered ? limit : 1;
  int64_t threads = std::max(cover(ceilDiv(runs, usual / width), limit),
                             cover(runs, std::min(limit, kThreadsOfLine)));
  double rows = real(p.rows) * real(p.batch);
  while (threads < std::min({limit, runs, 2 * kBlockThreads}) &&
         leavesIdle(rows * real(threads)))
    threads *= 2;
  int64_t each = std::max<int64_t>(ceilDiv(runs, threads), 1) * width;
  if (each > (p.passes > 1 ? most : usual))
    each = usual;

  int64_t block = std::min(mostThreads, kBlockThreads);
  int64_t rowsAtOnce =
      cover(std::max(p.rows, ir::kWarpThreads / threads), block / threads);
  int64_t rowsEach = cover(ceilDiv(p.rows, rowsAtOnce), usual / 2 / each);
  while (rowsEach > 1 && leavesIdle(rows * real(threads) / real(4 * rowsEach)))
    rowsEach /= 2;
  return makeSchedule(p, {rowsAtOnce * rowsEach, threads * each},
                      {rowsAtOnce, threads}, width);
}

/// Neighbouring threads take neighbouring rows.
ir::Schedule GpuRules::acrossLines() const {
  // Vectors must leave a warp's worth of threads, and do not help a gather.
  int64_t width = cover(ceilDiv(p.rows, ir::kWarpThreads),
                        p.tensors == 0 ? 1 : std::min<int64_t>(vector, 4));
  int64_t runs = ceilDiv(p.rows, width), each = most / width;
  bool isShared = p.isUnordered && p.length > each &&
                  (p.passes > 1 || leavesIdle(real(runs) * real(p.batch)));
  // Without slices, only narrower tiles make more blocks.
  int64_t widest = !isShared    ? kBlockThreads
                   : p.canSplit ? ir::kWarpThreads
                                : ir::kWarpThreads / width;
  int64_t across = cover(runs, std::min(mostThreads, widest));
  int64_t threads =
      isShared ? cover(ceilDiv(p.length, each),
                       std::min(mostThreads, 2 * kBlockThreads) / across)
               : 1;
  each = std::clamp<int64_t>(ceilDiv(p.length, threads), 1,
                             std::min(each, ir::kMaxTile / threads));
  return makeSchedule(p, {across * width, threads * each}, {across, threads},
                      width);
}

/// A tile waits for memory and for its block's barriers, and shares the issue
/// slots and the bandwidth with the other tiles that run at once.
cost::LinearProfile gpuProfileOf(const RowProblem &p, const ir::Schedule &s,
                                 const ir::Target &target) {
  constexpr double kLatency = 1000, kBarrierCycles = 100, kLanesPerCycle = 128;
  constexpr int64_t kThreadsAtOnce = 1024, kBlocksAtOnce = 16;
  double blocks = real(std::clamp<int64_t>(kThreadsAtOnce / s.workerThreads(),
                                           1, kBlocksAtOnce));
  double workers = blocks * real(target.multiprocessors);
  // Most of the size is functions such as exp, which GPUs have help for.
  double instructions = real(p.codeSize) / 4 + real(p.tensors) / real(s.vector);
  double exchanges = std::log2(real(extentsOf(s.workers, s.swap).length));
  double step =
      kLatency + real(p.reductions) * exchanges * kBarrierCycles / 4 +
      blocks * real(s.tile[0] * s.tile[1]) * instructions / kLanesPerCycle;
  double bytesPerCycle = real(target.gigabytesPerSecond) / cost::kGigahertz;
  return {.workers = workers,
          .eachTile = {.eachStep = step},
          .eachRow = {.eachDepth = workers *
                                   real(std::max(p.movedBytes, int64_t{4})) /
                                   bytesPerCycle}};
}

//===----------------------------------------------------------------------===//
// CPUs
//===----------------------------------------------------------------------===//

int64_t cpuBufferBytes(const RowProblem &p, Extents tile) {
  // Each line of a buffer is padded by up to two cache lines.
  constexpr int64_t kPadding = 32;
  return (tile.rows * p.rowBufferBytes) +
         p.bufferBytes * (p.isTransposed
                              ? tile.length * (tile.rows + kPadding)
                              : tile.rows * (tile.length + kPadding));
}

/// Each pass goes over all of a tile's rows, so a tile should fit the first
/// cache unless one row is larger.
ir::Schedule chooseForCpu(const RowProblem &p, const ir::Target &target) {
  constexpr int64_t kNearElements = 4096, kMostRows = 256, kStreams = 16;
  int64_t lanes = floorPower(std::min<int64_t>(target.simdBytes / 4, 16));
  int64_t share = ceilDiv(
      p.rows, ceilDiv(target.multiprocessors, std::max<int64_t>(p.batch, 1)));
  Extents tile;
  if (p.isTransposed) {
    tile.length = cover(p.length, p.passes > 1 ? kMostRows : kStreams);
    int64_t most = p.passes > 1 ? 4 * kNearElements / tile.length : 1024;
    bool isSplit = p.canSplit && p.length > kMostRows;
    tile.rows = cover(std::max(isSplit ? p.rows : share, lanes), most);
  } else {
    tile.length =
        cover(p.length, p.passes > 1 ? ir::kMaxRowTile : 4 * kNearElements);
    // With several passes, tiles of a quarter of that size measure faster.
    int64_t elements = kNearElements / (p.passes > 1 ? 4 : 1);
    tile.rows = cover(share, std::min(kMostRows, elements / tile.length));
  }
  while (cpuBufferBytes(p, tile) > target.sharedBytes &&
         tile.rows * tile.length > 1) {
    bool halvesRows =
        tile.rows > (p.isTransposed && tile.length > 1 ? lanes : 1);
    (halvesRows ? tile.rows : tile.length) /= 2;
  }
  // What fills no vector runs as scalars, so short lines get short vectors.
  int64_t line = p.isTransposed  ? cover(p.rows, 2 * tile.rows)
                 : p.isUnordered ? tile.length
                                 : tile.rows;
  ir::Schedule schedule = makeSchedule(p, tile, {}, cover(line / 2, lanes));
  schedule.instruction = ir::Instruction::Simd;
  schedule.resident = 1;
  return schedule;
}

cost::LinearProfile cpuProfileOf(const RowProblem &p, const ir::Schedule &s,
                                 const ir::Target &target) {
  constexpr double kTileCycles = 100, kRowCycles = 20, kBytesPerCycle = 8;
  constexpr double kNearBytes = 32 << 10, kLaunchCycles = 20000;
  double element = real(p.codeSize) / real(2 * s.vector) +
                   real(p.movedBytes) / kBytesPerCycle;
  // A tile that outgrows the first cache slows each pass after the first.
  bool isFar = real(s.tile[0] * s.tile[1] * p.movedBytes) > kNearBytes;
  element *= isFar && p.passes > 1 ? 1.1 : 1;
  return {.workers = real(target.multiprocessors),
          .eachTile = {.eachStep = kTileCycles},
          .eachRow = {.eachStep = (kRowCycles + real(2 * p.passes * s.vector)) /
                                  real(s.swap ? s.vector : 1),
                      .eachDepth = element},
          .sumLaunch = kLaunchCycles};
}

//===----------------------------------------------------------------------===//
// Both
//===----------------------------------------------------------------------===//

/// A second kernel costs microseconds, so each slice must have several steps.
int64_t chooseSlices(const RowProblem &p, const ir::Schedule &s,
                     const ir::Target &target) {
  constexpr int64_t kStepsOfSlice = 2, kLeastElements = 1 << 16;
  Extents tile = extentsOf(s.tile, s.swap);
  double blocks = real(ceilDiv(p.rows, tile.rows)) * real(p.batch);
  double length = real(p.length) * real(p.segments);
  double steps = real(ceilDiv(p.length, tile.length)) * real(p.segments);
  double wanted = real(target.multiprocessors) * (target.isCpu() ? 1 : 4);
  if (!p.canSplit || blocks == 0 || 2 * blocks > wanted ||
      length * real(std::min(p.rows, tile.rows)) < kLeastElements)
    return 1;
  double slices = std::min({wanted / blocks * (target.isCpu() ? 4 : 1),
                            steps / kStepsOfSlice, real(ir::kMaxSlices)});
  return floorPower(std::llround(slices));
}

cost::LinearProfile profileOf(const RowProblem &p, const ir::Schedule &s,
                              const ir::Target &target) {
  constexpr double kGpuLaunchCycles = 4000;
  cost::LinearProfile profile =
      target.isCpu() ? cpuProfileOf(p, s, target) : gpuProfileOf(p, s, target);
  Extents tile = extentsOf(s.tile, s.swap);
  // The model counts the slices of a row as one tile that has several workers.
  double slices = real(s.splitK);
  profile.tile = {real(tile.rows), 1, real(tile.length) * slices};
  profile.workers = std::max(profile.workers / slices, 1.0);
  profile.eachRow.eachDepth /=
      std::min(slices, target.isCpu() ? real(target.multiprocessors) : slices);
  if (slices > 1)
    profile.eachTile.once =
        target.isCpu() ? profile.sumLaunch : kGpuLaunchCycles;
  // From the second step on, each pass reads the row anew.
  if (p.passes > 1) {
    double reading = profile.eachRow.eachDepth * real(tile.rows * tile.length);
    double again =
        real(p.passes - 1) * (profile.eachTile.eachStep + reading / 2);
    profile.eachTile.eachStep += again;
    profile.eachTile.once -= again;
  }
  return profile;
}

} // namespace

Objection checkSchedule(const RowProblem &p, const ir::Schedule &s,
                        const ir::Target &target) {
  bool isCpu = s.mma().isSingleThreaded;
  if (s.mma().usesTensorCores || s != ir::Schedule{.tile = s.tile,
                                                   .instruction = s.instruction,
                                                   .workers = s.workers,
                                                   .vector = s.vector,
                                                   .swap = s.swap,
                                                   .splitK = s.splitK,
                                                   .resident = s.resident,
                                                   .overlap = s.overlap})
    return "a reduction's schedule has only tile, workers, vector, swap, "
           "split_k, resident, overlap and instruction = simd";
  if (Objection objection =
          isCpu ? checkCpuSchedule(s, target) : checkFields(s, target))
    return objection;
  if (s.splitK > 1 && !p.canSplit)
    return "split_k needs unordered reductions that make one pass over a row, "
           "and a result for each row";
  if (isCpu) {
    RowProblem laidOut = p;
    laidOut.isTransposed = s.swap;
    int64_t bytes = cpuBufferBytes(laidOut, extentsOf(s.tile, s.swap));
    if (bytes > target.sharedBytes)
      return formatv("tile {0}x{1} needs {2} KiB of buffers; {3} has {4}",
                     s.tile[0], s.tile[1], ceilDiv(bytes, 1024), target.name(),
                     target.sharedBytes / 1024);
    return std::nullopt;
  }
  if (!llvm::all_of(s.workers, llvm::isPowerOf2_64))
    return formatv("workers is {0}x{1}; a reduction needs powers of two",
                   s.workers[0], s.workers[1]);
  if (int64_t sharers = extentsOf(s.workers, s.swap).length;
      sharers > 1 && !p.isUnordered)
    return formatv("workers gives a row {0} threads; a reduction that keeps "
                   "its order needs 1",
                   sharers);
  if (int64_t elements = s.tile[0] * s.tile[1] / s.workerThreads();
      elements > mostElementsPerThread(p))
    return formatv("tile {0}x{1} gives each thread {2} elements; the limit for "
                   "this code is {3}",
                   s.tile[0], s.tile[1], elements, mostElementsPerThread(p));
  return std::nullopt;
}

ir::Schedule chooseRowSchedule(const RowProblem &problem,
                               const ir::Target &target) {
  ir::Schedule schedule = target.isCpu() ? chooseForCpu(problem, target)
                          : problem.isTransposed
                              ? GpuRules(problem, target).acrossLines()
                              : GpuRules(problem, target).alongLines();
  schedule.overlap = target.hasDependentLaunch();
  schedule.splitK = chooseSlices(problem, schedule, target);
  return schedule;
}

void scheduleRows(Operation *kernel, const ir::Target &target, bool maySplit) {
  RowProblem problem = RowProblem::of(RowSpace::ofKernel(kernel));
  problem.canSplit &= maySplit;
  kernel->setAttr("schedule",
                  ir::ScheduleAttr::get(kernel->getContext(),
                                        chooseRowSchedule(problem, target)));
}

ProfiledSchedule chooseForRows(RowProblem problem,
                               const cost::LaunchSizes &sizes,
                               const ir::Target &target) {
  auto whole = [](double size) {
    return static_cast<int64_t>(std::min<double>(size, UINT32_MAX));
  };
  problem.rows = whole(sizes.m);
  problem.length = whole(sizes.k);
  problem.batch =
      whole(sizes.batch / real(std::max<int64_t>(problem.segments, 1)));
  problem.batch = std::max<int64_t>(problem.batch, 1);
  ir::Schedule schedule = chooseRowSchedule(problem, target);
  return {schedule, profileOf(problem, schedule, target)};
}

} // namespace hetero::passes
