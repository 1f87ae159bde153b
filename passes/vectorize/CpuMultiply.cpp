// The micro-kernel. For a register tile of 6x16 and vectors of 8:
//
//   for i in rows step 6:          six rows of A stay in the L1 cache
//     for j in columns step 16:    B's panels stream from the L2 cache
//       s[0..6][0..2] = 0
//       for k in depth:
//         s[r][v] += A[i + r, k] * B[k, j + 8v ..+ 8]      12 FMAs, 8 loads
//       acc[i + r, j + 8v ..+ 8] += s[r][v]
//
// The loops stop at the matrix's edge, so a ragged tile costs only what it
// holds. A register tile that crosses the edge repeats A's last row and finds
// zeros in B's last panel. Those accumulators are never stored.
//
// With few rows, B is not packed. A wide tile with a short K step then streams
// it: a few of B's rows are read side by side from end to end, and only the
// accumulators are visited again.

#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/TypeUtilities.h"
#include "passes/planning/CpuSchedule.h"
#include "passes/vectorize/CpuTiles.h"
#include "passes/vectorize/InstructionLowering.h"

using namespace mlir;

namespace hetero::passes {
namespace {

/// The loop over K is unrolled this many times, to hide its overhead.
constexpr int64_t kUnroll = 4;

class MicroKernel {
public:
  /// `isInside` promises that the columns do not cross the matrix's edge.
  MicroKernel(const CpuTiles &tiles, tile::MmaOp mma, Place extent,
              int64_t columns, bool isInside)
      : tiles(tiles), builder(tiles.builder), mma(mma), extent(extent),
        lanes(tiles.schedule.vector), rows(registerTile(tiles.schedule)[0]),
        vectors(columns / lanes), isInside(isInside) {}

  void emit(Place corner, Int depth) const {
    Value zero =
        tiles.broadcast(zeroOf(builder, mma.getType().getElementType()), lanes);
    SmallVector<Value> partial(rows * vectors, zero);
    // LLVM regroups unrolled integer additions, and runs out of registers.
    int64_t unroll =
        getElementTypeOrSelf(partial.front()).isInteger() ? 1 : kUnroll;
    Int unrolled = depth & -unroll;
    partial = sumOverK(corner, tiles.index(0), unrolled, unroll, partial);
    if (getConstantIntValue((depth - unrolled).get()) != 0)
      partial = sumOverK(corner, unrolled, depth, 1, partial);

    // The accumulator is added last, so that its loads overlap the start of the
    // next register tile.
    tiles.accumulate(mma, corner, vectors, partial);
  }

private:
  SmallVector<Value> sumOverK(Place corner, Int begin, Int end, int64_t unroll,
                              ValueRange initial) const {
    return emitFor(builder, begin, end, tiles.index(unroll), initial,
                   [&](Int k, ValueRange carried) {
                     SmallVector<Value> partial(carried);
                     for (int64_t step : llvm::seq(unroll))
                       addProducts(corner, k + step, partial);
                     return partial;
                   });
  }

  void addProducts(Place corner, Int k, MutableArrayRef<Value> partial) const {
    SmallVector<Value> b;
    for (int64_t vector : llvm::seq(vectors))
      b.push_back(readB(k, corner[1], vector * lanes));
    for (int64_t row : llvm::seq(rows)) {
      Int inside = (corner[0] + row).min(extent[0] - 1);
      Value a =
          tiles.broadcast(tiles.evaluate(mma.getA(), {{inside, k}}), lanes);
      for (int64_t vector : llvm::seq(vectors)) {
        Value &acc = partial[row * vectors + vector];
        acc = multiplyAdd(builder, a, b[vector], acc);
      }
    }
  }

  Value readB(Int k, Int column, int64_t skip) const {
    auto buffer = dyn_cast<tile::BufferType>(mma.getB().getType());
    if (buffer && buffer.getMinor() == 1 &&
        buffer.getPanel() == vectors * lanes)
      return TileMemory(builder, mma.getB())
          .read({{k, column}, 1, lanes}, skip);
    if (isInside)
      return tiles.evaluate(mma.getB(), {{k, column + skip}, 1, lanes});
    // Without panels, each lane must keep within the matrix by itself.
    SmallVector<Value> elements;
    for (int64_t lane : llvm::seq(lanes))
      elements.push_back(tiles.evaluate(
          mma.getB(), {{k, (column + (skip + lane)).min(extent[1] - 1)}}));
    if (lanes == 1)
      return elements[0];
    return vector::FromElementsOp::create(
        builder, VectorType::get(lanes, elements[0].getType()), elements);
  }

  const CpuTiles &tiles;
  Builder &builder;
  mutable tile::MmaOp mma; // An op's accessors are not const.
  Place extent;
  int64_t lanes, rows, vectors;
  bool isInside;
};

} // namespace

void multiplyWithSimd(const CpuTiles &tiles, tile::MmaOp mma, Place extent,
                      Int depth) {
  std::array<int64_t, 2> step = registerTile(tiles.schedule);
  int64_t lanes = tiles.schedule.vector;
  Int zero = tiles.index(0);
  tiles.loop(zero, extent[0], step[0], [&](Int row) {
    auto cover = [&](Int begin, Int end, int64_t columns, bool isInside) {
      MicroKernel kernel(tiles, mma, extent, columns, isInside);
      tiles.loop(begin, end, columns,
                 [&](Int column) { kernel.emit({row, column}, depth); });
    };
    if (lanes == 1 || tiles.contiguousAxisOf(mma.getB()) != 1)
      return cover(zero, extent[1], step[1], /*isInside=*/false);
    // B's own rows end at the edge, so the last columns go a vector at a time.
    Int tilesEnd = extent[1] / step[1] * step[1];
    Int vectorsEnd = extent[1] & -lanes;
    cover(zero, tilesEnd, step[1], /*isInside=*/true);
    if (step[1] > lanes)
      cover(tilesEnd, vectorsEnd, lanes, /*isInside=*/true);
    cover(vectorsEnd, extent[1], lanes, /*isInside=*/false);
  });
}

} // namespace hetero::passes
