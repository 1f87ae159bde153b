#include "passes/raise/Normalize.h"

#include "dialects/hetero/Limits.h"
#include "passes/raise/Nest.h"
#include "passes/raise/TensorLoops.h"

#include "mlir/Conversion/AffineToStandard/AffineToStandard.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/MemRef/Transforms/Transforms.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/SCF/Transforms/Patterns.h"
#include "mlir/Dialect/SCF/Transforms/Transforms.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Dominance.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Transforms/CSE.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

using namespace mlir;

namespace hetero::raise {
namespace {

/// Two arguments of a callee may be one array, so its loops are judged in
/// place.
LogicalResult inlineCalls(func::FuncOp function) {
  SymbolTable symbols(function->getParentOp());
  int64_t opCount = 0;
  for (int64_t depth = 0;; ++depth) {
    SmallVector<func::CallOp> calls;
    function.walk([&](func::CallOp call) { calls.push_back(call); });
    if (calls.empty())
      return success();
    for (func::CallOp call : calls) {
      auto callee = symbols.lookup<func::FuncOp>(call.getCallee());
      callee.walk([&](Operation *) { ++opCount; });
      if (!callee.getBody().hasOneBlock())
        return refuse(call.getLoc()) << "it calls @" << call.getCallee()
                                     << ", whose body is not a single block";
      if (callee == function || depth > ir::kMaxCallDepth ||
          opCount > ir::kMaxOps)
        return refuse(call.getLoc())
               << "its calls are recursive, nest more than "
               << ir::kMaxCallDepth << " deep, or come to more than "
               << ir::kMaxOps << " ops";
      OpBuilder builder(call);
      IRMapping mapping;
      mapping.map(callee.getArguments(), call.getOperands());
      for (Operation &op : callee.front())
        builder.clone(op, mapping);
      Operation *returned = call->getPrevNode();
      call.replaceAllUsesWith(returned->getOperands());
      returned->erase();
      call.erase();
    }
  }
}

LogicalResult serializeForall(scf::ForallOp op, PatternRewriter &rewriter) {
  return op.getOutputs().empty() ? scf::forallToForLoop(rewriter, op)
                                 : failure();
}

/// Upstream's conversion does not take reductions.
LogicalResult serializeParallel(scf::ParallelOp op, PatternRewriter &rewriter) {
  auto reduce = cast<scf::ReduceOp>(op.getBody()->getTerminator());
  scf::LoopNest nest = scf::buildLoopNest(
      rewriter, op.getLoc(), op.getLowerBound(), op.getUpperBound(),
      op.getStep(), op.getInitVals(),
      [&](OpBuilder &builder, Location, ValueRange counters, ValueRange sums) {
        IRMapping mapping;
        mapping.map(op.getInductionVars(), counters);
        for (Operation &nested : op.getBody()->without_terminator())
          builder.clone(nested, mapping);
        scf::ValueVector next;
        for (auto [region, sum, term] :
             llvm::zip(reduce.getReductions(), sums, reduce.getOperands())) {
          mapping.map(region.getArgument(0), sum);
          mapping.map(region.getArgument(1), mapping.lookupOrDefault(term));
          for (Operation &nested : region.front().without_terminator())
            builder.clone(nested, mapping);
          next.push_back(
              mapping.lookupOrDefault(region.front().back().getOperand(0)));
        }
        return next;
      });
  rewriter.replaceOp(op, nest.results);
  return success();
}

/// In a loop, a linalg op on memrefs is just more loops.
struct ExpandNestedLinalg : OpInterfaceRewritePattern<linalg::LinalgOp> {
  using OpInterfaceRewritePattern::OpInterfaceRewritePattern;

  LogicalResult matchAndRewrite(linalg::LinalgOp op,
                                PatternRewriter &rewriter) const override {
    if (isa<FunctionOpInterface>(op->getParentOp()) ||
        !op.hasPureBufferSemantics() ||
        failed(linalg::linalgOpToLoops(rewriter, op)))
      return failure();
    rewriter.eraseOp(op);
    return success();
  }
};

LogicalResult expandNestedCopy(memref::CopyOp op, PatternRewriter &rewriter) {
  if (isa<FunctionOpInterface>(op->getParentOp()) ||
      !llvm::all_of(op->getOperandTypes(), llvm::IsaPred<MemRefType>))
    return failure();
  rewriter.replaceOpWithNewOp<linalg::CopyOp>(op, op.getSource(),
                                              op.getTarget());
  return success();
}

/// `x < y ? x : y` is a minimum.
LogicalResult findMinAndMax(arith::SelectOp op, PatternRewriter &rewriter) {
  using enum arith::CmpIPredicate;
  auto compare = op.getCondition().getDefiningOp<arith::CmpIOp>();
  Value x = op.getTrueValue(), y = op.getFalseValue();
  if (!compare || llvm::is_contained({eq, ne}, compare.getPredicate()))
    return failure();
  bool isSwapped = compare.getLhs() == y && compare.getRhs() == x;
  if (!isSwapped && !(compare.getLhs() == x && compare.getRhs() == y))
    return failure();
  bool isMin = llvm::is_contained({slt, sle, ult, ule},
                                  compare.getPredicate()) != isSwapped;
  if (llvm::is_contained({slt, sle, sgt, sge}, compare.getPredicate())) {
    if (isMin)
      rewriter.replaceOpWithNewOp<arith::MinSIOp>(op, x, y);
    else
      rewriter.replaceOpWithNewOp<arith::MaxSIOp>(op, x, y);
  } else if (isMin) {
    rewriter.replaceOpWithNewOp<arith::MinUIOp>(op, x, y);
  } else {
    rewriter.replaceOpWithNewOp<arith::MaxUIOp>(op, x, y);
  }
  return success();
}

/// A branch that only computes scalars is a select.
LogicalResult flattenBranch(scf::IfOp op, PatternRewriter &rewriter) {
  auto isPlain = [](Block *block) {
    return llvm::all_of(block->without_terminator(), [](Operation &nested) {
      return isScalarArithmetic(&nested);
    });
  };
  if (op.getNumResults() == 0 || !isPlain(op.thenBlock()) ||
      !isPlain(op.elseBlock()))
    return failure();
  for (Block *block : {op.thenBlock(), op.elseBlock()})
    while (!llvm::hasSingleElement(*block))
      rewriter.moveOpBefore(&block->front(), op);
  SmallVector<Value> chosen;
  for (auto [yes, no] :
       llvm::zip(op.thenYield().getOperands(), op.elseYield().getOperands()))
    chosen.push_back(arith::SelectOp::create(rewriter, op.getLoc(),
                                             op.getCondition(), yes, no));
  rewriter.replaceOp(op, chosen);
  return success();
}

/// Moves what no loop changes to the top of the function. Upstream's pass would
/// leave divisions and branches alone, but no op of Hetero's can trap.
void hoistInvariants(func::FuncOp function) {
  Block &top = function.front();
  function.walk([&](Operation *op) {
    if (isa<scf::ForOp, scf::IfOp>(op->getParentOp()) &&
        (isScalarArithmetic(op) ||
         isa<memref::DimOp, tensor::DimOp, memref::GetGlobalOp,
             arith::ConstantOp>(op)) &&
        llvm::all_of(op->getOperands(), [&](Value operand) {
          return operand.getParentBlock() == &top;
        }))
      op->moveBefore(top.findAncestorOpInBlock(*op));
  });
}

/// Passes the value of the one-element memref `cell` through `block`, and
/// returns what it holds at the end.
Value promote(RewriterBase &rewriter, Block &block, Value cell, Value current) {
  for (Operation &op : llvm::make_early_inc_range(block)) {
    if (llvm::none_of(cell.getUsers(),
                      [&](Operation *user) { return op.isAncestor(user); }))
      continue;
    if (auto loop = dyn_cast<scf::ForOp>(op)) {
      loop = cast<scf::ForOp>(
          *loop.replaceWithAdditionalIterOperands(rewriter, current, false));
      Value last = promote(rewriter, *loop.getBody(), cell,
                           loop.getRegionIterArgs().back());
      loop.getBody()->getTerminator()->getOpOperands().back().set(last);
      current = loop.getResults().back();
    } else if (auto old = dyn_cast<scf::IfOp>(op)) {
      SmallVector<Type> types(old.getResultTypes());
      types.push_back(current.getType());
      rewriter.setInsertionPoint(old);
      auto branch =
          scf::IfOp::create(rewriter, old.getLoc(), types, old.getCondition());
      for (auto [region, from] :
           llvm::zip(branch->getRegions(), old->getRegions())) {
        region.takeBody(from);
        scf::IfOp::ensureTerminator(region, rewriter, old.getLoc());
        Value last = promote(rewriter, region.front(), cell, current);
        region.front().back().insertOperands(types.size() - 1, last);
      }
      rewriter.replaceOp(old, branch.getResults().drop_back());
      current = branch.getResults().back();
    } else {
      if (auto store = dyn_cast<memref::StoreOp>(op))
        current = store.getValue();
      else if (isa<memref::LoadOp>(op))
        op.getResult(0).replaceAllUsesWith(current);
      op.erase();
    }
  }
  return current;
}

/// Upstream's mem2reg does not look into loops.
void promoteScalars(RewriterBase &rewriter, func::FuncOp function) {
  SmallVector<Operation *> cells;
  function.walk([&](Operation *op) {
    if (!isa<memref::AllocOp, memref::AllocaOp>(op))
      return;
    auto type = cast<MemRefType>(op->getResult(0).getType());
    auto isPlainUse = [&](Operation *user) {
      for (Operation *at = user; at->getBlock() != op->getBlock();)
        if (!isa<scf::ForOp, scf::IfOp>(at = at->getParentOp()))
          return false;
      return isa<memref::LoadOp, memref::StoreOp, memref::DeallocOp>(user);
    };
    if (type.hasStaticShape() && type.getElementType().isIntOrIndexOrFloat() &&
        llvm::all_of(type.getShape(), [](int64_t size) { return size == 1; }) &&
        llvm::all_of(op->getUsers(), isPlainUse))
      cells.push_back(op);
  });
  for (Operation *cell : cells) {
    rewriter.setInsertionPoint(cell);
    Value zero = arith::ConstantOp::create(
        rewriter, cell->getLoc(),
        rewriter.getZeroAttr(
            cast<MemRefType>(cell->getResult(0).getType()).getElementType()));
    promote(rewriter, *cell->getBlock(), cell->getResult(0), zero);
    cell->erase();
  }
}

/// Of the stores of a running sum to one place, only the last matters.
void sinkStore(RewriterBase &rewriter, memref::StoreOp store) {
  auto loop = dyn_cast<scf::ForOp>(store->getParentOp());
  if (!loop || loop.getUnsignedCmp() ||
      !llvm::all_of(store->getOperands().drop_front(),
                    [&](Value operand) {
                      return loop.isDefinedOutsideOfLoop(operand);
                    }) ||
      llvm::any_of(store.getMemRef().getUsers(),
                   [&](Operation *user) {
                     return user != store && (loop->isAncestor(user) ||
                                              isa<ViewLikeOpInterface>(user));
                   }) ||
      isa_and_present<ViewLikeOpInterface>(store.getMemRef().getDefiningOp()))
    return;
  ValueRange yielded = loop.getYieldedValues();
  auto found = llvm::find(yielded, store.getValue());
  if (found == yielded.end())
    return;
  rewriter.setInsertionPointAfter(loop);
  Value runs =
      arith::CmpIOp::create(rewriter, store.getLoc(), arith::CmpIPredicate::slt,
                            loop.getLowerBound(), loop.getUpperBound());
  store->moveBefore(
      scf::IfOp::create(rewriter, store.getLoc(), runs).thenYield());
  store.getValueMutable().set(loop.getResult(found - yielded.begin()));
}

/// `for x < m * n` with `x / n` or `x % n` in it is two loops.
LogicalResult splitFlatLoop(scf::ForOp loop, PatternRewriter &rewriter) {
  auto product = loop.getUpperBound().getDefiningOp<arith::MulIOp>();
  std::optional<int64_t> count = getConstantIntValue(loop.getUpperBound());
  Value flat = loop.getInductionVar(), width;
  if (!isZeroInteger(loop.getLowerBound()) || !isOneInteger(loop.getStep()) ||
      loop.getUnsignedCmp())
    return failure();
  auto isQuotient = llvm::IsaPred<arith::DivSIOp, arith::DivUIOp>;
  auto isDivision = [&](Operation *op) {
    return (isQuotient(op) || isa<arith::RemSIOp, arith::RemUIOp>(op)) &&
           op->getOperand(0) == flat;
  };
  for (Operation *user : llvm::make_filter_range(flat.getUsers(), isDivision)) {
    Value divisor = user->getOperand(1);
    int64_t number = getConstantIntValue(divisor).value_or(0);
    if (product ? llvm::is_contained(product->getOperands(), divisor)
                : count && number > 1 && *count % number == 0 &&
                      loop.isDefinedOutsideOfLoop(divisor))
      width = divisor;
  }
  if (!width ||
      !isa<FunctionOpInterface>(width.getParentBlock()->getParentOp()) ||
      !isa<FunctionOpInterface>(loop->getParentOp()))
    return failure();

  ImplicitLocOpBuilder at(loop.getLoc(), rewriter);
  Value zero = loop.getLowerBound(), one = loop.getStep();
  Value rows =
      product ? product->getOperand(product.getLhs() == width ? 1 : 0)
              : at.createOrFold<arith::DivSIOp>(loop.getUpperBound(), width);
  if (product)
    cf::AssertOp::create(
        at,
        arith::CmpIOp::create(at, arith::CmpIPredicate::sge,
                              arith::MaxSIOp::create(at, rows, width), zero),
        "a loop counts to the product of two negative sizes");
  scf::LoopNest nest = scf::buildLoopNest(
      rewriter, loop.getLoc(), {zero, zero}, {rows, width}, {one, one},
      loop.getInitArgs(),
      [&](OpBuilder &builder, Location loc, ValueRange counters,
          ValueRange sums) {
        IRMapping mapping;
        Value start = arith::MulIOp::create(builder, loc, counters[0], width);
        mapping.map(flat,
                    arith::AddIOp::create(builder, loc, start, counters[1]));
        mapping.map(loop.getRegionIterArgs(), sums);
        for (Operation &op : loop.getBody()->without_terminator())
          if (isDivision(&op) && op.getOperand(1) == width)
            mapping.map(op.getResult(0), counters[isQuotient(&op) ? 0 : 1]);
          else
            builder.clone(op, mapping);
        scf::ValueVector next;
        for (Value yielded : loop.getYieldedValues())
          next.push_back(mapping.lookupOrDefault(yielded));
        return next;
      });
  rewriter.replaceOp(loop, nest.results);
  return success();
}

} // namespace

LogicalResult normalize(func::FuncOp function) {
  if (failed(inlineCalls(function)))
    return failure();
  RewritePatternSet patterns(function.getContext());
  populateAffineToStdConversionPatterns(patterns);
  memref::populateFoldMemRefAliasOpPatterns(patterns);
  scf::populateUpliftWhileToForPatterns(patterns);
  patterns.add(serializeForall);
  patterns.add(serializeParallel);
  patterns.add<ExpandNestedLinalg>(function.getContext());
  patterns.add(expandNestedCopy);
  patterns.add(findMinAndMax);
  patterns.add(flattenBranch);
  patterns.add(splitFlatLoop);
  FrozenRewritePatternSet frozen(std::move(patterns));
  IRRewriter rewriter(function.getContext());
  auto simplify = [&] {
    // What the patterns leave undone is refused later, at its location.
    (void)applyPatternsGreedily(function, frozen);
    hoistInvariants(function);
    DominanceInfo dominance;
    eliminateCommonSubExpressions(rewriter, dominance, function);
  };
  simplify();
  for (scf::ForOp loop : function.getOps<scf::ForOp>())
    storeTensorsInMemory(loop);
  promoteScalars(rewriter, function);
  simplify();
  SmallVector<memref::StoreOp> stores;
  function.walk([&](memref::StoreOp store) { stores.push_back(store); });
  for (memref::StoreOp store : stores)
    sinkStore(rewriter, store);
  hoistInvariants(function);
  return success();
}

} // namespace hetero::raise
