// Takes `ui8` to `ui64`, which JAX's programs have for their arguments and
// results. Inside, those cast them to signless types, and the ops give the
// sign.

#ifndef HETERO_PASSES_FRONTEND_UNSIGNEDTYPES_H
#define HETERO_PASSES_FRONTEND_UNSIGNEDTYPES_H

#include "mlir/IR/BuiltinOps.h"

namespace hetero::passes {

/// Makes those types signless, and records which type callers pass.
void dropUnsignedTypes(mlir::ModuleOp module);

} // namespace hetero::passes

#endif // HETERO_PASSES_FRONTEND_UNSIGNEDTYPES_H
