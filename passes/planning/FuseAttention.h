// Turns a product, a softmax and a product into one `hetero.attention`.

#ifndef HETERO_PASSES_PLANNING_FUSEATTENTION_H
#define HETERO_PASSES_PLANNING_FUSEATTENTION_H

#include "dialects/hetero/HeteroOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace hetero::passes {

/// `accepts` sees each new op before it replaces anything, and may refuse it.
/// Reductions that are left are in row kernels afterwards.
void fuseAttention(mlir::func::FuncOp function,
                   llvm::function_ref<bool(ir::AttentionOp)> accepts = {});

} // namespace hetero::passes

#endif // HETERO_PASSES_PLANNING_FUSEATTENTION_H
