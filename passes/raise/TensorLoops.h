// Loops that fill a tensor element by element.

#ifndef HETERO_PASSES_RAISE_TENSORLOOPS_H
#define HETERO_PASSES_RAISE_TENSORLOOPS_H

#include "mlir/Dialect/SCF/IR/SCF.h"

namespace hetero::raise {

/// Keeps each tensor that `loop` carries in a new memref instead, provided that
/// the loop only inserts and extracts elements, always of the latest value.
/// That result of the loop is then unused.
void storeTensorsInMemory(mlir::scf::ForOp loop);

/// Whether `op` has a result that is a whole array, and is used.
bool yieldsArray(mlir::Operation *op);

} // namespace hetero::raise

#endif // HETERO_PASSES_RAISE_TENSORLOOPS_H
