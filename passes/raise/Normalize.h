// Brings the many ways of writing a loop nest to one.

#ifndef HETERO_PASSES_RAISE_NORMALIZE_H
#define HETERO_PASSES_RAISE_NORMALIZE_H

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace hetero::raise {

/// Afterwards `function` calls nothing, and its loops are `scf.for`s that load
/// from and store to whole memrefs. Scalar variables are SSA values, and what
/// no loop changes is computed once, outside them all.
mlir::LogicalResult normalize(mlir::func::FuncOp function);

} // namespace hetero::raise

#endif // HETERO_PASSES_RAISE_NORMALIZE_H
