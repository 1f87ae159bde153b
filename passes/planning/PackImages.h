// What `hetero-pack` does for a convolution.

#ifndef HETERO_PASSES_PLANNING_PACKIMAGES_H
#define HETERO_PASSES_PLANNING_PACKIMAGES_H

#include "passes/planning/Problem.h"

namespace hetero::passes {

/// Gives `form` to the im2col operands of the kernel `op` that are its As
/// (`side` 0) or Bs. If that reorders K, the other operands, which must be
/// tensors in memory, are copied in the new order and in `otherForm`.
void packImages(mlir::Operation *op, int64_t side, const Matrix &form,
                const Matrix &otherForm, const ir::Target &target);

} // namespace hetero::passes

#endif // HETERO_PASSES_PLANNING_PACKIMAGES_H
