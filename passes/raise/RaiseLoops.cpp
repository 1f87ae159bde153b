// Raises the loop nests of a function, in four steps. For example,
//
//   for i0 < m step 32, k < p, i0 <= i < min(i0 + 32, m), j <= i:
//     c[i * ld + j] += a[i][k] * a[j][k]
//
//  1. Normalize.h leaves only `scf.for`, `scf.if`, loads and stores.
//  2. Nest.h reads one statement for each store, with polynomials for its
//     subscripts and bounds. This one is an update by a term of two factors.
//  3. Dependences.h proves that each statement may run for all its iterations
//     before the next one starts.
//  4. Statements.h writes it. `i0` and `i` join into one axis, and `j` gets the
//     range of `i` and a mask (Space.h). `k` is not in the store's subscript,
//     so it is summed over, by a contraction (Products.h). The result goes into
//     a window of `c`, whose rows each launch checks to be apart (Memory.h).
//
// Matching the shapes of known nests would be simpler, but there are too many:
// the loop orders alone multiply with every way to keep a sum.

#include "passes/raise/Dependences.h"
#include "passes/raise/Normalize.h"
#include "passes/raise/Passes.h"
#include "passes/raise/Statements.h"
#include "passes/raise/TensorLoops.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Dominance.h"
#include "mlir/Transforms/CSE.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;

namespace hetero::passes {

#define GEN_PASS_DEF_RAISELOOPS
#include "passes/raise/Passes.h.inc"

namespace {

bool isNestOp(Operation &op) {
  return isa_and_present<scf::SCFDialect>(op.getDialect()) ||
         isa<affine::AffineForOp, affine::AffineParallelOp, affine::AffineIfOp,
             affine::AffineLoadOp, affine::AffineStoreOp, memref::LoadOp,
             memref::StoreOp>(op);
}

/// Whether `function`, or one that it calls, has a nest.
bool reachesNest(func::FuncOp function, SymbolTable &symbols) {
  SetVector<func::FuncOp> reached;
  reached.insert(function);
  for (size_t next = 0; next < reached.size(); ++next)
    for (Operation &op : func::FuncOp(reached[next]).getOps()) {
      if (isNestOp(op))
        return true;
      if (auto call = dyn_cast<func::CallOp>(op))
        if (auto callee = symbols.lookup<func::FuncOp>(call.getCallee()))
          reached.insert(callee);
    }
  return false;
}

/// Raises `ops`, which end just before `end`, and erases them.
LogicalResult raiseRun(ArrayRef<Operation *> ops, Operation *end) {
  if (llvm::none_of(ops, [](Operation *op) { return isNestOp(*op); }))
    return success();
  raise::Algebra algebra;
  raise::Output output(algebra, end);
  raise::Nest nest(output);
  nest.read(ops);
  if (!output.hasFailed())
    raise::orderStatements(nest);
  if (!output.hasFailed())
    raise::emitStatements(nest);
  if (output.hasFailed())
    return failure();
  for (Operation *op : llvm::reverse(ops)) {
    if (isNestOp(*op) && !op->use_empty())
      return raise::refuse(op->getLoc())
             << "an array's size or place depends on this value";
    if (isNestOp(*op) || isOpTriviallyDead(op))
      op->erase();
  }
  return success();
}

/// A run of nests ends at an op that may touch their arrays in another way.
LogicalResult raiseFunction(func::FuncOp function) {
  if (!function.getBody().hasOneBlock())
    return raise::refuse(function.getLoc())
           << "@" << function.getName() << " has branches between blocks";
  if (failed(raise::normalize(function)))
    return failure();
  SmallVector<Operation *> run;
  for (Operation &op : function.front()) {
    // The importer refuses other control flow by name.
    bool isNest = isa<scf::ForOp, scf::IfOp, scf::WhileOp, memref::LoadOp,
                      memref::StoreOp>(op) &&
                  !raise::yieldsArray(&op);
    auto check = dyn_cast<cf::AssertOp>(op);
    if (isNest || raise::isScalarArithmetic(&op) ||
        isa<memref::DimOp, tensor::DimOp, tensor::ExtractOp, memref::AllocOp,
            memref::AllocaOp, memref::GetGlobalOp, memref::CastOp,
            memref::ReinterpretCastOp>(op) ||
        (check && llvm::none_of(run, [](Operation *earlier) {
           return isa<memref::LoadOp, tensor::ExtractOp>(earlier) ||
                  (isNestOp(*earlier) && earlier->getNumResults() > 0);
         })))
      run.push_back(&op);
    else if (failed(raiseRun(std::exchange(run, {}), &op)))
      return failure();
  }
  IRRewriter rewriter(function.getContext());
  (void)runRegionDCE(rewriter, function.getBody());
  DominanceInfo dominance;
  eliminateCommonSubExpressions(rewriter, dominance, function);
  return success();
}

struct RaiseLoopsPass : impl::RaiseLoopsBase<RaiseLoopsPass> {
  void runOnOperation() override {
    SymbolTable symbols(getOperation());
    for (auto function : getOperation().getOps<func::FuncOp>())
      if (function.isPublic() && reachesNest(function, symbols) &&
          failed(raiseFunction(function)))
        signalPassFailure();
  }
};

} // namespace

bool hasLoopNests(ModuleOp module) {
  return llvm::any_of(module.getOps<func::FuncOp>(), [](func::FuncOp function) {
    return llvm::any_of(function.getOps(), isNestOp);
  });
}

} // namespace hetero::passes
