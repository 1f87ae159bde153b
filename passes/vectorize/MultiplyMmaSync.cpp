// Each warp reads its operands from shared memory into registers, and
// multiplies them 16x8 sums at a time. The layouts are those of the PTX ISA's
// "Matrix Fragments" sections, which agree across types once K is counted in
// registers.

#include "passes/vectorize/Multiply.h"

#include "dialects/hetero/Views.h"
#include "passes/planning/Resources.h"
#include "passes/planning/Rewrites.h"

using namespace mlir;

namespace hetero::passes {
namespace {

constexpr int64_t kMatrixLines = 8;

/// Reads 16 rows of A or 16 columns of B, one instruction deep, as four
/// registers: the quarters of that square, first along the buffer's axis 0.
class OperandReader {
public:
  OperandReader(const Team &team, Value buffer, int64_t side, Value warpBase)
      : builder(team.builder), type(cast<tile::BufferType>(buffer.getType())),
        side(side), bytes(ir::elementBytes(type.getTile())),
        access(builder, buffer, baseOf(team.lane(), warpBase)) {}

  SmallVector<Value> read(int64_t place, int64_t k) {
    Offset corner;
    corner[side] = place;
    corner[1 - side] = k;
    if (bytes <= 2)
      return tile::LoadMatricesOp::create(builder, access.getMemory(),
                                          access.indexOf(corner),
                                          type.getMinor() == side)
          .getResults();
    Offset half;
    half[side] = kMatrixLines;
    half[1 - side] = instructionDepth(bytes) / 2;
    SmallVector<Value> registers;
    for (int64_t second : {0, 1})
      for (int64_t first : {0, 1})
        registers.push_back(access.read(
            {corner[0] + first * half[0], corner[1] + second * half[1]}));
    return registers;
  }

private:
  std::array<Value, 2> baseOf(Int lane, Value warpBase) {
    // Wider elements fill a register each, and are read singly.
    std::array<Int, 2> base = bytes <= 2  ? matrixLineOf(lane, type, 0)
                              : side == 0 ? std::array{lane / 4, lane % 4}
                                          : std::array{lane % 4, lane / 4};
    base[side] = base[side] + warpBase;
    return {base[0], base[1]};
  }

  Builder &builder;
  tile::BufferType type;
  int64_t side, bytes;
  SharedAccess access;
};

} // namespace

std::array<Int, 2> matrixLineOf(Int lane, tile::BufferType buffer,
                                int64_t firstAxis) {
  int64_t minor = buffer.getMinor();
  std::array<Int, 2> place = {lane / kMatrixLines % 2,
                              lane / (2 * kMatrixLines)};
  if (firstAxis == 1)
    std::swap(place[0], place[1]);
  place[minor] =
      place[minor] * (ir::kVectorBytes / ir::elementBytes(buffer.getTile()));
  Int firstLine = place[1 - minor] * kMatrixLines;
  place[1 - minor] = firstLine + lane % kMatrixLines;
  return place;
}

Pieces multiplyWithMmaSync(const Team &team, tile::MmaOp mma,
                           const Share &share, Pieces sums) {
  Builder &builder = team.builder;
  VectorType tileOfA = tile::tileTypeOf(mma.getA());
  OperandReader readerOfA(team, mma.getA(), 0, share.warpBase[0]);
  OperandReader readerOfB(team, mma.getB(), 1, share.warpBase[1]);
  Type type = sums.front().getType();
  Pieces partial = sums;
  if (mma.getFlush())
    llvm::fill(partial, zeroOf(builder, type));

  for (int64_t k = 0; k < tileOfA.getDimSize(1);
       k += instructionDepth(ir::elementBytes(tileOfA))) {
    std::map<int64_t, SmallVector<Value>> rows, columns;
    for (auto [index, sum] : llvm::enumerate(partial)) {
      auto [row, column] = share.offsets[index * lengthOf(type)];
      int64_t within = column % (2 * kMmaColumns);
      SmallVector<Value> &a = rows[row], &b = columns[column - within];
      if (a.empty())
        a = readerOfA.read(row, k);
      if (b.empty())
        b = readerOfB.read(column, k);
      sum = tile::WarpMmaOp::create(
          builder, sum, a, ArrayRef(b).slice(within ? 2 : 0, 2),
          tileOfA.getElementType(), mma.getUnsignedA(), mma.getUnsignedB());
    }
  }
  if (mma.getFlush())
    for (auto [sum, part] : llvm::zip(sums, partial))
      part = addScaled(builder, sum, {}, part);
  return partial;
}

} // namespace hetero::passes
