// A kernel runs in waves of tiles, and a tile in K steps. Each level takes as
// long as the slowest of the things that go on at once in it:
//
// 1. A step multiplies one pipeline stage while another is being loaded.
// 2. A tile is its steps and then its epilogue. In a ping-pong kernel, one
//    warpgroup's epilogue hides behind the other's steps.
// 3. A wave is the tiles that run at once. It takes no less than their share of
//    the traffic to memory.
// 4. A kernel is its launch, its full waves and one that is partly filled,
//    unless all its traffic together takes longer.
//
// Take bf16 4096x4096x4096 on an H100, in tiles of 128x256x64. A step has 2^21
// multiply-adds, and wgmma does 2048 in a cycle, so it takes 1024 cycles. Its
// 48 KiB arrive sooner, and cost only what they interfere. A tile is 64 steps
// and an epilogue that stores 64 KiB. The 512 tiles make three full waves of
// 132 and one of 116, so the kernel takes about four times as long as a tile.
//
// Rows matter too. If K is 7160, a row of bf16 has 14,320 bytes, and seven rows
// in eight straddle L2's cache lines, so L2 does about twice the work for each
// tile. Large tiles and clusters, which fetch less, then win.
//
// All times are clock cycles of one multiprocessor.

#include "runtime/cost/Model.h"

#include "runtime/cost/Counts.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace hetero::cost {
namespace {

using Load = Profile::Load;
using Store = Profile::Store;
using Unit = Profile::Unit;

// A multiprocessor has four warp schedulers, and 32 banks of four bytes.
constexpr double kSchedulers = 4;
constexpr double kWarpThreads = 32;
constexpr double kWarpgroupThreads = 128;
constexpr double kIssueSlotsPerCycle = kSchedulers * kWarpThreads;
constexpr double kSharedBytesPerCycle = 128;
constexpr double kCpAsyncBytes = 16;
/// L2 is asked for one cache line at a time, and moves whole sectors of it.
constexpr std::uint64_t kCacheLineBytes = 128;
constexpr std::uint64_t kSectorBytes = 32;

/// In each step of a lone warpgroup that decodes weights. Measured on an H200.
constexpr double kDecodingStall = 220;

/// A cluster lies within one group of multiprocessors, and the groups differ in
/// size. On an H100, clusters of more than two blocks reach 120 of the 132.
constexpr double kShareForLargeClusters = 120.0 / 132;

/// The part of a dense matrix's rows, of `rowBytes` each, that do not start on
/// a multiple of `unit` bytes, which is a power of two.
double misalignedShare(double rowBytes, std::uint64_t unit) {
  auto bytes = static_cast<std::uint64_t>(std::clamp(rowBytes, 0.0, 0x1p62));
  std::uint64_t aligned = std::uint64_t{1} << std::countr_zero(bytes | unit);
  return 1 - static_cast<double>(aligned) / static_cast<double>(unit);
}

double elementsPerStep(const Profile &p) {
  return (p.tile[0] + p.tile[1]) * p.tile[2];
}

bool isF64(const Profile &p) { return p.operandBytes == sizeof(double); }

/// The tile's left operand arrives as packed weights, which the threads that
/// multiply decode.
bool decodes(const Profile &p) {
  return p.repeats[0] > 1 && p.operandSlots > 0 && p.load != Load::Threads;
}

/// Of an operand's element, on its way to shared memory.
double carriedBytes(const Profile &p, int side) {
  return p.operandBytes / (side == 0 && decodes(p) ? p.repeats[0] : 1);
}

double bytesPerStep(const Profile &p) {
  return (p.tile[0] * carriedBytes(p, 0) + p.tile[1] * carriedBytes(p, 1)) *
         p.tile[2];
}

double peakStep(const Profile &p) {
  return p.tile[0] * p.tile[1] * p.tile[2] / p.peakRate;
}

/// The part of the threads' work on operands that the tensor cores wait for.
/// Long wgmmas hide most of the decoding for the next ones.
double exposedShare(const Profile &p) {
  return decodes(p) && p.unit == Unit::Wgmma
             ? std::min(1.0, p.operandSlots / kIssueSlotsPerCycle / peakStep(p))
             : 1;
}

} // namespace

Model::Model(const Profile &profile, const Constants &constants)
    : profile(profile), constants(&constants),
      memoryBytesPerCycle(profile.gigabytesPerSecond *
                          constants.memoryEfficiency / kGigahertz),
      arithmetic(profile.unit == Unit::Fma ? fmaStep() : tensorCoreStep()) {}

/// Two things that go on at once, though not without getting in each other's
/// way.
double Model::overlap(double x, double y) const {
  double most = std::max(x, y), least = std::min(x, y);
  if (most == 0)
    return 0;
  return most + constants->interference * least * std::sqrt(least / most);
}

/// Issue slots for threads that move a step's operands through registers, or
/// compute them.
double Model::carrySlots() const {
  if (profile.load != Load::Threads)
    return profile.operandSlots;
  return profile.operandSlots +
         elementsPerStep(profile) * constants->carrySlots *
             (profile.areOperandsAligned ? 1 : constants->unalignedCarry);
}

/// FMAs compete for issue slots with every other instruction, so all add up.
double Model::fmaStep() const {
  const Profile &p = profile;
  double slots = p.sharedReads * constants->sharedReadSlots + carrySlots();
  if (p.load == Load::CpAsync)
    slots += elementsPerStep(p) * p.operandBytes / kCpAsyncBytes *
             constants->cpAsyncSlots;
  double alongK = std::ranges::count(p.isAlongK, true) * constants->alongKFmas;
  return peakStep(p) * (constants->fmaSlowdown + alongK) +
         slots / kIssueSlotsPerCycle;
}

/// Tensor cores work while shared memory is being read for them.
double Model::tensorCoreStep() const {
  const Profile &p = profile;
  const Constants &c = *constants;
  double reads = p.sharedReads / kSharedBytesPerCycle;
  if (p.roundsToTf32)
    reads *= c.tf32Reads;
  bool isAsynchronous = p.unit == Unit::Wgmma && !p.flushes;
  double peak = peakStep(p) *
                (p.unit == Unit::Wgmma ? c.wgmmaSlowdown : c.mmaSyncSlowdown);
  double step = isAsynchronous ? std::max(peak, reads) : overlap(peak, reads);
  step += carrySlots() / kIssueSlotsPerCycle * exposedShare(p);
  if (p.load == Load::CpAsync)
    step += bytesPerStep(p) / c.cpAsyncBytes +
            (isF64(p) ? peak * c.cpAsyncInF64 : 0);
  if (!p.flushes)
    return step;

  // A warpgroup stops to promote its accumulator; only another fills the gap.
  double flush = p.tile[0] * p.tile[1] / kIssueSlotsPerCycle +
                 std::sqrt(p.wgmmasPerWarpgroup) * c.tileSwitch;
  return p.threads > kWarpgroupThreads ? overlap(step, flush) + flush / 4
                                       : step + flush;
}

/// The kernel that multiplies, at one set of sizes.
class Model::Launch {
public:
  Launch(const Model &model, const LaunchSizes &sizes);
  [[nodiscard]] double cycles() const;

private:
  struct Boxes {
    double count, lines, issuedLines;
  };

  [[nodiscard]] Boxes boxesOf(int side) const;
  [[nodiscard]] double zeroFillCycles() const;
  [[nodiscard]] double loadCycles() const;
  [[nodiscard]] double epilogueCycles() const;
  [[nodiscard]] double stepAlone(double busy, double activeShare) const;
  [[nodiscard]] double tileAlone(double step) const;
  [[nodiscard]] double fetchedBytes() const;
  [[nodiscard]] double wave(double count) const;
  [[nodiscard]] double trafficLimit(double memory) const;
  [[nodiscard]] double memoryPerTile() const;

  [[nodiscard]] double clusterBlocks() const {
    return p.cluster[0] * p.cluster[1];
  }

  const Model &model;
  const Profile &p;
  const Constants &c;
  double batch, depth, slices;
  // In the tile's order.
  std::array<double, 2> size, tilesAlong;
  /// The part of an operand's reads that straddle two cache lines, and that
  /// split a sector.
  std::array<double, 2> straddles{}, splits{};
  double multiprocessors; ///< That the kernel can use.
  double tiles, steps;
  double load = 0;     ///< Cycles for one step's operands.
  double epilogue = 0; ///< Cycles for one tile's.
};

Model::Launch::Launch(const Model &model, const LaunchSizes &sizes)
    : model(model), p(model.profile), c(*model.constants), batch(sizes.batch),
      depth(sizes.k), slices(sizes.slices), size(extentOf(p, sizes)),
      multiprocessors(p.multiprocessors) {
  if (clusterBlocks() > 2)
    multiprocessors =
        clusterBlocks() *
        std::max(1.0, std::floor(
                          std::round(multiprocessors * kShareForLargeClusters) /
                          clusterBlocks()));
  if (p.swap)
    std::swap(size[0], size[1]);
  for (int side : {0, 1})
    tilesAlong[side] =
        ceilDiv(size[side], p.tile[side] * p.cluster[side]) * p.cluster[side];
  for (int side : {0, 1}) {
    // A packed operand has aligned rows.
    if (p.packedBytes[p.swap ? 1 - side : side] != 0)
      continue;
    double rowBytes = (p.isAlongK[side] ? depth : size[side]) * p.operandBytes;
    if (p.areOperandsAligned)
      rowBytes = ceilDiv(rowBytes, kCpAsyncBytes) * kCpAsyncBytes;
    straddles[side] = misalignedShare(rowBytes, kCacheLineBytes);
    splits[side] = misalignedShare(rowBytes, kSectorBytes);
  }
  tiles = batch * slices * tilesAlong[0] * tilesAlong[1];
  steps = ceilDiv(ceilDiv(depth, p.tile[2]), slices) * productsOfPlanes(p);
  if (tiles > 0) {
    load = loadCycles();
    epilogue = epilogueCycles();
  }
}

/// A tile's lines that hold elements of the matrix, and the boxes that have
/// them.
Model::Launch::Boxes Model::Launch::boxesOf(int side) const {
  double line = p.lineBytes[side] / p.operandBytes;
  double length = std::min(p.tile[side], size[side]);
  double sharers = p.cluster[1 - side];
  if (p.isAlongK[side]) {
    double panels = p.tile[2] / line;
    return {panels, panels * length,
            panels * std::min(p.tile[side] / sharers, length)};
  }
  double panels = ceilDiv(length, line);
  return {panels, panels * p.tile[2], panels * p.tile[2] / sharers};
}

/// One K step's operands entering the multiprocessor. With multicast, a block
/// receives all of them, but its TMA issues only a part.
double Model::Launch::loadCycles() const {
  if (p.load != Load::Tma)
    return bytesPerStep(p) / c.bytesIn;
  double receiving = 0, issuing = zeroFillCycles() / std::max(steps, 1.0);
  for (int side : {0, 1}) {
    Boxes boxes = boxesOf(side);
    receiving += boxes.lines * p.lineBytes[side] / p.operandBytes *
                 carriedBytes(p, side) / c.bytesIn;
    issuing +=
        boxes.count * c.eachBox +
        boxes.issuedLines * (c.eachLine + c.straddledLoad * straddles[side] +
                             c.splitLoad * splits[side]);
    // The kernel waits for the few blocks whose last panel ends in zeros.
    if (double line = p.lineBytes[side] / p.operandBytes;
        !p.isAlongK[side] && ceilDiv(size[side], line) * line != size[side])
      issuing += boxes.issuedLines / boxes.count * c.cutLine;
  }
  return model.overlap(receiving, issuing);
}

/// What TMA takes extra to fill a tile's last step with zeros.
double Model::Launch::zeroFillCycles() const {
  double missing = ceilDiv(depth, p.tile[2]) * p.tile[2] - depth, lines = 0;
  if (missing == 0)
    return 0;
  for (int side : {0, 1}) {
    double unit = p.isAlongK[side] ? p.lineBytes[side] / p.operandBytes : 1;
    lines +=
        boxesOf(side).issuedLines * ceilDiv(missing, unit) * unit / p.tile[2];
  }
  return lines * c.missingLine;
}

/// A tile's results leave while its later ones are still being worked out.
double Model::Launch::epilogueCycles() const {
  double elements = std::min(p.tile[0], size[0]) * std::min(p.tile[1], size[1]);
  double stores = elements * p.resultBytes / c.bytesOut;
  if (p.store == Store::Staged)
    stores *= 1 + c.stagedLineOverhead / p.stagedLineBytes;
  else if (p.store != Store::Rows)
    stores *= c.fragmentStores;
  if (p.store == Store::UnalignedFragments)
    stores *= c.unalignedStores;
  if (!p.addsSlices)
    stores *= 1 + c.splitStores *
                      misalignedShare(size[p.swap ? 0 : 1] * p.resultBytes,
                                      kSectorBytes);

  double issueRate =
      std::min(kSchedulers, p.threads / kWarpThreads * c.loneWarpIssue);
  double eachOp = p.tile[0] * p.tile[1] / kWarpThreads / issueRate;
  // A warp that stores its own fragments stalls on them, and so hides no more
  // than a conversion behind them.
  constexpr double kConversionOps = 2;
  bool stalls = p.store != Store::Staged && p.store != Store::Rows;
  double hidden =
      stalls ? std::min(p.epilogueOps, kConversionOps) : p.epilogueOps;
  return model.overlap(stores, eachOp * (hidden + 1)) +
         eachOp * (p.epilogueOps - hidden) + c.tileSwitch;
}

/// A step that keeps the units `busy` for so long, in a block that has the
/// multiprocessor to itself. No other block hides what it waits for.
double Model::Launch::stepAlone(double busy, double activeShare) const {
  double step = busy;
  // A warpgroup waits for its words and for its last wgmma, unless another
  // runs.
  if (decodes(p))
    step += kDecodingStall * kWarpgroupThreads / p.threads * exposedShare(p);
  // Too few warps leave schedulers idle; wgmma needs next to no issue slots.
  if (p.unit != Unit::Wgmma) {
    double issue = p.unit == Unit::Fma ? c.loneFmaIssue
                   : isF64(p)          ? c.loneF64Issue
                                       : c.loneWarpIssue;
    step *= std::max(1.0, kSchedulers / (p.threads / kWarpThreads * issue));
  }
  step = p.load == Load::Tma ? std::max(step, c.leastStep) : step + c.barrier;
  // The loads that are in flight share one latency.
  double inFlight = std::max(p.stages - 1, 1.0);
  double latency = c.latency + c.queueing * activeShare;
  step = model.overlap(step, (latency + load) / inFlight);
  return step * (1 + (p.flushes ? c.flushCoupling : c.coupling) *
                         std::min(clusterBlocks() - 1, 2.0));
}

/// From the start of one tile to the start of the block's next.
double Model::Launch::tileAlone(double step) const {
  double loop = steps * step;
  if (p.isPingPong) {
    loop += (p.store == Store::Staged ? c.stagedInterference
                                      : c.fragmentInterference) *
            epilogue;
    return std::max(loop + c.tileSwitch / 2, (loop + epilogue) / 2);
  }
  // Only a producer loads a tile's first step during the tile before.
  return loop + epilogue + (p.isWarpSpecialized ? 0 : c.firstLoad);
}

/// What L2 delivers for one K step.
double Model::Launch::fetchedBytes() const {
  // Multicast fetches a tile once for all the blocks that share it.
  double fetched = 0;
  for (int side : {0, 1}) {
    double requests = p.load == Load::Tma
                          ? std::max(kCacheLineBytes / p.lineBytes[side], 1.0)
                          : 1;
    fetched += size[side] / tilesAlong[side] / p.cluster[1 - side] * p.tile[2] *
               carriedBytes(p, side) *
               (1 + c.straddledFetch * straddles[side] +
                c.splitFetch * splits[side] + c.narrowFetch * (requests - 1));
  }
  return fetched;
}

/// For so many tiles that all run at once, if memory keeps up.
double Model::Launch::wave(double count) const {
  double blocks = ceilDiv(count, multiprocessors);
  double activeShare = count / blocks / p.multiprocessors;
  double fetched = fetchedBytes();
  double clock = p.unit == Unit::Fma ? 1 : 1 + c.throttle * activeShare;
  double busy =
      model.overlap(model.arithmetic * clock,
                    std::max(load, fetched * activeShare / c.cacheBytesIn));
  double alone = tileAlone(stepAlone(busy, activeShare));
  if (blocks == 1)
    return alone;
  // Blocks that share a multiprocessor take turns at its units. Small ones may
  // give one scheduler a warp more than the others.
  double warps = p.threads / kWarpThreads;
  double turns = ceilDiv(blocks * warps, kSchedulers) * kSchedulers / warps;
  if (p.unit == Unit::Wgmma)
    busy *= 1 + c.crowding;
  return std::max(alone, turns * model.overlap(steps * busy, epilogue));
}

/// A tile's share of the time that the kernel's traffic takes in memory.
double Model::Launch::memoryPerTile() const {
  auto reads = [&](int side) {
    bool isShared = tilesAlong[1 - side] > p.cluster[1 - side];
    // Memory prefers long runs, and a tile's line is a short one.
    double run = p.isAlongK[side] ? p.tile[2] : p.tile[side];
    double waste = (p.isAlongK[side] ? c.shortRunAlongK : c.shortRunAcrossK) +
                   (p.isAlongK[side] ? c.straddledAlongK : c.straddledAcrossK) *
                       straddles[side];
    return size[side] / p.repeats[side] * (isShared ? 1 + c.refetch : 1) *
           (1 + waste / (run * p.operandBytes));
  };
  double bytes =
      batch * ((reads(0) + reads(1)) * depth * p.planes * p.operandBytes +
               size[0] * size[1] * (slices * p.resultBytes) *
                   (p.addsSlices ? 1 : c.resultWrites));
  return bytes / tiles / model.memoryBytesPerCycle;
}

/// In a long kernel on tensor cores, the traffic at all levels adds up, since
/// it draws on one budget of power. So the tile that moves the least data wins.
double Model::Launch::trafficLimit(double memory) const {
  if (p.unit == Unit::Fma)
    return 0;
  double step =
      p.sharedReads * c.sharedTraffic + fetchedBytes() * c.fetchTraffic;
  return tiles * (steps * step / p.multiprocessors + memory * c.memoryTraffic) -
         c.spareTraffic;
}

double Model::Launch::cycles() const {
  if (tiles == 0)
    return 0;
  double memory = memoryPerTile();
  double perWave = p.blocksAtOnce * multiprocessors;
  double fullWaves = std::floor(tiles / perWave);
  double rest = tiles - fullWaves * perWave;
  double total = 0;
  if (fullWaves > 0)
    total = fullWaves * model.overlap(wave(perWave), perWave * memory);
  if (rest > 0)
    total += model.overlap(wave(rest), rest * memory);
  total = std::max(total, trafficLimit(memory));

  total += c.launch + c.warpSetUp * p.threads / kWarpThreads;
  if (p.isDependentLaunch && tiles <= perWave &&
      2 * tiles <= p.blocksThatFit * p.multiprocessors)
    total -= c.hiddenLaunch;
  // The first load and the last epilogue have nothing to hide behind.
  if (p.isWarpSpecialized)
    total += c.producerStart;
  if (p.isPingPong)
    total += epilogue;
  return total + (clusterBlocks() > 1
                      ? c.clusterLaunch + c.eachClusterBlock * clusterBlocks()
                      : 0);
}

/// The kernels that pack operands before the product, and sum slices after it.
double Model::otherKernels(const LaunchSizes &sizes) const {
  const Constants &c = *constants;
  std::array<double, 2> extent = extentOf(profile, sizes);
  double total = 0;
  for (int operand : {0, 1})
    if (double bytes = profile.packedBytes[operand]; bytes != 0)
      total += c.mapLaunch + sizes.batch * extent[operand] * sizes.k * bytes /
                                 memoryBytesPerCycle;
  if (!profile.addsSlices)
    return total;
  // The slices have just been written, so they come from L2.
  double results = sizes.batch * extent[0] * extent[1];
  double unrolled = std::max(sizes.slices, sizes.unrolledSlices);
  return total + c.mapLaunch + unrolled * c.slice +
         results * unrolled * c.skippedSlice / profile.multiprocessors +
         sizes.slices * results * profile.resultBytes /
             (c.cacheSpeedup * memoryBytesPerCycle);
}

double Model::cycles(const LaunchSizes &sizes) const {
  return Launch(*this, sizes).cycles() + otherKernels(sizes);
}

} // namespace hetero::cost
