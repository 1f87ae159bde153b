// A warpgroup multiplies straight from shared memory, 64 rows at a time. It
// names its operands by descriptors, and the work runs on while it goes ahead.

#include "passes/vectorize/Multiply.h"

#include "dialects/hetero/Views.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "passes/planning/Resources.h"
#include "passes/planning/Rewrites.h"

using namespace mlir;

namespace hetero::passes {
namespace {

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

} // namespace

Pieces multiplyWithWgmma(const Team &team, tile::MmaOp mma, const Share &share,
                         Pieces sums) {
  Builder &builder = team.builder;
  VectorType tileOfA = tile::tileTypeOf(mma.getA());
  Descriptors a(builder, mma.getA(), 0,
                Int(builder, share.warpBase[0]) & -kGroupRows);
  Descriptors b(builder, mma.getB(), 1, Int(builder, share.warpBase[1]));
  SmallVector<int64_t> steps;
  for (int64_t k = 0; k < tileOfA.getDimSize(1);
       k += instructionDepth(ir::elementBytes(tileOfA)))
    steps.push_back(k);
  auto start = [&](size_t slab, int64_t k, Value sum, bool fromZero) -> Value {
    Value left = a.at(static_cast<int64_t>(slab) * kGroupRows, k),
          right = b.at(0, k);
    return tile::GroupMmaOp::create(
        builder, left, right, sum, a.getElementType(), b.getElementType(),
        mma.getUnsignedA(), mma.getUnsignedB(), a.isTransposed(),
        b.isTransposed(), fromZero);
  };

  if (!mma.getFlush()) {
    NVVM::WgmmaFenceAlignedOp::create(builder);
    for (int64_t k : steps)
      for (auto [slab, sum] : llvm::enumerate(sums))
        sum = start(slab, k, sum, false);
    NVVM::WgmmaGroupSyncAlignedOp::create(builder);
    if (!mma.getAsync())
      NVVM::WgmmaWaitGroupSyncOp::create(builder, 0UL);
    return sums;
  }

  // One slab at a time, so that one set of spare registers serves them all.
  for (auto [slab, sum] : llvm::enumerate(sums)) {
    Value part = ub::PoisonOp::create(builder, sum.getType());
    NVVM::WgmmaFenceAlignedOp::create(builder);
    for (int64_t k : steps)
      part = start(slab, k, part, k == 0);
    NVVM::WgmmaGroupSyncAlignedOp::create(builder);
    NVVM::WgmmaWaitGroupSyncOp::create(builder, 0UL);
    SmallVector<Value> totals = unpack(builder, sum);
    for (auto [total, element] : llvm::zip(totals, unpack(builder, part)))
      total = addScaled(builder, total, {}, element);
    sum = pack(builder, sum.getType(), totals);
  }
  return sums;
}

} // namespace hetero::passes
