// How much code the body of a map or an epilogue turns into.

#ifndef HETERO_DIALECTS_HETERO_CODESIZE_H
#define HETERO_DIALECTS_HETERO_CODESIZE_H

#include "mlir/IR/Region.h"

namespace hetero::ir {

/// About how many instructions `op` becomes, without those in its regions, on
/// the target that has the least help from its hardware.
int64_t codeSize(mlir::Operation *op);

/// About how many instructions load the arguments of `code` and run it for one
/// element.
int64_t codeSize(mlir::Region &code);

} // namespace hetero::ir

#endif // HETERO_DIALECTS_HETERO_CODESIZE_H
