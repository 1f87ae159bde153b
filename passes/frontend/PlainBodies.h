// Leaves only scalar ops and gathers in the bodies of structured ops.

#ifndef HETERO_PASSES_FRONTEND_PLAINBODIES_H
#define HETERO_PASSES_FRONTEND_PLAINBODIES_H

#include "mlir/IR/BuiltinOps.h"

namespace hetero::passes {

/// Rewrites the branches and the tensors of one element that such bodies have
/// in exported programs. Import refuses whatever else they hold.
void makeBodiesPlain(mlir::ModuleOp module);

} // namespace hetero::passes

#endif // HETERO_PASSES_FRONTEND_PLAINBODIES_H
