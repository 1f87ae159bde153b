// Walks scalar code backwards.

#ifndef HETERO_PASSES_PLANNING_SCALARSOURCES_H
#define HETERO_PASSES_PLANNING_SCALARSOURCES_H

#include "mlir/IR/Operation.h"
#include "llvm/ADT/SetVector.h"

namespace hetero::passes {

/// `value` and all that it is computed from. The walk stops at `given`.
inline llvm::SetVector<mlir::Value> findSources(mlir::Value value,
                                                mlir::Value given = {}) {
  llvm::SetVector<mlir::Value> sources;
  sources.insert(value);
  for (size_t next = 0; next < sources.size(); ++next)
    if (mlir::Operation *op = sources[next].getDefiningOp();
        op && sources[next] != given)
      sources.insert_range(op->getOperands());
  return sources;
}

/// What the code that has `value` yields.
inline mlir::Value yieldedWith(mlir::Value value) {
  return value.getParentBlock()->getTerminator()->getOperand(0);
}

} // namespace hetero::passes

#endif // HETERO_PASSES_PLANNING_SCALARSOURCES_H
