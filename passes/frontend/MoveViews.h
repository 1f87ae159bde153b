// Moves reshapes and slices out from between ops that could otherwise fuse.

#ifndef HETERO_PASSES_FRONTEND_MOVEVIEWS_H
#define HETERO_PASSES_FRONTEND_MOVEVIEWS_H

#include "passes/frontend/SizeClasses.h"

namespace hetero::passes {

/// `body` must be fused as far as it can be. `fuse` makes it so again, and is
/// called after each round of moves. `classes` knows the function's sizes.
mlir::LogicalResult fuseThroughViews(mlir::Block &body, SizeClasses &classes,
                                     llvm::function_ref<void()> fuse);

} // namespace hetero::passes

#endif // HETERO_PASSES_FRONTEND_MOVEVIEWS_H
