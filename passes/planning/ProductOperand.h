// A or B of a GEMM, as its kernel meets it.

#ifndef HETERO_PASSES_PLANNING_PRODUCTOPERAND_H
#define HETERO_PASSES_PLANNING_PRODUCTOPERAND_H

#include "dialects/hetero/HeteroOps.h"

namespace hetero::passes {

/// A tensor that a product reads, and what each of its axes stands for.
struct OperandTensor {
  mlir::OpOperand *use = nullptr;
  llvm::SmallVector<ir::Role> roles;
  bool isUnsigned = false;

  mlir::Value get() const { return use->get(); }
};

/// The shape of the blocks of an operand that share one scale. A size of 0
/// stands for the whole axis.
struct ScaleBlock {
  int64_t lines = 0; ///< Along M or N.
  int64_t depth = 0; ///< Along K.

  bool operator==(const ScaleBlock &) const = default;
};

struct ProductOperand : OperandTensor {
  /// A (`side` 0) or B (1).
  static ProductOperand of(ir::GemmOp gemm, int64_t side);

  /// The map that computes the operand inside the kernel, if there is one.
  ir::MapOp map;

  /// If that map only widens one input and multiplies it by a scale, the kernel
  /// may multiply that input as it is, and scale the sums.
  struct Scaled : OperandTensor {
    ScaleBlock block;
  };
  std::optional<Scaled> scaled;
};

} // namespace hetero::passes

#endif // HETERO_PASSES_PLANNING_PRODUCTOPERAND_H
