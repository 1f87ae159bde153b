// Lowers equal kernels once.
//
// A kernel is isolated, and sees its operands only through its arguments'
// types. So one that equals an earlier kernel can wait as a *repeat*: an op
// without a body, which names the earlier result and its own operands.
//
//   %x = tile.kernel (%a, %w0) {...}
//   %y = builtin.unrealized_conversion_cast %x, %x, %w1 {tile.repeat = 1}
//
// Passes leave it alone. Once `%x` comes from a `tile.launch`, the repeat
// becomes a copy of that launch.

#ifndef HETERO_PASSES_TILING_REPEATS_H
#define HETERO_PASSES_TILING_REPEATS_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Pass/Pass.h"

namespace hetero::passes {

/// Replaces each `tile.kernel` that equals an earlier one by a repeat.
void setRepeatsAside(mlir::func::FuncOp function);

/// The same as a pass. It has no name, since only `hetero-map-to-gpu` can
/// finish what it leaves.
std::unique_ptr<mlir::Pass> createSetRepeatsAside();

/// Turns the repeats into launches.
mlir::LogicalResult launchRepeats(mlir::func::FuncOp function);

} // namespace hetero::passes

#endif // HETERO_PASSES_TILING_REPEATS_H
