// Products of bytes with x86's VNNI. One instruction multiplies four unsigned
// bytes by four signed ones in each 32-bit lane, and adds the four products to
// that lane. So the micro-kernel is that of CpuMultiply.cpp, on *words* of four
// neighbours along K:
//
//   for k in depth step 4:
//     s[r][v] = vnni(s[r][v], A[i + r, k ..+ 4] in every lane, B's words)
//
//  1. B is always packed, with each column's four bytes side by side. A is read
//     where it lies if it is contiguous along K.
//  2. If A and B have the same sign, packing flips the top bit of each byte of
//     B. That gives B the other sign, and moves all its values by the same
//     amount: by what a flipped zero is worth. So each row's product with
//     flipped zeros is taken from its sums.
//  3. Past the end of K, A's last word has zeros, so B's may hold anything.

#include "passes/planning/CpuSchedule.h"
#include "passes/vectorize/CpuTiles.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace hetero::passes {
namespace {

constexpr int64_t kWordBytes = 4;
constexpr int32_t kTopBits = ~0x7f7f7f7f;

/// Reads an operand's bytes as vectors of words.
class WordReader {
public:
  WordReader(const CpuTiles &tiles, Value operand, int64_t side, Int depth)
      : tiles(tiles), builder(tiles.builder), operand(operand), side(side),
        depth(depth) {}

  /// So many whole words of one row of A or column of B, from `k` on.
  Value alongK(Int line, Int k, int64_t count) const {
    return vector::BitCastOp::create(
        builder, VectorType::get(count, builder.getI32Type()),
        tiles.evaluate(operand, {at(line, k), 1 - side, count * kWordBytes}));
  }

  /// The word at `k` of so many neighbouring lines, with zeros past K's end.
  Value acrossK(Int line, Int k, int64_t count) const {
    auto type = VectorType::get(count, builder.getI32Type());
    Value words = zeroOf(builder, type);
    for (int64_t byte : llvm::seq(kWordBytes)) {
      Value bytes = tiles.evaluate(
          operand, {at(line, (k + byte).min(depth - 1)), side, count});
      bytes = builder.createOrFold<vector::BroadcastOp>(
          type.clone(builder.getI8Type()), bytes);
      Value shift = splat(type, 8 * byte);
      Int moved =
          Int(builder, arith::ExtUIOp::create(builder, type, bytes).getResult())
          << shift;
      words = arith::OrIOp::create(
          builder, words,
          (k + byte < depth).select(moved, zeroOf(builder, type)));
    }
    return words;
  }

  Value splat(VectorType type, int64_t word) const {
    return arith::ConstantOp::create(
        builder, DenseElementsAttr::get(type, static_cast<int32_t>(word)));
  }

private:
  Place at(Int line, Int k) const {
    return side == 0 ? Place{line, k} : Place{k, line};
  }

  const CpuTiles &tiles;
  Builder &builder;
  Value operand;
  int64_t side;
  Int depth;
};

class ByteKernel {
public:
  ByteKernel(const CpuTiles &tiles, tile::MmaOp mma, Place extent, Int depth)
      : tiles(tiles), builder(tiles.builder), mma(mma), extent(extent),
        depth(depth), a(tiles, mma.getA(), 0, depth),
        lanes(tiles.schedule.vector), rows(registerTile(tiles.schedule)[0]),
        vectors(registerTile(tiles.schedule)[1] / lanes),
        type(VectorType::get(lanes, builder.getI32Type())) {}

  void emit() const {
    Int zero = tiles.index(0);
    tiles.loop(zero, extent[0], rows, [&](Int row) {
      SmallVector<Value> excess = excessOf(row);
      tiles.loop(zero, extent[1], vectors * lanes,
                 [&](Int column) { emitRegisterTile({row, column}, excess); });
    });
  }

private:
  /// Reads a row's word into every lane.
  using WordOf = function_ref<Value(int64_t)>;
  /// Updates `sums`, given K's position.
  using Step = function_ref<void(Int, WordOf, MutableArrayRef<Value>)>;

  /// A register tile that crosses the edge repeats A's last row.
  Int rowAt(Int first, int64_t row) const {
    return (first + row).min(extent[0] - 1);
  }

  Value multiply(Value sum, Value ofA, Value ofB) const {
    return addWordProducts(builder, mma, sum, ofA, ofB);
  }

  /// Runs `step` for the words from `begin` to the end of K.
  SmallVector<Value> forEachWord(Int firstRow, Int begin, ValueRange sums,
                                 Step step) const {
    auto loop = [&](Int from, Int to, ValueRange initial, auto read) {
      return emitFor(builder, from, to, tiles.index(kWordBytes), initial,
                     [&](Int k, ValueRange carried) {
                       auto wordOf = [&](int64_t row) {
                         Value word = (a.*read)(rowAt(firstRow, row), k, 1);
                         return tiles.broadcast(
                             vector::ExtractOp::create(builder, word, 0),
                             lanes);
                       };
                       SmallVector<Value> next(carried);
                       step(k, wordOf, next);
                       return next;
                     });
    };
    Int whole = depth & -kWordBytes;
    return loop(whole, depth, loop(begin, whole, sums, &WordReader::alongK),
                &WordReader::acrossK);
  }

  /// Rule 2: what flipping B adds to each row's sums, if anything.
  SmallVector<Value> excessOf(Int firstRow) const {
    if (!flipsB(mma))
      return {};
    Value zero = zeroOf(builder, type);
    SmallVector<Value> sums(rows, zero);
    Value flipped = flipTopBits(builder, zero);
    Int vectorsEnd = depth & -(lanes * kWordBytes);
    sums = emitFor(
        builder, tiles.index(0), vectorsEnd, tiles.index(lanes * kWordBytes),
        sums, [&](Int k, ValueRange carried) {
          SmallVector<Value> next;
          for (auto [row, sum] : llvm::enumerate(carried))
            next.push_back(multiply(
                sum, a.alongK(rowAt(firstRow, row), k, lanes), flipped));
          return next;
        });
    for (Value &sum : sums)
      sum = combineLanes<arith::AddIOp>(builder, sum);
    sums = forEachWord(firstRow, vectorsEnd, sums,
                       [&](Int, WordOf wordOf, MutableArrayRef<Value> next) {
                         for (int64_t row : llvm::seq(rows))
                           next[row] =
                               multiply(next[row], wordOf(row), flipped);
                       });
    return sums;
  }

  /// B's vectors stay in registers while A's words pass by, since there are no
  /// registers for all of those at once.
  void emitRegisterTile(Place corner, ArrayRef<Value> excess) const {
    TileMemory packed(builder, mma.getB());
    auto step = [&](Int k, WordOf wordOf, MutableArrayRef<Value> next) {
      int64_t bytes = lanes * kWordBytes;
      SmallVector<Value> b;
      for (int64_t vector : llvm::seq(vectors))
        b.push_back(vector::BitCastOp::create(
            builder, type,
            packed.read({{k, corner[1]}, 1, bytes}, vector * bytes)));
      for (int64_t row : llvm::seq(rows)) {
        Value word = wordOf(row);
        for (auto [sum, words] : llvm::zip(next.drop_front(row * vectors), b))
          sum = multiply(sum, word, words);
      }
    };
    SmallVector<Value> sums(rows * vectors, zeroOf(builder, type));
    sums = forEachWord(corner[0], tiles.index(0), sums, step);
    if (!excess.empty())
      for (auto [index, sum] : llvm::enumerate(sums))
        sum = arith::SubIOp::create(builder, sum, excess[index / vectors]);
    tiles.accumulate(mma, corner, vectors, sums);
  }

  const CpuTiles &tiles;
  Builder &builder;
  mutable tile::MmaOp mma; // An op's accessors are not const.
  Place extent;
  Int depth;
  WordReader a;
  int64_t lanes, rows, vectors;
  VectorType type;
};

} // namespace

bool flipsB(tile::MmaOp mma) {
  return mma.getUnsignedA() == mma.getUnsignedB();
}

Value flipTopBits(Builder &builder, Value words) {
  Value bits = arith::ConstantOp::create(
      builder,
      DenseElementsAttr::get(cast<VectorType>(words.getType()), kTopBits));
  return Int(builder, words) ^ bits;
}

Value addWordProducts(Builder &builder, tile::MmaOp mma, Value sum, Value ofA,
                      Value ofB) {
  if (!mma.getUnsignedA())
    std::swap(ofA, ofB);
  return tile::VnniOp::create(builder, sum, ofA, ofB);
}

/// If B is contiguous along K, its words are there already, and squares of them
/// are transposed. Otherwise each vector of words comes from four rows.
void packWords(const CpuTiles &tiles, tile::LocalStoreOp localStore,
               tile::MmaOp mma, Place extent) {
  Builder &builder = tiles.builder;
  auto [depth, columns] = extent;
  WordReader b(tiles, localStore.getValue(), 1, depth);
  TileMemory buffer(builder, localStore.getBuffer());
  int64_t panel = localStore.getBuffer().getType().getPanel();
  auto write = [&](Int k, Int column, Value words) {
    auto type = cast<VectorType>(words.getType());
    if (flipsB(mma))
      words = flipTopBits(builder, words);
    int64_t count = type.getNumElements() * kWordBytes;
    Value bytes = vector::BitCastOp::create(
        builder, VectorType::get(count, builder.getI8Type()), words);
    buffer.write({{k, column}, 1, count}, bytes,
                 column % panel * (kWordBytes - 1));
  };

  int64_t lanes = tiles.schedule.vector, square = lanes * kWordBytes;
  Int zero = tiles.index(0), vectorsEnd = columns & -lanes, rest = zero;
  // The micro-kernel reads whole panels, also past the matrix's edge.
  Value zeros = zeroOf(builder, VectorType::get(lanes, builder.getI32Type()));
  tiles.loop(vectorsEnd, columns.ceilDiv(panel) * panel, lanes,
             [&](Int column) {
               tiles.loop(zero, depth, kWordBytes,
                          [&](Int k) { write(k, column, zeros); });
             });
  if (tiles.contiguousAxisOf(localStore.getValue()) == 0) {
    rest = depth & -square;
    tiles.loop(zero, vectorsEnd, lanes, [&](Int column) {
      tiles.loop(zero, rest, square, [&](Int k) {
        SmallVector<Value> lines;
        for (int64_t line : llvm::seq(lanes))
          lines.push_back(b.alongK(column + line, k, lanes));
        transpose(builder, lines);
        for (auto [word, line] : llvm::enumerate(lines))
          write(k + static_cast<int64_t>(word) * kWordBytes, column, line);
      });
    });
    tiles.loop(vectorsEnd, columns, 1, [&](Int column) {
      tiles.loop(zero, rest, kWordBytes,
                 [&](Int k) { write(k, column, b.alongK(column, k, 1)); });
    });
  }
  tiles.loop(rest, depth, kWordBytes, [&](Int k) {
    tiles.loop(zero, vectorsEnd, lanes, [&](Int column) {
      write(k, column, b.acrossK(column, k, lanes));
    });
    tiles.loop(vectorsEnd, columns, 1,
               [&](Int column) { write(k, column, b.acrossK(column, k, 1)); });
  });
}

void multiplyWords(const CpuTiles &tiles, tile::MmaOp mma, Place extent,
                   Int depth) {
  ByteKernel(tiles, mma, extent, depth).emit();
}

} // namespace hetero::passes
