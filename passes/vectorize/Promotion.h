// Accumulator promotion: adds what tensor cores have summed from zero to the
// accumulator, by ordinary arithmetic.

#ifndef HETERO_PASSES_VECTORIZE_PROMOTION_H
#define HETERO_PASSES_VECTORIZE_PROMOTION_H

#include "passes/planning/Rewrites.h"
#include "passes/vectorize/InstructionLowering.h"

namespace hetero::passes {

/// The element type in which tensor cores sum one step of `mma`.
inline mlir::Type stepSumType(tile::MmaOp mma) {
  return tile::tileTypeOf(mma.getA()).getElementType().isInteger()
             ? mlir::IntegerType::get(mma.getContext(), 32)
             : mma.getType().getElementType();
}

/// Fragment `number` of the result of `mma`, from that fragment of its
/// accumulator and of its `product`. `scales` has the accumulator's layout.
inline mlir::Value promoteFragment(Builder &builder, tile::MmaOp mma,
                                   Evaluator &scales, size_t number,
                                   mlir::Value acc, mlir::Value product) {
  if (!mma.getScale() && acc.getType() == product.getType() &&
      mlir::isa<mlir::VectorType>(acc.getType()))
    return addScaled(builder, acc, {}, product);
  llvm::SmallVector<mlir::Value> totals = unpack(builder, acc);
  const Offset *offset = &scales.getLayout().offsets[number * totals.size()];
  for (auto [total, term] : llvm::zip(totals, unpack(builder, product)))
    total = mma.getScale()
                ? multiplyAdd(builder,
                              ir::convertScalar(builder, builder.getLoc(), term,
                                                total.getType()),
                              scales.at(mma.getScale(), *offset++), total)
                : addScaled(builder, total, {}, term);
  return pack(builder, acc.getType(), totals);
}

} // namespace hetero::passes

#endif // HETERO_PASSES_VECTORIZE_PROMOTION_H
