// A kernel runs in waves of tiles, and a tile in K steps. A step takes as long
// as the slowest of the units that it keeps busy, and a wave no less than its
// share of the traffic to memory. All times are clock cycles of one
// multiprocessor.
//
// The rates are the architectures' own. The overheads were fitted to over a
// thousand timed schedules on Hopper, and stand in for other GPUs too.

#include "passes/planning/CostModel.h"

#include "dialects/hetero/Views.h"
#include "passes/planning/Resources.h"

#include <numeric>

using namespace mlir;

namespace hetero::passes {
namespace {

using ir::Copy;
using ir::Instruction;

constexpr double kGigahertz = 1.755;
constexpr double kSchedulers = 4;
constexpr double kSharedBytesPerCycle = 128;

/// The part of its nominal bandwidth that memory delivers.
constexpr double kMemoryEfficiency = 0.88;
/// What memory loses on each run of bytes that it is asked for.
constexpr double kShortRunBytes = 3.5;
/// What an operand costs extra if several clusters ask for it.
constexpr double kRefetch = 0.19;
/// Bytes in a cycle into one multiprocessor, and out of it.
constexpr double kBytesIn = 85;
constexpr double kBytesOut = 21;
/// The first of these, when all multiprocessors ask the cache at once.
constexpr double kCacheBytesIn = 74;
/// From asking for a tile to its first byte.
constexpr double kLatency = 1400;
/// The copy engine makes zeros more slowly than it copies.
constexpr double kMissingLine = 5.7;
/// The unluckiest block finds that one in so many of its tiles lies on an edge.
constexpr double kEdgeShare = 3;
/// The least for a step through mbarriers, and the cost of a block-wide
/// barrier.
constexpr double kLeastStep = 220;
constexpr double kBarrier = 24;
/// Starting a kernel, the part of that which hides behind the kernel before it
/// if there is room for both, and what a cluster adds.
constexpr double kLaunch = 2500;
constexpr double kHiddenLaunch = 1700;
constexpr double kClusterLaunch = 1400;
/// What a cluster's blocks lose by waiting for each other's slots, which they
/// hold longer when they flush.
constexpr double kCoupling = 0.012;
constexpr double kFlushCoupling = 0.033;
/// Finding a tile's place and draining the tensor cores.
constexpr double kTileSwitch = 150;
/// What each row of a staged piece costs, beyond its own bytes.
constexpr double kNarrowPieceBytes = 43;
/// How much slower results leave straight from the tensor cores' layout, and
/// how much slower still if their rows are unaligned.
constexpr double kScatter = 3.4;
constexpr double kUnalignedScatter = 3.4;
/// The part of their time for which staged stores, and those, hold up the other
/// team.
constexpr double kStoreInterference = 0.06;
constexpr double kScatterInterference = 0.24;
/// Instructions that a warp issues in a cycle when it has a scheduler to
/// itself.
constexpr double kLoneWarpIssue = 0.9;
/// The same for a loop of FMAs, which must also wait for its operands.
constexpr double kLoneFmaIssue = 0.79;
/// Issue slots for a read from shared memory beside FMAs, and for an element
/// that a thread carries there.
constexpr double kSharedReadSlots = 3.6;
constexpr double kCarrySlots = 7.3;
/// Issue slots for one cp.async, with its address and its guard.
constexpr double kCopySlots = 20;
/// How much more carrying takes element by element.
constexpr double kUnalignedCarry = 4.1;
/// How much longer mma.sync's tf32 operands take to read, since they must be
/// rounded and ldmatrix cannot help.
constexpr double kTf32Reads = 3.3;

/// Bytes of cp.async that take a cycle from the tensor cores.
constexpr double kAsyncCopyBytes = 120;
/// A kernel that packs or adds up: its start, and each slice that it reads.
constexpr double kMapLaunch = 1900;
constexpr double kSlice = 21;
/// A launch also costs the host some microseconds, which a small product does
/// not win back by packing.
constexpr double kHostLaunch = 5000;
/// What the cache delivers to the whole chip, as a multiple of memory's rate.
constexpr double kCacheSpeedup = 2.7;
/// A long kernel is limited by power, and gets back this part of an idle
/// multiprocessor's time.
constexpr double kIdlePower = 0.3;
/// What two equally busy units lose by getting in each other's way.
constexpr double kInterference = 0.11;

double ceilDiv(double x, double y) { return std::ceil(x / y); }

/// Two things that overlap, though not perfectly.
double overlap(double x, double y) {
  double most = std::max(x, y), least = std::min(x, y);
  return most == 0 ? 0 : most + kInterference * least * std::sqrt(least / most);
}

double memoryBytesPerCycle(const ir::Target &target) {
  return static_cast<double>(target.gigabytesPerSecond) * kMemoryEfficiency /
         kGigahertz;
}

/// The model of the one kernel that multiplies.
class KernelModel {
public:
  KernelModel(const Problem &problem, const ir::Schedule &schedule,
              const ir::Target &target)
      : problem(problem), schedule(schedule), target(target),
        type(problem.operandType(problem.a, schedule.instruction)),
        bytes(real(ir::elementBytes(type))), m(real(schedule.tile[0])),
        n(real(schedule.tile[1])), k(real(schedule.tile[2])),
        threads(real(schedule.teamThreads())) {}

  double cycles() const;

private:
  static double real(int64_t value) { return static_cast<double>(value); }
  double tilesAlong(int axis) const;
  double countTiles() const {
    return real(problem.batch) * real(problem.slices) * tilesAlong(0) *
           tilesAlong(1);
  }
  double blocksThatFit() const;
  double readWidth(int side) const;
  double arithmetic() const;
  double fill() const;
  double epilogue() const;
  double wave(double tiles) const;

  const Problem &problem;
  const ir::Schedule &schedule;
  const ir::Target &target;
  Type type;
  double bytes, m, n, k, threads;
};

double KernelModel::tilesAlong(int axis) const {
  return ceilDiv(real(axis == 0 ? problem.m : problem.n),
                 real(schedule.tile[axis] * schedule.cluster[axis])) *
         real(schedule.cluster[axis]);
}

/// On one multiprocessor.
double KernelModel::blocksThatFit() const {
  ThreadPlan plan = planThreads(schedule, ir::elementBytes(problem.sumType));
  int64_t registers =
      plan.producerRegisters
          ? plan.registers
          : std::min(plan.sumRegisters * 3 / 2 + 40, plan.registers);
  int64_t byRegisters = kRegisterFile / (registers * plan.threads());
  int64_t byMemory = (target.sharedBytes + kReservedSharedBytes) /
                     (sharedBytes(schedule, problem) + kReservedSharedBytes);
  return real(std::clamp<int64_t>(std::min(byRegisters, byMemory), 1, 16));
}

/// The elements of an operand that a thread of FMAs reads at once.
double KernelModel::readWidth(int side) const {
  int64_t widest = ir::kVectorBytes / ir::elementBytes(type);
  if (operandBuffer(schedule, side, problem).minor != side)
    return real(widest);
  return real(std::gcd(widest, schedule.tile[side] / schedule.workers[side]));
}

/// One K step's multiplying, with the reads of shared memory that feed it.
double KernelModel::arithmetic() const {
  double products = m * n * k / peakRate(schedule.instruction, type, target);
  double rows = m / real(schedule.workers[0]),
         columns = n / real(schedule.workers[1]);
  double carried =
      schedule.copy == Copy::Threads ? (m + n) * k * kCarrySlots : 0;
  double lanes = kSchedulers * ir::kWarpThreads;
  if (!problem.a.aligned || !problem.b.aligned)
    carried *= kUnalignedCarry;
  if (schedule.instruction == Instruction::Fma) {
    double reads = (rows / readWidth(0) + columns / readWidth(1)) * k;
    double copies = schedule.copy == Copy::CpAsync
                        ? (m + n) * k * bytes / ir::kVectorBytes * kCopySlots
                        : 0;
    return products +
           (threads * reads * kSharedReadSlots + carried + copies) / lanes;
  }
  bool wgmma = schedule.instruction == Instruction::Wgmma;
  double slabs = wgmma ? rows / kGroupRows : 1;
  rows /= slabs;
  double reads = (m / rows) * (n / columns) * (rows + columns) * k * bytes;
  reads /= kSharedBytesPerCycle;
  if (!wgmma && type.isF32())
    reads *= kTf32Reads;
  double both = (wgmma && !schedule.flush ? std::max(products, reads)
                                          : overlap(products, reads)) +
                carried / lanes;
  if (schedule.copy == Copy::CpAsync)
    both += (m + n) * k * bytes / kAsyncCopyBytes;
  if (!schedule.flush)
    return both;
  // A warpgroup stops to add, and only another can fill the gap.
  double additions = m * n / lanes + std::sqrt(slabs) * kTileSwitch;
  return threads > ir::kWarpgroupThreads
             ? overlap(both, additions) + additions / 4
             : both + additions;
}

/// One K step's operands entering the multiprocessor.
double KernelModel::fill() const {
  if (schedule.copy != Copy::Tma)
    return (m + n) * k * bytes / kBytesIn;
  double cycles = 0,
         waves =
             std::max(1.0, ceilDiv(countTiles(), real(target.multiprocessors)));
  for (int axis : {0, 1}) {
    double extent = axis == 0 ? m : n,
           size = real(axis == 0 ? problem.m : problem.n);
    // The copy engine takes as long for a short line as for one of 128 bytes.
    double lines = extent * k * bytes /
                   real(operandBuffer(schedule, axis, problem).swizzle);
    cycles += lines * 128 / kBytesIn;
    double tiles = tilesAlong(axis);
    // One box that holds all of the operand's lines is cut to fit them.
    if (tiles == 1 && schedule.cluster[1 - axis] == 1 &&
        (axis == 0 ? problem.a : problem.b).major == Major::K)
      continue;
    // Edge tiles are few, but the kernel waits for the blocks that get them.
    double missing = tiles * extent - size +
                     (problem.isDynamic[axis] ? std::min(extent, size) / 4 : 0);
    cycles += missing * ceilDiv(k * bytes, 128) * kMissingLine /
              real(schedule.cluster[1 - axis]) /
              std::min({tiles, waves, kEdgeShare});
  }
  return cycles;
}

double KernelModel::epilogue() const {
  double elements = std::min(m, real(problem.m)) * std::min(n, real(problem.n));
  double leaving = elements * real(problem.result.bytes()) / kBytesOut;
  bool scatters = schedule.instruction != Instruction::Fma && !schedule.staging;
  if (scatters)
    leaving *= kScatter;
  else if (schedule.staging)
    leaving *=
        1 + kNarrowPieceBytes /
                real(stagingBuffer(schedule, problem.result.type).swizzle);
  if (scatters && !problem.result.aligned && problem.result.major != Major::M)
    leaving *= kUnalignedScatter;
  double issue =
      std::min(kSchedulers, threads / ir::kWarpThreads * kLoneWarpIssue);
  double work =
      m * n / ir::kWarpThreads * real(problem.epilogueOps + 1) / issue;
  return overlap(leaving, work) + kTileSwitch;
}

/// For so many tiles that all run at once.
double KernelModel::wave(double tiles) const {
  double blocks = ceilDiv(tiles, real(target.multiprocessors));
  double active = tiles / blocks / real(target.multiprocessors);
  double steps = ceilDiv(ceilDiv(real(problem.k), k), real(problem.slices)) *
                 real(problem.terms());
  double fetched =
      (m / real(schedule.cluster[1]) + n / real(schedule.cluster[0])) * k *
      bytes;
  double busy =
      overlap(arithmetic(), std::max(fill(), fetched * active / kCacheBytesIn));
  // What a block needs even with the multiprocessor to itself.
  double warps = threads / ir::kWarpThreads;
  double issue =
      schedule.instruction == Instruction::Fma ? kLoneFmaIssue : kLoneWarpIssue;
  double alone = schedule.instruction == Instruction::Wgmma
                     ? busy
                     : busy * std::max(1.0, kSchedulers / (warps * issue));
  alone = schedule.copy == Copy::Tma ? std::max(alone, kLeastStep)
                                     : alone + kBarrier;
  alone = overlap(alone, (kLatency + fill()) /
                             real(std::max<int64_t>(schedule.stages - 1, 1)));

  if (schedule.clusterBlocks() > 1)
    alone *= 1 + (schedule.flush ? kFlushCoupling : kCoupling);
  double loop = steps * alone, end = epilogue();
  if (schedule.teams > 1)
    loop +=
        (schedule.staging ? kStoreInterference : kScatterInterference) * end;
  double single = schedule.teams > 1
                      ? std::max(loop + kTileSwitch / 2, (loop + end) / 2)
                  : schedule.specialize ? loop + end
                                        : loop + end + kLatency;
  if (blocks == 1)
    return single;
  // Small blocks may give one scheduler a warp more than the others.
  double turns = ceilDiv(blocks * warps, kSchedulers) * kSchedulers / warps;
  return std::max(single, turns * overlap(steps * busy, end));
}

double KernelModel::cycles() const {
  auto refetch = [&](int axis) {
    return tilesAlong(axis) > real(schedule.cluster[axis]) ? 1 + kRefetch : 1;
  };
  double matrices = real(problem.batch),
         processors = real(target.multiprocessors);
  double tiles = countTiles();
  if (tiles == 0)
    return 0;
  double traffic =
      matrices *
      ((real(problem.m) * refetch(1) + real(problem.n) * refetch(0)) *
           real(problem.k) * real(problem.planes) * bytes +
       real(problem.m) * real(problem.n) *
           real(problem.slices * problem.result.bytes()));
  // Memory prefers long runs, and a line of one step is a short one.
  double memoryPerTile = traffic / tiles / memoryBytesPerCycle(target) *
                         (1 + kShortRunBytes / (k * bytes));

  double fit = blocksThatFit();
  double blocks =
      schedule.resident ? std::min(fit, real(schedule.resident)) : fit;
  double full = std::floor(tiles / (blocks * processors));
  double rest = tiles - full * blocks * processors;
  double idle = std::max(0.0, 1 - rest / processors);
  double total = full * overlap(wave(blocks * processors),
                                blocks * processors * memoryPerTile);
  if (rest > 0)
    total += overlap(wave(rest) * (1 - (full > 1 ? kIdlePower * idle : 0)),
                     rest * memoryPerTile);

  double free =
      std::max(0.0, fit * processors - std::min(tiles, blocks * processors));
  bool hides = schedule.overlap && free >= std::min(tiles, blocks * processors);
  return total + kLaunch - (hides ? kHiddenLaunch : 0) +
         (schedule.specialize ? kLatency : 0) +
         (schedule.teams > 1 ? epilogue() : 0) +
         (schedule.clusterBlocks() > 1 ? kClusterLaunch : 0);
}

/// The kernel that turns `from` into `to`, if they differ.
double conversionCycles(const Matrix &from, const Matrix &to, double elements,
                        int64_t planes, const ir::Target &target) {
  if (planes == 1 && from.aligned == to.aligned && from.isCut == to.isCut &&
      from.type == to.type && from.major == to.major)
    return 0;
  return kMapLaunch + kHostLaunch +
         elements * static_cast<double>(from.bytes() + planes * to.bytes()) /
             memoryBytesPerCycle(target);
}

} // namespace

/// From NVIDIA's architecture papers, except for mma.sync on chips that have a
/// better instruction. Data-centre chips are numbered 80, 90, 100 and 103.
double peakRate(Instruction instruction, Type type, const ir::Target &target) {
  bool large = llvm::is_contained({80, 90, 100, 103}, target.chip);
  auto bytes = static_cast<double>(ir::elementBytes(type));
  if (type.isF64())
    return !large                                ? 2
           : instruction == Instruction::MmaSync ? 128
           : target.chip == 80                   ? 32
                                                 : 64;
  if (instruction == Instruction::Fma)
    return type.isInteger() || target.chip == 75 || target.chip == 80 ? 64
                                                                      : 128;
  if (instruction == Instruction::Wgmma)
    return 4096 / bytes;
  return (target.chip == 80 ? 2048 : large ? 2600 : 1024) / bytes;
}

double estimateCycles(const Problem &problem, const ir::Schedule &schedule,
                      const ir::Target &target) {
  Problem kernel = problem.scheduled(schedule);
  double cycles = KernelModel(kernel, schedule, target).cycles();
  auto elements = [&](int64_t rows, int64_t columns) {
    return static_cast<double>(problem.batch) * static_cast<double>(rows) *
           static_cast<double>(columns);
  };

  ir::Schedule unswapped = schedule;
  unswapped.swap = false;
  Problem packed = problem.scheduled(unswapped);
  int64_t planes = packed.planes / problem.planes;
  cycles += conversionCycles(problem.a, packed.a,
                             elements(problem.m, problem.k), planes, target);
  cycles += conversionCycles(problem.b, packed.b,
                             elements(problem.k, problem.n), planes, target);
  if (auto slices = static_cast<double>(schedule.splitK); slices > 1)
    cycles += kMapLaunch + slices * kSlice +
              slices * elements(problem.m, problem.n) *
                  static_cast<double>(kernel.result.bytes()) /
                  (kCacheSpeedup * memoryBytesPerCycle(target));
  return cycles;
}

} // namespace hetero::passes
