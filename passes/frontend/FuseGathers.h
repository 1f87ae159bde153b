// Computes cheap maps inside the maps that gather from them.

#ifndef HETERO_PASSES_FRONTEND_FUSEGATHERS_H
#define HETERO_PASSES_FRONTEND_FUSEGATHERS_H

#include "mlir/IR/Block.h"

namespace hetero::passes {

/// Says whether anything changed. It may leave dead ops.
bool fuseIntoGathers(mlir::Block &body);

} // namespace hetero::passes

#endif // HETERO_PASSES_FRONTEND_FUSEGATHERS_H
