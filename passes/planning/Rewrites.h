// What the passes that add kernels around products have in common.

#ifndef HETERO_PASSES_PLANNING_REWRITES_H
#define HETERO_PASSES_PLANNING_REWRITES_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "passes/Int.h"
#include "passes/planning/Problem.h"

namespace hetero::passes {

using Rewrite = llvm::function_ref<void(mlir::Operation *, const ir::Schedule &,
                                        const ir::Target &)>;

/// Calls `rewrite` on each kernel of products in `function` whose schedule has
/// `field` set, and resets that field, since its work is then done.
template <typename Field>
mlir::LogicalResult rewriteGemms(mlir::func::FuncOp function,
                                 Field ir::Schedule::*field, Rewrite rewrite);

/// A map that copies `tensor`, once for each of `planes`. It has no schedule.
ir::MapOp createCopy(Builder builder, mlir::Value tensor, int64_t planes = 1);

/// Computes an element of a temporary from that of the tensor which it stands
/// for.
using ElementRule = llvm::function_ref<mlir::Value(Builder &, mlir::Value)>;

/// Replaces each A (`side` 0) or B (1) of the kernel `op` by a temporary that
/// is laid out as `form` says, with a leading axis of `planes` if there are
/// several. A map writes it, with a schedule from the heuristic. An operand's
/// own map leaves the kernel, unless `form` keeps its scale apart.
void replaceOperands(mlir::Operation *op, int64_t side, const Matrix &form,
                     int64_t planes, const ir::Target &target,
                     ElementRule element);

/// `sum + beta * c`, where a null `beta` stands for 1.
mlir::Value addScaled(Builder &builder, mlir::Value sum, mlir::Value beta,
                      mlir::Value c);
mlir::Value multiply(Builder &builder, mlir::Value x, mlir::Value y);
/// True for NaN too.
mlir::Value isNonZero(Builder &builder, mlir::Value x);

} // namespace hetero::passes

#endif // HETERO_PASSES_PLANNING_REWRITES_H
