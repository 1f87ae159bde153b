// What the cost models know about a kernel.

#ifndef HETERO_RUNTIME_COST_PROFILE_H
#define HETERO_RUNTIME_COST_PROFILE_H

#include <array>
#include <cstdint>
#include <limits>

namespace hetero::cost {

/// The facts about one schedule of a product, for given types and layouts on
/// one GPU.
/// `passes::profileOf` works them out. None depends on the sizes, on the number
/// of K slices or on a fitted constant, so a profile can be stored beside its
/// kernel and serves every launch.
///
/// Pairs are in the tile's order: index 0 is the operand that gives the tile
/// its rows, which is B if `swap` is set.
struct Profile {
  enum class Unit : std::uint8_t { Fma, MmaSync, Wgmma };
  enum class Load : std::uint8_t { Threads, CpAsync, Tma };
  enum class Store : std::uint8_t {
    Rows,      ///< Threads of FMAs hold runs of a row, and store those.
    Staged,    ///< Fragments become rows in shared memory first.
    Fragments, ///< They leave in the tensor cores' own layout.
    UnalignedFragments, ///< The same, an element at a time.
  };

  // The device.
  double multiprocessors = 1;
  double gigabytesPerSecond = 1;

  // The tiling.
  bool swap = false;
  std::array<double, 3> tile = {1, 1, 1};
  std::array<double, 2> cluster = {1, 1};
  double threads = 1;       ///< That multiply one tile.
  double blocksThatFit = 1; ///< On a multiprocessor, by registers and memory.
  double blocksAtOnce = 1;  ///< The same, or fewer if the grid is persistent.
  bool isWarpSpecialized = false;
  bool isPingPong = false;
  bool isDependentLaunch = false; ///< Programmatic dependent launch.

  // Multiplying, for one K step.
  Unit unit = Unit::Fma;
  double peakRate = 1; ///< Multiply-adds in a cycle.
  /// From shared memory: all threads' instructions for FMAs, and otherwise
  /// bytes.
  double sharedReads = 0;
  double wgmmasPerWarpgroup = 1; ///< Along the tile's rows.
  bool roundsToTf32 = false;     ///< In registers, on the way to mma.sync.
  bool flushes = false; ///< Each step's sum is added to a second accumulator.
  double planes = 1;    ///< That split precision makes of each operand.

  // Loading.
  Load load = Load::Threads;
  double stages = 1;
  double operandBytes = 1; ///< Of an element, as the kernel reads it.
  bool areOperandsAligned = true;
  std::array<double, 2> lineBytes = {}; ///< Of a TMA box.
  std::array<bool, 2> isAlongK = {};    ///< The operand is contiguous along K.

  // The epilogue.
  Store store = Store::Rows;
  double resultBytes = 1;     ///< Of an element, as the kernel writes it.
  double stagedLineBytes = 0; ///< Of a row of the staging buffer.
  double epilogueOps = 0;     ///< Instructions for each element.

  // The kernels before and after.
  /// Read and written for each element of A and of B, whatever `swap` says; 0
  /// if the operand is used where it lies.
  std::array<double, 2> packedBytes = {};
  bool addsSlices = false; ///< K is split, and a second kernel sums the slices.

  // What a fused kernel adds.
  /// How many As and Bs are multiplied, whatever `swap` says. Products that
  /// share an operand count as one, with the other operands side by side, and
  /// `tile` spans all of those.
  std::array<double, 2> operands = {1, 1};
  /// Instructions, of all threads in one K step, that compute operands or their
  /// scales.
  double operandSlots = 0;
  /// How often an element in memory appears in each operand, in the tile's
  /// order. A convolution's windows overlap.
  std::array<double, 2> repeats = {1, 1};
};

/// Calls `visit` with the fields of a plain product's profile, in the order in
/// which files hold them.
void visitFields(auto &p, auto &&visit) {
  visit(p.multiprocessors, p.gigabytesPerSecond, p.swap, p.tile, p.cluster,
        p.threads, p.blocksThatFit, p.blocksAtOnce, p.isWarpSpecialized,
        p.isPingPong, p.isDependentLaunch, p.unit, p.peakRate, p.sharedReads,
        p.wgmmasPerWarpgroup, p.roundsToTf32, p.flushes, p.planes, p.load,
        p.stages, p.operandBytes, p.areOperandsAligned, p.lineBytes, p.isAlongK,
        p.store, p.resultBytes, p.stagedLineBytes, p.epilogueOps, p.packedBytes,
        p.addsSlices);
}

/// The same for a product on a CPU, or a map on any device: kernels whose tiles
/// take a time that is linear in their rows, their columns and their depth.
struct LinearProfile {
  /// Cycles in a tile: once, for each K step, and for each element of K.
  struct Term {
    double once = 0, eachStep = 0, eachDepth = 0;
  };

  double workers = 1; ///< Tiles that run at once.
  bool swap = false;
  std::array<double, 3> tile = {1, 1, 1};
  /// A tile on the matrix's edge is cut down to a multiple of this.
  std::array<double, 2> granule = {1, 1};
  Term eachTile, eachRow, eachColumn, eachResult;
  double sumLaunch = 0; ///< Cycles to start the kernel that sums slices of K.
};

/// One launch: `batch` products of M x K by K x N.
struct LaunchSizes {
  double batch = 1, m = 1, n = 1, k = 1;
  double slices = 1; ///< Of K.
  /// Where a launch chooses those, the most that its kernels can take.
  double unrolledSlices = 1;
};

inline constexpr double kNever = std::numeric_limits<double>::infinity();

struct Forecast {
  double cycles = kNever;
  std::int64_t slices = 1;
};

} // namespace hetero::cost

#endif // HETERO_RUNTIME_COST_PROFILE_H
