// What a kernel computes. It is one `hetero.fused`, or an op that stands alone
// and is read as a `hetero.fused` that holds only that op.

#ifndef HETERO_DIALECTS_HETERO_FUSED_H
#define HETERO_DIALECTS_HETERO_FUSED_H

#include "dialects/hetero/HeteroOps.h"

namespace hetero::ir {

/// Whether `op` becomes a kernel of its own, and so takes a schedule.
bool isKernelOp(mlir::Operation *op);

/// The `hetero.fused` around `op`, or else `op`.
mlir::Operation *kernelOpOf(mlir::Operation *op);

/// Whether an op inside a `hetero.fused` computes `value`.
bool isFusedValue(mlir::Value value);

/// The ops that the kernel `op` runs, in order, and the GEMMs among them.
llvm::SmallVector<mlir::Operation *> membersOf(mlir::Operation *op);
llvm::SmallVector<GemmOp> productsOf(mlir::Operation *op);

/// The results of those ops that become the results of `op`.
mlir::ValueRange storedValuesOf(mlir::Operation *op);

/// Whether a map reads `tensor` to make the A or B of a GEMM. The two may
/// become one kernel, so a caller may no more let a result overwrite `tensor`
/// than it may A or B.
bool feedsOperand(mlir::Value tensor);

/// Whether `use` is an input of an epilogue that reads, for each element of its
/// result, the one at the same position.
bool isReadInPlace(mlir::OpOperand &use);

/// Why `ops`, which are in order and include a GEMM, cannot be one kernel, or
/// null if they can. These are the rules that `hetero.fused` describes.
const char *objectToProducts(llvm::ArrayRef<mlir::Operation *> ops);

/// Moves `ops`, which are in order, into a `hetero.fused` that stands where the
/// last of them stood. Its results are those that other ops use.
FusedOp fuseOps(llvm::ArrayRef<mlir::Operation *> ops);

/// The reverse of `fuseOps`. Gives the ops that were inside.
llvm::SmallVector<mlir::Operation *> dissolve(FusedOp fused);

} // namespace hetero::ir

#endif // HETERO_DIALECTS_HETERO_FUSED_H
