// Keeps a kernel's parameters within what the target allows.

#ifndef HETERO_PASSES_TILING_PARAMETERS_H
#define HETERO_PASSES_TILING_PARAMETERS_H

#include "dialects/hetero/Target.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace hetero::passes {

/// Splits each map or epilogue whose kernel might have too many parameters, or
/// too much code once its functions are expanded. Every GEMM and map must have
/// a schedule.
mlir::LogicalResult fitParameters(mlir::func::FuncOp function);

/// Reports a kernel whose `parameters` are more than `target` allows.
mlir::LogicalResult checkParameters(mlir::Location loc,
                                    mlir::TypeRange parameters,
                                    const ir::Target &target);

} // namespace hetero::passes

#endif // HETERO_PASSES_TILING_PARAMETERS_H
