// The normal form in which both import and fusion leave a function.

#ifndef HETERO_PASSES_FRONTEND_CLEANUP_H
#define HETERO_PASSES_FRONTEND_CLEANUP_H

#include "dialects/hetero/HeteroOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace hetero::passes {

void eraseDeadOps(mlir::Block &block);

/// Gives a function the types of its block's arguments and returned values.
void updateFunctionType(mlir::func::FuncOp function);

/// The tensor that `value` is a plain copy of, or else `value`.
mlir::Value lookThroughCopy(mlir::Value value);

/// Lets a GEMM transpose, share and widen A and B by itself, where maps did.
void foldOperands(ir::GemmOp gemm);

/// The argument that a result updates (see `kUpdatesAttrName`), or null.
mlir::BlockArgument findUpdatedArgument(mlir::func::FuncOp function,
                                        unsigned result);

/// The last op that reads an element of a function's `argument`, or null.
mlir::Operation *findLastReader(mlir::Value argument);

/// Whether `result` may be written over `argument`: its op reads at most the
/// element that it is about to write, and no later op reads any.
bool canOverwrite(mlir::Value result, mlir::Value argument);

/// Merges equal ops and erases dead ones. Then adds copies, until each result
/// comes from a GEMM or map of its own, perhaps reshaped, and can overwrite
/// what it updates.
void cleanUp(mlir::func::FuncOp function);

} // namespace hetero::passes

#endif // HETERO_PASSES_FRONTEND_CLEANUP_H
