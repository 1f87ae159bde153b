// A kernel that a program runs more than once lives in a function of its own:
//
//   func.func private @f_kernel(%a: !t, %w: !t) -> !t
//       attributes {tile.outlined} {
//     %c = tile.kernel (%a, %w) ...
//     return %c : !t
//   }

#ifndef HETERO_DIALECTS_TILE_OUTLINED_H
#define HETERO_DIALECTS_TILE_OUTLINED_H

#include "dialects/tile/TileOps.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace hetero::tile {

inline constexpr llvm::StringLiteral kOutlinedAttrName = "tile.outlined";

inline bool isOutlined(mlir::func::FuncOp function) {
  return function->hasAttr(kOutlinedAttrName);
}

/// The kernel that `call` runs, whose operands stand for the call's in order.
/// Null if the callee is anything but such a function.
inline KernelOp calledKernel(mlir::func::CallOp call) {
  auto callee = mlir::SymbolTable::lookupNearestSymbolFrom<mlir::func::FuncOp>(
      call, call.getCalleeAttr());
  if (!callee || !isOutlined(callee) || !callee.getBody().hasOneBlock())
    return {};
  mlir::Block &body = callee.front();
  auto kernel = llvm::dyn_cast<KernelOp>(body.front());
  if (!kernel || kernel->getNextNode() != body.getTerminator() ||
      !llvm::equal(kernel->getOperands(), body.getArguments()) ||
      !llvm::equal(body.getTerminator()->getOperands(), kernel->getResults()))
    return {};
  return kernel;
}

} // namespace hetero::tile

#endif // HETERO_DIALECTS_TILE_OUTLINED_H
