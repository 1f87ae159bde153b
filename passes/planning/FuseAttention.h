// Turns a product, a softmax and a product into one `hetero.attention`.

#ifndef HETERO_PASSES_PLANNING_FUSEATTENTION_H
#define HETERO_PASSES_PLANNING_FUSEATTENTION_H

#include "dialects/hetero/HeteroOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "runtime/cost/Estimate.h"

namespace hetero::passes {

/// A block holds a whole head of each of its queries.
inline constexpr int64_t kMaxHeadSize = 256;

/// `accepts` sees each new op before it replaces anything, and may refuse it.
/// Reductions that are left are in row kernels afterwards.
void fuseAttention(mlir::func::FuncOp function,
                   llvm::function_ref<bool(ir::AttentionOp)> accepts = {});

/// The front end lets a result overwrite an argument that no later op reads,
/// such as a mask. But attention reads its scores' inputs while it writes, so
/// this takes them out of `in_place` in the signature. Call it before the
/// signature is given to the runtime.
void protectScoreInputs(mlir::func::FuncOp function);

/// The attentions of a function from the front end that would be fused if its
/// signature fixed their head sizes. That of K is `k`, and that of V is `n`.
std::vector<cost::OpShape> findFreeHeads(mlir::func::FuncOp function);

} // namespace hetero::passes

#endif // HETERO_PASSES_PLANNING_FUSEATTENTION_H
