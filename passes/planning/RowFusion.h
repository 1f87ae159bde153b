// Makes row kernels of a function's reductions and the maps around them.

#ifndef HETERO_PASSES_PLANNING_ROWFUSION_H
#define HETERO_PASSES_PLANNING_ROWFUSION_H

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace hetero::passes {

/// Afterwards every `hetero.reduce` is inside a `hetero.fused`.
void fuseRows(mlir::func::FuncOp function);

} // namespace hetero::passes

#endif // HETERO_PASSES_PLANNING_ROWFUSION_H
