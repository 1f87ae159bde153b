// StableHLO's lowering, by which JAX's programs arrive, writes two things in a
// `linalg.generic` that are not scalar code:
//
//  1. A reduction wraps each number in a tensor of rank 0, and takes it out
//     again. The number is used as it is.
//  2. A concatenation chooses its part by `scf.if`. Both arms then run, and a
//     `select` chooses. That is safe, since a kernel's gathers stay inside
//     their tensors and none of its ops can trap.

#include "passes/frontend/PlainBodies.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;

namespace hetero::passes {
namespace {

bool isInBody(Operation *op) {
  return op->getParentOfType<linalg::GenericOp>() ||
         op->getParentOfType<linalg::MapOp>() ||
         op->getParentOfType<linalg::ReduceOp>() ||
         op->getParentOfType<tensor::GenerateOp>();
}

/// Rule 1.
void unwrap(tensor::ExtractOp extract) {
  Operation *source = extract.getTensor().getDefiningOp();
  if (!source || !isInBody(source) || !extract.getIndices().empty())
    return;
  OpBuilder builder(extract);
  SmallVector<Value> folded;
  if (failed(builder.tryFold(extract, folded)) || folded.empty())
    return;
  extract->replaceAllUsesWith(folded);
  extract.erase();
  if (isOpTriviallyDead(source))
    source->erase();
}

/// Rule 2.
void runBothArms(scf::IfOp branch) {
  if (!isInBody(branch) || !branch.elseBlock() || !isMemoryEffectFree(branch))
    return;
  for (Block *arm : {branch.thenBlock(), branch.elseBlock()})
    branch->getBlock()->getOperations().splice(
        branch->getIterator(), arm->getOperations(), arm->begin(),
        std::prev(arm->end()));
  OpBuilder builder(branch);
  for (auto [result, yes, no] :
       llvm::zip(branch.getResults(), branch.thenYield().getResults(),
                 branch.elseYield().getResults()))
    result.replaceAllUsesWith(arith::SelectOp::create(
        builder, branch.getLoc(), branch.getCondition(), yes, no));
  branch.erase();
}

} // namespace

void makeBodiesPlain(ModuleOp module) {
  module.walk(runBothArms);
  module.walk(unwrap);
  module.walk([](tensor::FromElementsOp wrapped) {
    if (wrapped->use_empty() && isInBody(wrapped))
      wrapped.erase();
  });
}

} // namespace hetero::passes
