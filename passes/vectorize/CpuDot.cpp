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
//
// With VNNI each lane takes four bytes of K. If A and B have the same sign, the
// top bits of B are flipped as in CpuWords.cpp, and the register tile gets one
// more column, of flipped zeros. That column's sums are what flipping adds to
// all the others in their rows.

#include "dialects/hetero/HeteroOps.h"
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
        vectorDepth(lanes * tiles.schedule.mma().laneDepth) {}

  void emit(Place corner, Int depth) const {
    int64_t elements = shape[0] * columnsAt(vectorDepth);
    // A small register tile keeps several chains of sums for each element.
    auto chains = static_cast<int64_t>(llvm::bit_floor(static_cast<uint64_t>(
        std::clamp<int64_t>(kSumsInFlight / elements, 1, kMostChains))));
    Value zero =
        tiles.broadcast(zeroOf(builder, mma.getType().getElementType()), lanes);
    SmallVector<Value> sums(chains * elements, zero);
    Int chainsEnd = depth & -(chains * vectorDepth),
        vectorsEnd = depth & -vectorDepth;
    Int groupsEnd = tiles.index(0);
    if (int64_t rounds = groupDepth() / (chains * vectorDepth); rounds > 1) {
      groupsEnd = depth & -groupDepth();
      sums = sumOverK(corner, tiles.index(0), groupsEnd, vectorDepth, sums,
                      rounds);
    }
    sums = sumOverK(corner, groupsEnd, chainsEnd, vectorDepth, sums);
    while (std::ssize(sums) > elements) {
      Value last = sums.pop_back_val();
      Value &first = sums[sums.size() % elements];
      first = tiles.add(first, last);
    }
    if (chains > 1)
      sums = sumOverK(corner, chainsEnd, vectorsEnd, vectorDepth, sums);
    if (columnsAt(vectorDepth) > shape[1])
      sums = subtractLastColumn(sums);
    for (Value &sum : sums)
      sum = addLanes(sum);
    sums = sumOverK(corner, vectorsEnd, depth, 1, sums);

    TileMemory accumulators(builder, tiles.buffers.at(mma));
    for (int64_t element : llvm::seq(shape[0] * shape[1])) {
      Run run{{corner[0] + element / shape[1], corner[1] + element % shape[1]}};
      accumulators.write(run, tiles.add(accumulators.read(run), sums[element]));
    }
  }

private:
  /// Those of the register tile, while it takes `width` elements of K at once.
  int64_t columnsAt(int64_t width) const {
    return shape[1] + (width > lanes && flipsB(mma) ? 1 : 0);
  }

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
    int64_t elements = shape[0] * columnsAt(width);
    int64_t chains = std::ssize(initial) / elements;
    auto step = [&](Int k, ValueRange carried) {
      SmallVector<Value> sums(carried);
      if (width > 1)
        prefetchNextRows(corner, k);
      for (int64_t turn : llvm::seq(rounds * chains))
        addProducts(
            corner, k + turn * width, width,
            MutableArrayRef(sums).slice(turn % chains * elements, elements));
      return sums;
    };
    return emitFor(builder, begin, end, tiles.index(rounds * chains * width),
                   initial, step);
  }

  /// A line of narrow elements takes so many instructions that the processor
  /// would wait for only a few lines at once.
  void prefetchNextRows(Place corner, Int k) const {
    tile::LoadOp load = tile::findLoad(mma.getA());
    if (!load || tiles.target.opencl || tiles.schedule.workers[0] == 1 ||
        load.getType().getElementTypeBitWidth() >= 32 ||
        load.getView().getDefiningOp() || groupDepth() > 1)
      return;
    TileMemory a = tiles.memoryOf(tile::Window::of(load));
    for (int64_t row : llvm::seq(shape[0]))
      a.prefetch({corner[0] + (shape[0] + row), k});
  }

  /// So many elements, from `k` on, of a row of A (`side` 0) or a column of B.
  Value read(Place corner, int64_t side, int64_t line, Int k,
             int64_t width) const {
    auto words = VectorType::get(lanes, builder.getI32Type());
    if (line == shape[side])
      return flipTopBits(builder, zeroOf(builder, words));
    Place place = {k, k};
    place[side] = corner[side];
    if (line > 0)
      place[side] = (corner[side] + line).min(extent[side] - 1);
    Value run = tiles.evaluate(mma->getOperand(side), {place, 1 - side, width});
    if (vectorDepth == lanes)
      return run;
    if (width == 1)
      return ir::convertScalar(
          builder, builder.getLoc(), run, words.getElementType(),
          side == 0 ? mma.getUnsignedA() : mma.getUnsignedB());
    run = vector::BitCastOp::create(builder, words, run);
    return side == 1 && flipsB(mma) ? flipTopBits(builder, run) : run;
  }

  /// The shorter side's lines stay in registers while the other's pass by.
  void addProducts(Place corner, Int k, int64_t width,
                   MutableArrayRef<Value> sums) const {
    std::array<int64_t, 2> count = {shape[0], columnsAt(width)}, at{};
    int64_t kept = count[0] < count[1] ? 0 : 1, passing = 1 - kept;
    SmallVector<Value> lines;
    for (int64_t line : llvm::seq(count[kept]))
      lines.push_back(read(corner, kept, line, k, width));
    std::array<Value, 2> factors;
    for (at[passing] = 0; at[passing] < count[passing]; ++at[passing]) {
      factors[passing] = read(corner, passing, at[passing], k, width);
      for (at[kept] = 0; at[kept] < count[kept]; ++at[kept]) {
        factors[kept] = lines[at[kept]];
        Value &sum = sums[at[0] * count[1] + at[1]];
        sum = width > lanes
                  ? addWordProducts(builder, mma, sum, factors[0], factors[1])
                  : multiplyAdd(builder, factors[0], factors[1], sum);
      }
    }
  }

  SmallVector<Value> subtractLastColumn(ArrayRef<Value> sums) const {
    SmallVector<Value> corrected;
    for (; !sums.empty(); sums = sums.drop_front(shape[1] + 1))
      for (Value sum : sums.take_front(shape[1]))
        corrected.push_back(
            arith::SubIOp::create(builder, sum, sums[shape[1]]));
    return corrected;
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
  int64_t vectorDepth;          ///< The elements of K in one vector.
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
