// The tensors from which an operand's map decodes quantised weights.

#ifndef HETERO_PASSES_PLANNING_PACKEDINPUTS_H
#define HETERO_PASSES_PLANNING_PACKEDINPUTS_H

#include "passes/planning/ProductOperand.h"

namespace hetero::passes {

/// A tensor of which each element serves `factor` elements along K, and which a
/// kernel can therefore load as a narrow tile and stretch by `tile.unpack`.
struct PackedInput : OperandTensor {
  /// What it gives, in the map's body. A bit field may have been extended or
  /// truncated on the way there.
  mlir::Value element;
  int64_t factor = 1;
  /// As in `tile.unpack`. Without one, the elements are repeated.
  std::optional<llvm::SmallVector<int64_t>> order;
  bool isSigned = false; ///< The field's highest bit is extended.

  /// The elements along K that are packed among each other.
  int64_t period() const;
};

/// The tensor of the weights' codes, and then those that have a scale or a zero
/// point for each group. It is empty if the operand has no such codes.
llvm::SmallVector<PackedInput> findPackedInputs(const ProductOperand &operand);

/// The ops of `map`'s body that are still needed once the `inputs` are given.
llvm::SmallVector<mlir::Operation *>
findDecodingOps(ir::MapOp map, llvm::ArrayRef<PackedInput> inputs);

} // namespace hetero::passes

#endif // HETERO_PASSES_PLANNING_PACKEDINPUTS_H
