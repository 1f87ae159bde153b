// Lets kernels write straight into the tensor that their results are parts of.

#ifndef HETERO_PASSES_TILING_PLACEPARTS_H
#define HETERO_PASSES_TILING_PLACEPARTS_H

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace hetero::passes {

/// Replaces maps that only concatenate by insertions in place (StridedView.h).
/// `suitsLayouts` says whether a kernel's schedule is legal for its tensors as
/// they lie at that moment.
void placeParts(mlir::func::FuncOp function,
                llvm::function_ref<bool(mlir::Operation *)> suitsLayouts);

} // namespace hetero::passes

#endif // HETERO_PASSES_TILING_PLACEPARTS_H
