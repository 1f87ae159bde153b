// What the passes that turn one GEMM into several ops have in common.

#ifndef HETERO_PASSES_PLANNING_REWRITES_H
#define HETERO_PASSES_PLANNING_REWRITES_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "passes/Int.h"
#include "passes/planning/Problem.h"

namespace hetero::passes {

/// Calls `rewrite` on each GEMM of `function` whose schedule has `field` set,
/// and resets that field, since its work is then done.
template <typename Field>
mlir::LogicalResult
rewriteGemms(mlir::func::FuncOp function, Field ir::Schedule::*field,
             llvm::function_ref<void(ir::GemmOp, const ir::Schedule &,
                                     const ir::Target &)>
                 rewrite);

/// Replaces A (`side` 0) or B (1) by a temporary that is laid out as `form`
/// says, with a leading axis of `planes` if there are several. A new map writes
/// it, with a schedule from the heuristic, and `element` computes each of its
/// elements from the operand's.
void replaceOperand(
    ir::GemmOp gemm, int64_t side, const Matrix &form, int64_t planes,
    const ir::Target &target,
    llvm::function_ref<mlir::Value(Builder &, mlir::Value)> element);

/// `sum + beta * c`, where a null `beta` stands for 1.
mlir::Value addScaled(Builder &builder, mlir::Value sum, mlir::Value beta,
                      mlir::Value c);
mlir::Value multiply(Builder &builder, mlir::Value x, mlir::Value y);
/// True for NaN too.
mlir::Value isNonZero(Builder &builder, mlir::Value x);

} // namespace hetero::passes

#endif // HETERO_PASSES_PLANNING_REWRITES_H
