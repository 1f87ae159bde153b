// Rewrites complex values as real ones, before a module is imported.

#ifndef HETERO_PASSES_FRONTEND_COMPLEXNUMBERS_H
#define HETERO_PASSES_FRONTEND_COMPLEXNUMBERS_H

#include "mlir/IR/BuiltinOps.h"

namespace hetero::passes {

/// A tensor or memref of complex numbers gets one more axis, the last, with the
/// real and the imaginary part. That is also how such numbers lie in memory.
mlir::LogicalResult splitComplexNumbers(mlir::ModuleOp module);

/// Replaces `op` by generics that read and write the parts of its complex
/// operands. Those keep their types for now, and so do the results.
mlir::LogicalResult splitComplexLoops(mlir::Operation *op);

/// Whether the parts of a complex scalar are plainly the same number.
bool hasEqualParts(mlir::Value number);

} // namespace hetero::passes

#endif // HETERO_PASSES_FRONTEND_COMPLEXNUMBERS_H
