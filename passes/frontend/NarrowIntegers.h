// Rewrites integers that are narrower than a byte, before a module is imported.

#ifndef HETERO_PASSES_FRONTEND_NARROWINTEGERS_H
#define HETERO_PASSES_FRONTEND_NARROWINTEGERS_H

#include "mlir/IR/BuiltinOps.h"

namespace hetero::passes {

/// Each i4 becomes the low bits of an i8, in memory and in code, since no
/// device computes on fewer. Arguments and results of i1 become bytes too.
mlir::LogicalResult widenNarrowIntegers(mlir::ModuleOp module);

} // namespace hetero::passes

#endif // HETERO_PASSES_FRONTEND_NARROWINTEGERS_H
