// Each warp reads fragments of its operands from shared memory into registers,
// and multiplies them with `mma.sync`, 16x8 accumulators at a time. For a warp
// with 32x16 accumulators and f16 operands, every 16 of K become:
//
//   b = ldmatrix B[k, 0 : 16]        four registers: two for each 8 columns
//   a0 = ldmatrix A[0 : 16, k]       four registers
//   a1 = ldmatrix A[16 : 32, k]
//   acc0 = mma.sync a0, b[0 : 2]     acc1 = mma.sync a0, b[2 : 4]
//   acc2 = mma.sync a1, b[0 : 2]     acc3 = mma.sync a1, b[2 : 4]
//
// 1. Elements of one or two bytes are read with `ldmatrix`. Wider ones fill a
//    register each, and are read singly. In a swizzled buffer, f64 takes K in
//    an order that avoids bank conflicts. An operand that is held in
//    registers is not read at all.
// 2. With `cp.async`, the step's copies are spread among the instructions.
// 3. ptxas moves no read past a copy. So with `cp.async`, each fragment is read
//    one instruction's depth of K before it is needed.
// 4. With accumulator promotion, the step is summed from zero, and then added
//    to the accumulator by ordinary arithmetic.
//
// The layouts are those of the PTX ISA's "Matrix Fragments" sections, which
// agree across types once K is counted in registers.

#include "passes/vectorize/InstructionLowering.h"

#include "dialects/hetero/Views.h"
#include "passes/planning/Resources.h"
#include "passes/vectorize/Promotion.h"

#include <deque>

using namespace mlir;

namespace hetero::passes {
namespace {

constexpr int64_t kMatrixLines = 8;
constexpr int64_t kPermutedDepth = 16;

/// Half a warp reads f64 at once: four rows or columns, at four places along K.
/// In a swizzled buffer, four neighbouring places would share banks. But A and
/// B may take K in any order, so the four lanes take 0, 3, 12 and 15, and then
/// those XOR 1, 8 and 9. The places differ in bits 0 and 3, which separates
/// them in a line along K, and in bits 1 and 2, which separates four lines.
Int permutedK(Int lane, int64_t quarter) {
  Int low = lane % 2 * 3;
  return (low + lane / 2 * 12) ^ (quarter % 2 + quarter / 2 * 8);
}

bool gainsByPermutedK(Value operand, int64_t depth) {
  auto buffer = dyn_cast<tile::BufferType>(operand.getType());
  return buffer && buffer.getElementType().isF64() && buffer.getSwizzle() &&
         depth % kPermutedDepth == 0;
}

/// Reads 16 rows of A or 16 columns of B, one instruction deep, as four
/// registers: the quarters of that square, first along the buffer's axis 0.
class OperandReader {
public:
  OperandReader(const ThreadGroup &group, Value buffer, int64_t side,
                Value warpBase, bool permutesK)
      : builder(group.builder), type(cast<tile::BufferType>(buffer.getType())),
        side(side), bytes(ir::elementBytes(type.getTile())),
        permutesK(permutesK) {
    for (int64_t quarter = 0; quarter < (permutesK ? 4 : 1); ++quarter)
      accesses.emplace_back(builder, buffer,
                            baseOf(group.lane(), warpBase, quarter));
  }

  /// `place` is the first row of A or column of B, within the warp's part.
  SmallVector<Value> read(int64_t place, int64_t k) {
    Offset corner;
    corner[side] = place;
    corner[1 - side] = k;
    if (bytes <= 2) {
      bool isTransposed = type.getMinor() == side;
      SharedAccess &access = accesses.front();
      return tile::LdMatrixOp::create(builder, access.getMemory(),
                                      access.indexOf(corner), isTransposed)
          .getResults();
    }
    Offset half;
    half[side] = kMatrixLines;
    half[1 - side] = instructionDepth(bytes) / 2;
    SmallVector<Value> registers;
    for (int64_t second : {0, 1})
      for (int64_t first : {0, 1})
        registers.push_back(readElement(
            {corner[0] + first * half[0], corner[1] + second * half[1]}));
    return registers;
  }

private:
  Value readElement(Offset offset) {
    int64_t skipped = permutesK ? offset[1 - side] % kPermutedDepth : 0;
    offset[1 - side] -= skipped;
    return accesses[skipped / 4].read(offset);
  }

  std::array<Int, 2> placeOfLane(Int lane, int64_t quarter) const {
    if (bytes <= 2)
      return matrixLineOf(lane, type, 0);
    // Four neighbouring lanes take four elements along K.
    Int line = lane / 4, k = lane % 4;
    if (permutesK)
      k = permutedK(k, quarter);
    if (side == 0)
      return {line, k};
    return {k, line};
  }

  std::array<Value, 2> baseOf(Int lane, Value warpBase, int64_t quarter) {
    std::array<Int, 2> base = placeOfLane(lane, quarter);
    base[side] = base[side] + warpBase;
    return {base[0], base[1]};
  }

  Builder &builder;
  tile::BufferType type;
  int64_t side, bytes;
  bool permutesK;
  std::deque<SharedAccess>
      accesses; ///< One for each quarter, if K is permuted.
};

/// The registers of A and of B for one instruction's depth of K. Each has an
/// entry for every 16 rows or columns.
using OperandFragments = std::array<SmallVector<SmallVector<Value>>, 2>;

/// The two registers of B for the 8 columns that start at `column`.
ArrayRef<Value> registersOfB(const OperandFragments &operands, int64_t column) {
  ArrayRef<Value> square = operands[1][column / kWarpRows];
  return column % kWarpRows == 0 ? square.take_front(2) : square.take_back(2);
}

/// Copies and reads of shared memory wait in one queue, so a step that began
/// with all its copies would leave the tensor cores idle until they were
/// through. This takes the copies between `mma` and the wait for its pipeline
/// stage, and moves them in among its `instructions`. That is safe because they
/// fill another stage, which is committed later.
void spreadCopies(tile::MmaOp mma, ArrayRef<Operation *> instructions) {
  SmallVector<Operation *> copies;
  // An earlier product has taken the copies that stood before it.
  for (Operation *op = mma->getPrevNode();
       op && !isa<tile::WaitOp, tile::CommitOp, tile::MmaOp>(op);
       op = op->getPrevNode())
    if (isa<tile::CpAsyncOp>(op))
      copies.push_back(op);
  // The last quarter stays free, so that the queue is empty for the next step.
  for (auto [index, copy] : llvm::enumerate(llvm::reverse(copies))) {
    size_t place = index * instructions.size() * 3 / 4 / copies.size();
    copy->moveAfter(instructions[place]);
  }
}

class MmaSyncLowering final : public TensorCoreLowering {
public:
  Type fragmentType(const ThreadLayout &, Type element) const override {
    return VectorType::get(kWarpRows * kMmaColumns / ir::kWarpThreads, element);
  }
  Fragments multiply(const ThreadGroup &group, tile::MmaOp mma,
                     const HeldTiles &held, const ThreadLayout &layout,
                     Fragments accumulators) const override;
};

Fragments MmaSyncLowering::multiply(const ThreadGroup &group, tile::MmaOp mma,
                                    const HeldTiles &held,
                                    const ThreadLayout &layout,
                                    Fragments accumulators) const {
  Builder &builder = group.builder;
  VectorType tileOfA = tile::tileTypeOf(mma.getA());
  int64_t depth = tileOfA.getDimSize(1);
  bool permutesK = gainsByPermutedK(mma.getA(), depth) &&
                   gainsByPermutedK(mma.getB(), depth);
  std::array<std::optional<OperandReader>, 2> readers;
  for (int64_t side : {0, 1})
    if (Value operand = mma->getOperand(side); !held.contains(operand))
      readers[side].emplace(group, operand, side, layout.warpBase[side],
                            permutesK);
  Type type = accumulators.front().getType();
  Fragments partial = accumulators;
  if (mma.getPromoteAcc())
    llvm::fill(partial,
               zeroOf(builder, cast<VectorType>(type).clone(stepSumType(mma))));

  auto readAt = [&](int64_t k) {
    OperandFragments operands;
    for (int64_t side : {1, 0}) {
      std::optional<OperandReader> &reader = readers[side];
      for (int64_t place = 0; place < layout.part[side]; place += kWarpRows)
        operands[side].push_back(
            reader ? reader->read(place, k)
                   : operandRegisters(builder, held.at(mma->getOperand(side)),
                                      side, place, k));
    }
    return operands;
  };
  SmallVector<Operation *> instructions;
  auto multiply = [&](const OperandFragments &operands) {
    for (auto [index, acc] : llvm::enumerate(partial)) {
      auto [row, column] = layout.offsets[index * lengthOf(type)];
      acc = tile::MmaSyncOp::create(builder, acc, operands[0][row / kWarpRows],
                                    registersOfB(operands, column),
                                    tileOfA.getElementType(),
                                    mma.getUnsignedA(), mma.getUnsignedB());
      instructions.push_back(acc.getDefiningOp());
    }
  };

  int64_t step = instructionDepth(ir::elementBytes(tileOfA));
  if (group.schedule.copy == ir::Copy::CpAsync) {
    OperandFragments current = readAt(0);
    for (int64_t k = step; k < depth; k += step)
      multiply(std::exchange(current, readAt(k)));
    multiply(current);
  } else {
    for (int64_t k = 0; k < depth; k += step)
      multiply(readAt(k));
  }
  spreadCopies(mma, instructions);
  Evaluator scales(group, layout, &held);
  if (mma.getPromoteAcc())
    for (auto [number, acc, part] : llvm::enumerate(accumulators, partial))
      part = promoteFragment(builder, mma, scales, number, acc, part);
  return partial;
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

const InstructionLowering &mmaSyncLowering() {
  static const MmaSyncLowering lowering;
  return lowering;
}

} // namespace hetero::passes
