// The micro-kernel for results with too few columns to fill a vector, such as
// those of matrix-vector and dot products. Its vectors run along K. For a
// register tile of 4x1 and vectors of 8:
//
//   for i in rows step 4:
//     s[0..4] = 0
//     for k in depth step 8:
//       s[r] += A[i + r, k ..+ 8] * B[k ..+ 8, j]       4 FMAs, 5 loads
//     t[r] = the sum of the lanes of s[r]
//     for k in what is left of depth:
//       t[r] += A[i + r, k] * B[k, j]
//     acc[i + r, j] += t[r]
//
// The order of the additions depends on the schedule and on K alone, and not on
// any address. A register tile that crosses the matrix's edge repeats the last
// row or column, and those accumulators are never stored.

#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "passes/planning/CpuSchedule.h"
#include "passes/vectorize/CpuTiles.h"
#include "passes/vectorize/InstructionLowering.h"

using namespace mlir;

namespace hetero::passes {
namespace {

/// Independent sums that keep two FMA units of latency 4 busy.
constexpr int64_t kSumsInFlight = 8;
/// More than these for one element would only lengthen the loop's remainder.
constexpr int64_t kMostChains = 4;
/// The order of packed weights repeats after 32. The code grows with a group.
constexpr int64_t kLeastGroupDepth = 32, kMostVectorsInGroup = 8;

class DotKernel {
public:
  DotKernel(const CpuTiles &tiles, tile::MmaOp mma, Place extent)
      : tiles(tiles), builder(tiles.builder), mma(mma), extent(extent),
        lanes(tiles.schedule.vector), shape(registerTile(tiles.schedule)),
        elements(shape[0] * shape[1]) {}

  void emit(Place corner, Int depth) const {
    // A small register tile keeps several chains of sums for each element.
    auto chains = static_cast<int64_t>(llvm::bit_floor(static_cast<uint64_t>(
        std::clamp<int64_t>(kSumsInFlight / elements, 1, kMostChains))));
    Value zero =
        tiles.broadcast(zeroOf(builder, mma.getType().getElementType()), lanes);
    SmallVector<Value> sums(chains * elements, zero);
    Int chainsEnd = depth & -(chains * lanes), vectorsEnd = depth & -lanes;
    Int groupsEnd = tiles.index(0);
    if (int64_t rounds = groupDepth() / (chains * lanes); rounds > 1) {
      groupsEnd = depth & -groupDepth();
      sums = sumOverK(corner, tiles.index(0), groupsEnd, lanes, sums, rounds);
    }
    sums = sumOverK(corner, groupsEnd, chainsEnd, lanes, sums);
    while (std::ssize(sums) > elements) {
      Value last = sums.pop_back_val();
      Value &first = sums[sums.size() % elements];
      first = tiles.add(first, last);
    }
    if (chains > 1)
      sums = sumOverK(corner, chainsEnd, vectorsEnd, lanes, sums);
    for (Value &sum : sums)
      sum = addLanes(sum);
    sums = sumOverK(corner, vectorsEnd, depth, 1, sums);

    TileMemory accumulators(builder, tiles.buffers.at(mma));
    for (int64_t element : llvm::seq(elements)) {
      Run run{{corner[0] + element / shape[1], corner[1] + element % shape[1]}};
      accumulators.write(run, tiles.add(accumulators.read(run), sums[element]));
    }
  }

private:
  /// A run of K in which packed weights share their words and their scales. If
  /// one iteration takes all of it, those are loaded and converted only once.
  int64_t groupDepth() const {
    int64_t depth = 1;
    for (Value operand : {mma.getA(), mma.getB()})
      for (tile::UnpackOp unpack : tile::findUnpacks(operand))
        depth = std::max({depth, unpack.getFactor(), kLeastGroupDepth});
    return std::min(depth & -depth, kMostVectorsInGroup * lanes);
  }

  /// Each chain of `initial` takes `width` elements of K in turn, for so many
  /// `rounds` in an iteration.
  SmallVector<Value> sumOverK(Place corner, Int begin, Int end, int64_t width,
                              ValueRange initial, int64_t rounds = 1) const {
    int64_t chains = std::ssize(initial) / elements;
    auto step = [&](Int k, ValueRange carried) {
      SmallVector<Value> sums(carried);
      for (int64_t turn : llvm::seq(rounds * chains))
        addProducts(
            corner, k + turn * width, width,
            MutableArrayRef(sums).slice(turn % chains * elements, elements));
      return sums;
    };
    return emitFor(builder, begin, end, tiles.index(rounds * chains * width),
                   initial, step);
  }

  /// The shorter side's lines stay in registers while the other's pass by.
  void addProducts(Place corner, Int k, int64_t width,
                   MutableArrayRef<Value> sums) const {
    auto read = [&](int64_t side, int64_t line) {
      Place place = {k, k};
      place[side] = corner[side];
      if (line > 0)
        place[side] = (corner[side] + line).min(extent[side] - 1);
      return tiles.evaluate(mma->getOperand(side), {place, 1 - side, width});
    };
    int64_t kept = shape[0] < shape[1] ? 0 : 1, passing = 1 - kept;
    SmallVector<Value> lines;
    for (int64_t line : llvm::seq(shape[kept]))
      lines.push_back(read(kept, line));
    std::array<int64_t, 2> at{};
    for (at[passing] = 0; at[passing] < shape[passing]; ++at[passing]) {
      Value other = read(passing, at[passing]);
      for (at[kept] = 0; at[kept] < shape[kept]; ++at[kept]) {
        Value &sum = sums[at[0] * shape[1] + at[1]];
        sum = multiplyAdd(builder, other, lines[at[kept]], sum);
      }
    }
  }

  /// Adds the upper half to the lower until one lane is left.
  Value addLanes(Value sum) const {
    for (int64_t half = lanes / 2; half > 1; half /= 2) {
      auto halfFrom = [&](int64_t first) -> Value {
        return vector::ShuffleOp::create(
            builder, sum, sum, llvm::to_vector(llvm::seq(first, first + half)));
      };
      Value lower = halfFrom(0);
      sum = tiles.add(lower, halfFrom(half));
    }
    Value first = vector::ExtractOp::create(builder, sum, 0);
    return tiles.add(first, vector::ExtractOp::create(builder, sum, 1));
  }

  const CpuTiles &tiles;
  Builder &builder;
  mutable tile::MmaOp mma; // An op's accessors are not const.
  Place extent;
  int64_t lanes;
  std::array<int64_t, 2> shape; ///< Of the register tile.
  int64_t elements;
};

} // namespace

void multiplyAlongK(const CpuTiles &tiles, tile::MmaOp mma, Place extent,
                    Int depth) {
  DotKernel kernel(tiles, mma, extent);
  std::array<int64_t, 2> step = registerTile(tiles.schedule);
  tiles.loop(tiles.index(0), extent[0], step[0], [&](Int row) {
    tiles.loop(tiles.index(0), extent[1], step[1],
               [&](Int column) { kernel.emit({row, column}, depth); });
  });
}

} // namespace hetero::passes
