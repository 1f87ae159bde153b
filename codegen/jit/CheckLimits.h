// Holds a program, after the front end, to dialects/hetero/Limits.h.

#ifndef HETERO_CODEGEN_JIT_CHECKLIMITS_H
#define HETERO_CODEGEN_JIT_CHECKLIMITS_H

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace hetero::codegen {

/// Reports the first limit that `function` exceeds. Launches check the sizes
/// that are not static.
mlir::LogicalResult checkLimits(mlir::func::FuncOp function);

} // namespace hetero::codegen

#endif // HETERO_CODEGEN_JIT_CHECKLIMITS_H
