// A warpgroup multiplies straight from shared memory with `wgmma`, in slabs of
// 64 rows. It names its operands by descriptors, and the tensor cores work on
// while it goes ahead. For 128 rows of f16 and a K step of 32:
//
//   fence
//   acc0 = wgmma A[0 : 64, 0 : 16], B[0 : 16], acc0
//   acc1 = wgmma A[64 : 128, 0 : 16], B[0 : 16], acc1
//   acc0 = wgmma A[0 : 64, 16 : 32], B[16 : 32], acc0
//   acc1 = wgmma A[64 : 128, 16 : 32], B[16 : 32], acc1
//   commit; wait
//
// 1. A fence comes before the first instruction, and a commit after the last.
// 2. An asynchronous `tile.mma` leaves the wait to its `tile.mma_wait`.
// 3. With accumulator promotion, each slab is summed from zero, waited for, and
//    scaled and added by ordinary arithmetic. The slabs go one after
//    another, so that one set of spare registers serves them all.
// 4. An A that is held in registers takes the place of its descriptors. All of
//    those registers are written before the fence.
// 5. If that A is decoded from packed weights, its K is cut into parts. Each is
//    decoded while the one before it runs, and then waits for that one, which
//    frees its registers.
//    Such an mma is never asynchronous. ptxas 13.0 forgets at a loop's end that
//    the tensor cores still read A's registers, and lets the next step
//    overwrite them.
// 6. Of two scaled products of one slab that add to one accumulator, the second
//    starts before the first is waited for, and so runs while that is promoted.

#include "passes/vectorize/InstructionLowering.h"

#include "dialects/hetero/Views.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/IR/Matchers.h"
#include "passes/planning/Resources.h"
#include "passes/vectorize/Promotion.h"

using namespace mlir;

namespace hetero::passes {
namespace {

/// Rule 5: the most instructions along K in one part.
constexpr int64_t kMostInPart = 2;

/// Moves the arithmetic that leads to `fragments` down to its first user.
void sinkArithmetic(ArrayRef<Value> fragments) {
  Block *block = fragments.front().getDefiningOp()->getBlock();
  SetVector<Operation *> slice;
  for (Value fragment : fragments)
    slice.insert(fragment.getDefiningOp());
  for (size_t next = 0; next < slice.size(); ++next)
    for (Value operand : slice[next]->getOperands())
      if (Operation *source = operand.getDefiningOp();
          source && source->getBlock() == block && isPure(source))
        slice.insert(source);
  // An op counts as standing where the op that it has moved to stands.
  DenseMap<Operation *, size_t> places;
  SmallVector<Operation *> ops(llvm::make_pointer_range(*block));
  for (auto [place, op] : llvm::enumerate(ops))
    places[op] = place;
  for (Operation *op : llvm::reverse(ops))
    if (slice.contains(op) && isPure(op)) {
      size_t first = ops.size() - 1;
      for (Operation *user : op->getUsers())
        first = std::min(first, places[block->findAncestorOpInBlock(*user)]);
      places[op] = first;
    }
  for (Operation *op : ops)
    if (ops[places[op]] != op)
      op->moveBefore(ops[places[op]]);
}

/// The descriptors of one worker's part of an operand.
class Descriptors {
public:
  Descriptors(Builder &builder, Value buffer, int64_t side, Int start)
      : builder(builder), type(cast<tile::BufferType>(buffer.getType())),
        side(side) {
    std::array<Int, 2> corner = {start, start};
    corner[1 - side] = Int(builder, 0);
    first = tile::MatrixDescriptorOp::create(
        builder, dataOf(builder, buffer),
        unswizzledIndex(type, corner).toIndex(), type.getSwizzle(),
        type.getSwizzle() * type.getNumLines());
  }

  /// The descriptor for row or column `place` of that part. Its address field
  /// counts in chunks of 16 bytes.
  Value at(int64_t place, int64_t k) {
    std::array<Int, 2> corner = {Int(builder, place), Int(builder, k)};
    if (side == 1)
      std::swap(corner[0], corner[1]);
    int64_t chunk = ir::kVectorBytes / ir::elementBytes(type.getTile());
    return Int(builder, first) +
           (unswizzledIndex(type, corner) / chunk).toI64();
  }

  Type getElementType() const { return type.getElementType(); }
  bool isTransposed() const { return type.getMinor() == side; }

private:
  Builder &builder;
  tile::BufferType type;
  int64_t side;
  Value first;
};

/// Writes the instructions of one `tile.mma`.
class WgmmaSequence {
public:
  WgmmaSequence(Builder &builder, tile::MmaOp mma, const HeldTiles &held,
                const ThreadLayout &layout)
      : builder(builder), mma(mma),
        depth(tile::tileTypeOf(mma.getA()).getDimSize(1)),
        step(instructionDepth(ir::elementBytes(tile::tileTypeOf(mma.getA())))),
        a(describeA(held, layout)),
        b(builder, mma.getB(), 1, Int(builder, layout.warpBase[1])) {
    if (!a)
      heldA = &held.at(mma.getA());
    rows = layout.part[0];
  }

  void accumulate(Fragments &accumulators) {
    // An instruction can start from zero, which spares clearing its registers.
    auto start = mma.getAcc().getDefiningOp<tile::ConvertLayoutOp>();
    bool startsAtZero =
        start && matchPattern(start.getValue(), m_PosZeroFloat());
    if (startsAtZero)
      for (Value &acc : accumulators)
        acc = ub::PoisonOp::create(builder, acc.getType());
    auto held = mma.getA().getDefiningOp<tile::ConvertLayoutOp>();
    bool decodes = held && !tile::findUnpacks(held.getValue()).empty();
    int64_t span =
        decodes ? std::clamp(depth / (2 * step), int64_t{1}, kMostInPart) * step
                : depth;
    for (int64_t first = 0; first < depth; first += span) {
      int64_t end = std::min(first + span, depth);
      packA(first, end);
      NVVM::WgmmaFenceAlignedOp::create(builder);
      for (int64_t k = first; k < end; k += step)
        for (auto [slab, acc] : llvm::enumerate(accumulators))
          acc = issue(slab, k, acc, /*fromZero=*/startsAtZero && k == 0);
      commit();
      if (first > 0 && end < depth)
        NVVM::WgmmaWaitGroupSyncOp::create(builder, 1UL);
    }
    if (decodes)
      sinkArithmetic(llvm::to_vector(llvm::make_second_range(registersOfA)));
    if (!mma.getAsync())
      waitForAll();
  }

  /// Starts to sum a slab from zero, in a fragment as long as `acc`.
  Value startFromZero(size_t slab, Value acc) {
    if (slab == 0)
      packA(0, depth);
    // ptxas would start a slab before it has promoted the last, in registers
    // that the scales need. It moves nothing across a profiler's event.
    if (slab > 0 && mma.getScale())
      NVVM::PMEventOp::create(builder, IntegerAttr(),
                              builder.getI32IntegerAttr(0));
    Value partial = ub::PoisonOp::create(
        builder,
        tile::FragmentType::get(builder.getContext(), lengthOf(acc.getType()),
                                stepSumType(mma)));
    NVVM::WgmmaFenceAlignedOp::create(builder);
    for (int64_t k = 0; k < depth; k += step)
      partial = issue(slab, k, partial, /*fromZero=*/k == 0);
    commit();
    return partial;
  }

private:
  std::optional<Descriptors> describeA(const HeldTiles &held,
                                       const ThreadLayout &layout) {
    if (held.contains(mma.getA()))
      return std::nullopt;
    // All four warps name the first row of their warpgroup.
    return Descriptors(builder, mma.getA(), 0,
                       Int(builder, layout.warpBase[0]) & -kGroupRows);
  }

  /// Writes the registers of a held A, for a range of K.
  void packA(int64_t first, int64_t end) {
    for (int64_t row = 0; heldA && row < rows; row += kGroupRows)
      for (int64_t k = first; k < end; k += step)
        registersOfA[{row, k}] = packA(*heldA, row, k);
  }

  Value packA(const HeldTile &operand, int64_t row, int64_t k) {
    Type i32 = builder.getI32Type();
    SmallVector<Value> words = operandRegisters(builder, operand, 0, row, k);
    for (Value &word : words)
      if (word.getType() != i32)
        word = arith::BitcastOp::create(builder, i32, word);
    return pack(
        builder,
        tile::FragmentType::get(builder.getContext(), std::ssize(words), i32),
        words);
  }

  Value issue(size_t slab, int64_t k, Value acc, bool fromZero) {
    int64_t row = static_cast<int64_t>(slab) * kGroupRows;
    Value left = a ? a->at(row, k) : registersOfA[{row, k}];
    Value right = b.at(0, k);
    return tile::WgmmaOp::create(builder, left, right, acc,
                                 tile::tileTypeOf(mma.getA()).getElementType(),
                                 b.getElementType(), mma.getUnsignedA(),
                                 mma.getUnsignedB(), a && a->isTransposed(),
                                 b.isTransposed(), fromZero);
  }

  void commit() { NVVM::WgmmaGroupSyncAlignedOp::create(builder); }
  void waitForAll() { NVVM::WgmmaWaitGroupSyncOp::create(builder, 0UL); }

  Builder &builder;
  tile::MmaOp mma;
  int64_t depth, step; ///< The K of the tile, and of one instruction.
  std::optional<Descriptors> a;
  Descriptors b;
  const HeldTile *heldA = nullptr;
  int64_t rows = 0;                     ///< Of a worker.
  std::map<Offset, Value> registersOfA; ///< By row and K, without descriptors.
};

/// Rule 6: the wait for the product just before `mma`, or null.
NVVM::WgmmaWaitGroupSyncOp findWaitToOvertake(tile::MmaOp mma) {
  auto before = mma.getAcc().getDefiningOp<tile::MmaOp>();
  if (!before || before->getNextNode() != mma || !before.getScale() ||
      !mma.getScale() || !isa<tile::BufferType>(mma.getA().getType()))
    return {};
  Operation *op = before;
  while (!isa<NVVM::WgmmaWaitGroupSyncOp>(op))
    op = op->getPrevNode();
  return cast<NVVM::WgmmaWaitGroupSyncOp>(op);
}

class WgmmaLowering final : public TensorCoreLowering {
public:
  /// Whatever `wgmma` cannot add to stays in single elements.
  Type fragmentType(const ThreadLayout &layout, Type element) const override {
    if (!element.isF32() && !element.isInteger(32))
      return element;
    return tile::FragmentType::get(
        element.getContext(),
        layout.part[1] * kGroupRows / ir::kWarpgroupThreads, element);
  }
  void wait(const ThreadGroup &group, uint64_t pending) const override {
    NVVM::WgmmaWaitGroupSyncOp::create(group.builder, pending);
  }
  Fragments multiply(const ThreadGroup &group, tile::MmaOp mma,
                     const HeldTiles &held, const ThreadLayout &layout,
                     Fragments accumulators) const override {
    Builder &builder = group.builder;
    NVVM::WgmmaWaitGroupSyncOp overtaken =
        accumulators.size() == 1 ? findWaitToOvertake(mma) : nullptr;
    if (overtaken) {
      builder.setInsertionPoint(overtaken);
      overtaken.setGroup(1);
    }
    WgmmaSequence sequence(builder, mma, held, layout);
    if (!mma.getPromoteAcc()) {
      sequence.accumulate(accumulators);
      return accumulators;
    }
    Evaluator scales(group, layout, &held);
    for (auto [slab, acc] : llvm::enumerate(accumulators)) {
      Value partial = sequence.startFromZero(slab, acc);
      builder.setInsertionPoint(mma);
      wait(group, 0);
      acc = promoteFragment(builder, mma, scales, slab, acc, partial);
    }
    return accumulators;
  }
};

} // namespace

const InstructionLowering &wgmmaLowering() {
  static const WgmmaLowering lowering;
  return lowering;
}

} // namespace hetero::passes
