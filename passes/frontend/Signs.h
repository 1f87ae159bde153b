// Whether the bytes of a function are signed or unsigned numbers.
//
// MLIR's integers have no sign, but a caller's tensors do. The ops around a
// value tell which is meant:
//
//   %q = arith.fptoui %c : tensor<4x4xf32> to tensor<4x4xi8>   // unsigned
//   %t = linalg.transpose ins(%q) ...                          // unsigned too
//   %s = arith.addi %t, %t                                     // open
//
// The first of these rules that applies gives a value its sign:
//
//  1. It comes from an op that has a sign, such as `fptoui` or `minsi`.
//  2. It comes from an op that only moves values, and all that are moved have
//     one sign, apart from constants. Such ops are transposes, broadcasts and
//     copies, `select`, and casts that keep the low byte.
//  3. It, or a copy of it, is read by an op that has a sign. Unsigned wins.

#ifndef HETERO_PASSES_FRONTEND_SIGNS_H
#define HETERO_PASSES_FRONTEND_SIGNS_H

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace hetero::passes {

class Signs {
public:
  /// `function` has one block.
  explicit Signs(mlir::func::FuncOp function);

  /// For an argument or result of bytes. One that is neither has an open sign.
  bool isUnsigned(mlir::Value bytes) const;
  bool isSigned(mlir::Value bytes) const;
  /// By rule 3 alone.
  bool isReadAsUnsigned(mlir::Value bytes) const;

private:
  enum class Sign : uint8_t { Open, Signed, Unsigned, Constant };

  static Sign signOfOp(mlir::Operation *op);
  static Sign signOfRead(mlir::OpOperand &use);
  void findReads(mlir::Value value);
  Sign deriveSign(mlir::Value value) const;

  /// For each value, the one that it is a plain copy of.
  llvm::DenseMap<mlir::Value, mlir::Value> originals;
  llvm::DenseMap<mlir::Value, Sign> reads; ///< By rule 3 alone.
  llvm::DenseMap<mlir::Value, Sign> signs;
};

} // namespace hetero::passes

#endif // HETERO_PASSES_FRONTEND_SIGNS_H
