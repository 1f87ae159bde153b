// Decides which products share a kernel, and which operands it computes.

#ifndef HETERO_PASSES_PLANNING_FUSEPRODUCTS_H
#define HETERO_PASSES_PLANNING_FUSEPRODUCTS_H

#include "dialects/hetero/Target.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace hetero::passes {

/// Gathers ops that have no schedule into `hetero.fused` ops. The outcome
/// depends on the target, the layouts and the static sizes, but not on the
/// sizes to expect, so all entries of a menu have the same kernels.
void fuseProducts(mlir::func::FuncOp function, const ir::Target &target);

} // namespace hetero::passes

#endif // HETERO_PASSES_PLANNING_FUSEPRODUCTS_H
