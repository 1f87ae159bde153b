// Holds a program, after the front end, to dialects/hetero/Limits.h.

#ifndef HETERO_COMPILER_SOURCE_CHECKLIMITS_H
#define HETERO_COMPILER_SOURCE_CHECKLIMITS_H

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace hetero::compiler {

/// Reports the first limit that `function` exceeds. Launches check the sizes
/// that are not static.
mlir::LogicalResult checkLimits(mlir::func::FuncOp function);

} // namespace hetero::compiler

#endif // HETERO_COMPILER_SOURCE_CHECKLIMITS_H
