// An exporter spreads attention over a dozen ops:
//
//   %kk = map (%k)                  repeats each key head, and then a reshape
//   %s = gemm %q, %kk transposed    with a scale and a mask in its epilogue
//   %m = reduce %s;  %e = map exp(%s - %m);  %l = reduce %e;  %p = map %e / %l
//   %o = gemm %p, %vv
//   %y = map (%o[0, 2, 1, 3])       puts the tokens before the heads
//
// MatchAttention.cpp finds them, and BuildAttention.cpp writes the one op that
// replaces them if
//
//  1. the types or the function's signature fix both head sizes;
//  2. nothing else needs the scores, which would then be computed twice; and
//  3. no earlier result has overwritten an argument that the new op reads.
//
// The front end cannot do this rewrite: the text that it leaves is how tuning
// records are found.

#include "passes/planning/FuseAttention.h"

#include "dialects/hetero/Fused.h"
#include "dialects/hetero/StridedView.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "passes/Int.h"
#include "passes/planning/AttentionMatch.h"
#include "passes/planning/Rewrites.h"
#include "passes/planning/RowFusion.h"
#include "passes/planning/ScalarSources.h"
#include "passes/planning/Sites.h"

using namespace mlir;

namespace hetero::passes {
namespace {

/// Rule 1.
bool hasFixedHeads(const AttentionMatch &match) {
  return match.factors.sizeOf({match.depth}).asConstant() &&
         match.factors.sizeOf({match.width}).asConstant();
}

/// The ops that nothing would need if `replaced` had no users, last first.
SmallVector<Operation *> findDeadOps(Block &block, Value replaced,
                                     Value replacement) {
  SmallVector<Operation *> dead;
  SmallPtrSet<Operation *, 16> isDead;
  for (Operation &op : llvm::reverse(block.without_terminator())) {
    bool isUnused = llvm::all_of(op.getUsers(), [&](Operation *user) {
      return isDead.contains(block.findAncestorOpInBlock(*user));
    });
    if (llvm::is_contained(op.getResults(), replaced) ||
        (isUnused && wouldOpBeTriviallyDead(&op) &&
         !llvm::is_contained(op.getResults(), replacement))) {
      dead.push_back(&op);
      isDead.insert(&op);
    }
  }
  return dead;
}

/// Whether an op from `first` to `last` that is not `dead` reads an argument
/// that a result may have overwritten once `last` has run.
bool readsOverwritten(Operation *first, Operation *last,
                      ArrayRef<Operation *> dead) {
  auto isBetween = [&](OpOperand *use) {
    Operation *reader = use->getOwner();
    return !llvm::is_contained(dead, reader) &&
           !reader->isBeforeInBlock(first) && !last->isBeforeInBlock(reader);
  };
  return llvm::any_of(first->getBlock()->getArguments(), [&](Value argument) {
    return isa<TensorType>(argument.getType()) &&
           llvm::any_of(ir::usesThroughViews(argument), isBetween) &&
           isOverwritten(argument, last);
  });
}

bool fuse(ir::GemmOp gemm, int64_t side,
          function_ref<bool(ir::AttentionOp)> accepts) {
  std::unique_ptr<AttentionMatch> match = matchAttention(gemm, side);
  if (!match || !hasFixedHeads(*match))
    return false;
  Operation *before = match->last->getPrevNode();
  Value old = match->result.value;
  auto [op, result] = buildAttention(*match);
  SmallVector<Operation *> dead;
  if (op)
    dead = findDeadOps(*gemm->getBlock(), old, result);
  if (!llvm::is_contained(dead, match->first) ||
      readsOverwritten(op, op, dead) || (accepts && !accepts(op))) {
    while (match->last->getPrevNode() != before)
      match->last->getPrevNode()->erase();
    return false;
  }
  // A result that takes the place of an argument must wait for its readers.
  if (!match->needsMap && readsOverwritten(op, old.getDefiningOp(), dead))
    result = createCopy({old.getLoc(), old.getDefiningOp()}, result);
  old.replaceAllUsesWith(result);
  for (Operation *unused : dead)
    unused->erase();
  return true;
}

/// Those of `function`, or none if it cannot have attention.
SmallVector<ir::GemmOp> listGemms(func::FuncOp function) {
  auto gemms = llvm::to_vector(function.getOps<ir::GemmOp>());
  if (gemms.size() < 2 || !function.getBody().hasOneBlock() ||
      !function.walk([](math::ExpOp) { return WalkResult::interrupt(); })
           .wasInterrupted())
    return {};
  return gemms;
}

void forEachMatch(func::FuncOp function,
                  function_ref<void(AttentionMatch &, int64_t side)> visit) {
  for (ir::GemmOp gemm : listGemms(function))
    for (int64_t side : {0, 1})
      if (std::unique_ptr<AttentionMatch> match = matchAttention(gemm, side))
        visit(*match, side);
}

} // namespace

void fuseAttention(func::FuncOp function,
                   function_ref<bool(ir::AttentionOp)> accepts) {
  SmallVector<ir::GemmOp> gemms = listGemms(function);
  if (gemms.empty())
    return;
  for (ir::FusedOp rows : llvm::to_vector(function.getOps<ir::FusedOp>()))
    if (!rows.getSchedule() && ir::productsOf(rows).empty())
      ir::dissolve(rows);
  // A rewrite erases no GEMM that comes after its own.
  for (ir::GemmOp gemm : gemms)
    if (!fuse(gemm, 0, accepts))
      fuse(gemm, 1, accepts);
  fuseRows(function);
}

void protectScoreInputs(func::FuncOp function) {
  DenseSet<int64_t> read;
  forEachMatch(function, [&](AttentionMatch &match, int64_t) {
    for (Value source : findSources(match.softmax.score))
      if (const auto *input = match.code->argumentOf(source);
          input && input->value)
        if (auto own = dyn_cast<BlockArgument>(ir::stripViews(input->value)))
          read.insert(own.getArgNumber());
  });
  if (read.empty() || !function->hasAttr(ir::kSignatureAttrName))
    return;
  ir::FunctionSignature signature = ir::statedSignatureOf(function);
  for (ir::FunctionSignature::Parameter &output : signature.outputs)
    llvm::erase_if(output.inPlaceInputs, [&](int64_t input) {
      return input != output.updatedInput && read.contains(input);
    });
  function->setAttr(ir::kSignatureAttrName,
                    signature.toAttribute(function.getContext()));
}

std::vector<cost::OpShape> findFreeHeads(func::FuncOp function) {
  std::vector<cost::OpShape> heads;
  forEachMatch(function, [&](AttentionMatch &match, int64_t side) {
    if (hasFixedHeads(match))
      return;
    FreeSizeIndex free(function);
    auto extentOf = [&](Value tensor, ArrayRef<ir::Role> roles, ir::Role role) {
      return free.extentOf(tensor, llvm::find(roles, role) - roles.begin());
    };
    heads.push_back(
        {.n = extentOf(match.second, match.second.getRolesOfResult(),
                       side == 0 ? ir::Role::N : ir::Role::M),
         .k = extentOf(match.first.getA(), match.first.getRolesOfA(),
                       ir::Role::K)});
  });
  return heads;
}

} // namespace hetero::passes
