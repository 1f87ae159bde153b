// Turns elementwise expressions into `arith` and `math` ops.

#ifndef HETERO_COMPILER_BUILDER_EMITEXPR_H
#define HETERO_COMPILER_BUILDER_EMITEXPR_H

#include "compiler/builder/ExprNode.h"

#include "mlir/IR/Builders.h"

namespace hetero::compiler {

/// How scalar code reaches what lies outside it. Code of rank 0 needs only
/// `read`.
struct Surroundings {
  /// The element of `node`, as it is stored, where its axes follow those axes
  /// of the code. Null if the code is to compute it.
  llvm::function_ref<mlir::Value(const ExprNode &node,
                                 llvm::ArrayRef<int64_t> axes)>
      read;
  /// The index along an axis of the code.
  llvm::function_ref<mlir::Value(int64_t axis)> position;
  llvm::function_ref<mlir::Value(const ExprNode &table, mlir::ValueRange at)>
      gather;
};

/// Writes the code of one element of `node`, and returns it as it is stored.
mlir::Value emitExpr(mlir::OpBuilder &builder, const ExprNode &node,
                     const Surroundings &surroundings);

} // namespace hetero::compiler

#endif // HETERO_COMPILER_BUILDER_EMITEXPR_H
