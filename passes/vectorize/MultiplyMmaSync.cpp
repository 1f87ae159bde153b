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

/// Copies and reads of shared memory wait in one queue, so a step that began
/// with all its copies would leave the tensor cores idle until they were
/// through. This moves the copies that stand between `mma` and its slot's wait
/// in among its `instructions`. They fill another slot, which is committed
/// later.
void spreadCopies(tile::MmaOp mma, ArrayRef<Operation *> instructions) {
  SmallVector<Operation *> copies;
  for (Operation *op = mma; op && !isa<tile::WaitOp, tile::CommitOp>(op);
       op = op->getPrevNode())
    if (isa<tile::ThreadCopyOp>(op))
      copies.push_back(op);
  // The last quarter stays free, so that the queue is empty for the next step.
  for (auto [index, copy] : llvm::enumerate(llvm::reverse(copies)))
    copy->moveAfter(
        instructions[index * instructions.size() * 3 / 4 / copies.size()]);
}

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

  // The registers of one instruction's depth, for each 16 rows and columns.
  using Operands = std::array<SmallVector<SmallVector<Value>>, 2>;
  auto readAt = [&](int64_t k) {
    Operands operands;
    for (int64_t side : {1, 0})
      for (int64_t place = 0; place < team.workerTile()[side];
           place += kWarpRows)
        operands[side].push_back(
            (side == 0 ? readerOfA : readerOfB).read(place, k));
    return operands;
  };
  int64_t depth = tileOfA.getDimSize(1),
          step = instructionDepth(ir::elementBytes(tileOfA));
  SmallVector<Operation *> instructions;
  // ptxas moves no read past a copy, so among copies they are placed a step
  // early.
  int64_t lead = team.schedule.copy == ir::Copy::CpAsync ? step : 0;
  Operands next = lead ? readAt(0) : Operands();
  for (int64_t k = 0; k < depth; k += step) {
    Operands read = k + lead < depth ? readAt(k + lead) : Operands();
    auto [a, b] = lead ? std::exchange(next, read) : read;
    for (auto [index, sum] : llvm::enumerate(partial)) {
      auto [row, column] = share.offsets[index * lengthOf(type)];
      sum = tile::WarpMmaOp::create(
          builder, sum, a[row / kWarpRows],
          ArrayRef(b[column / kWarpRows]).slice(column % kWarpRows ? 2 : 0, 2),
          tileOfA.getElementType(), mma.getUnsignedA(), mma.getUnsignedB());
      instructions.push_back(sum.getDefiningOp());
    }
  }
  spreadCopies(mma, instructions);
  if (mma.getFlush())
    for (auto [sum, part] : llvm::zip(sums, partial))
      part = addScaled(builder, sum, {}, part);
  return partial;
}

} // namespace hetero::passes
