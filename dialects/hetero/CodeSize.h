// How much code the body of a map or an epilogue turns into.

#ifndef HETERO_DIALECTS_HETERO_CODESIZE_H
#define HETERO_DIALECTS_HETERO_CODESIZE_H

#include "mlir/IR/Region.h"

namespace hetero::ir {

/// The instructions that `op` counts as, without those in its regions. They
/// decide what is accepted, how it is fused, and so which tuning record is
/// found. The figures therefore never change.
int64_t codeSize(mlir::Operation *op);

/// The same for loading the arguments of `code` and running it for one element.
int64_t codeSize(mlir::Region &code);

/// About how many instructions these really become, on the target that has the
/// least help from its hardware. It is more than `codeSize` for `sin` and its
/// kin, and decides where `hetero-tile` splits code into several kernels.
int64_t expandedSize(mlir::Operation *op);
int64_t expandedSize(mlir::Region &code);

} // namespace hetero::ir

#endif // HETERO_DIALECTS_HETERO_CODESIZE_H
