// A K step that begins with a barrier and reads of shared memory leaves the
// tensor cores idle until those return. But the end of a step needs only
// registers, so the next step's wait and first reads can go there:
//
//   before:                 loop { wait; read 0; read 1; mma 0; mma 1 }
//   after:    wait; read 0; loop { read 1; mma 0; wait; read 0; mma 1 }
//
// The wait and the first reads are the step's *head*, and the instructions that
// now follow the next head are its *tail*. The loop carries what the head read.
//
// 1. The ring has at least three pipeline stages. With two, the wait would be
//    for copies that have only just begun.
// 2. The loop carries the position that the step waits for.
// 3. The tail touches no memory, and the step's commit and
//    release come before it. The wait's barrier then still separates a stage's
//    readers from the copies that refill it.
// 4. The last step waits for a stage past the end. hetero-pipeline has
//    committed that like any other, and it holds zeros that nothing uses.

#include "passes/vectorize/Passes.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Dominance.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/Transforms/CSE.h"
#include "passes/tiling/Kernels.h"
#include "llvm/ADT/SetVector.h"

using namespace mlir;

namespace hetero::passes {
#define GEN_PASS_DEF_ROTATELOOPSPASS
#include "passes/vectorize/Passes.h.inc"

namespace {

/// Whether `op` reads the stage of `wait`.
bool isRead(Operation *op, tile::WaitOp wait) {
  if (!isa<tile::LdMatrixOp, memref::LoadOp>(op))
    return false;
  auto data = op->getOperand(0).getDefiningOp<tile::DataOp>();
  return data && data.getSource().getDefiningOp() == wait;
}

/// Copies `op`, and what it needs of `body`, unless `mapping` has them already.
void cloneWithInputs(OpBuilder &builder, Operation *op, Block *body,
                     IRMapping &mapping) {
  for (Value operand : op->getOperands())
    if (Operation *source = operand.getDefiningOp();
        source && source->getBlock() == body && !mapping.contains(operand))
      cloneWithInputs(builder, source, body, mapping);
  builder.clone(*op, mapping);
}

/// Finds the ops of the head: those that give the stage's memory, and the reads
/// for the first instructions. Reads run one instruction's depth ahead, so
/// those are the first half of the reads that precede `firstMma`.
SmallVector<Operation *> findHead(tile::WaitOp wait, Operation *firstMma) {
  SmallVector<Operation *> head, reads;
  for (Operation *op = wait; op; op = op->getNextNode())
    if (isRead(op, wait) && op->isBeforeInBlock(firstMma))
      reads.push_back(op);
    else if (isa<tile::DataOp>(op) && op->getOperand(0).getDefiningOp() == wait)
      head.push_back(op);
  head.append(reads.begin(), reads.begin() + reads.size() / 2);
  return head;
}

/// Whether `head` can run one step early. It must be all that reads the stage
/// of `wait`, and need nothing else of its loop but arithmetic on the position.
bool canRunEarly(ArrayRef<Operation *> head, tile::WaitOp wait) {
  Block *body = wait->getBlock();
  auto isInHead = [&](Operation *op) { return llvm::is_contained(head, op); };
  if (!llvm::all_of(wait->getUsers(), isInHead) ||
      !llvm::hasSingleElement(body->getOps<tile::WaitOp>()))
    return false;
  SetVector<Operation *> needed(head.begin(), head.end());
  for (size_t next = 0; next < needed.size(); ++next)
    for (Value operand : needed[next]->getOperands()) {
      if (operand.getParentBlock() != body || operand == wait.getPosition())
        continue;
      Operation *source = operand.getDefiningOp();
      if (!source || source->getNumRegions() != 0 ||
          (source != wait && !isMemoryEffectFree(source)))
        return false;
      needed.insert(source);
    }
  return true;
}

/// Finds the first op of the tail. It comes after the last use of
/// memory, and after three quarters of the instructions, which frees enough
/// registers for the next head.
Operation *findTail(Block &body, ArrayRef<tile::MmaSyncOp> instructions) {
  Operation *tail = instructions[instructions.size() * 3 / 4];
  for (Operation &op : body)
    if (!isa<tile::MmaSyncOp, tile::CommitOp, tile::ReleaseOp>(op) &&
        !isMemoryEffectFree(&op) && !op.isBeforeInBlock(tail))
      tail = op.getNextNode();
  while (isa<tile::CommitOp, tile::ReleaseOp>(tail))
    tail = tail->getNextNode();
  return tail;
}

void moveRingOpsBefore(Operation *tail) {
  auto rest = llvm::make_range(tail->getIterator(), tail->getBlock()->end());
  for (Operation &op : llvm::make_early_inc_range(rest))
    if (isa<tile::CommitOp, tile::ReleaseOp>(op))
      op.moveBefore(tail);
}

/// Copies the head for the stage at `stage`, and gives the copies' results.
SmallVector<Value> cloneHead(OpBuilder &builder, ArrayRef<Operation *> head,
                             BlockArgument position, Value stage) {
  IRMapping mapping;
  mapping.map(position, stage);
  SmallVector<Value> results;
  for (Operation *op : head) {
    cloneWithInputs(builder, op, position.getOwner(), mapping);
    for (Value result : op->getResults())
      results.push_back(mapping.lookup(result));
  }
  return results;
}

/// Computes the next step's position at the builder's insertion point.
Value cloneNextPosition(OpBuilder &builder, scf::ForOp loop,
                        BlockArgument position) {
  Value next = loop.getTiedLoopYieldedValue(position)->get();
  IRMapping mapping;
  if (Operation *advance = next.getDefiningOp())
    cloneWithInputs(builder, advance, loop.getBody(), mapping);
  return mapping.lookupOrDefault(next);
}

void replaceHead(ArrayRef<Operation *> head, ValueRange carried) {
  for (Operation *op : head) {
    op->replaceAllUsesWith(carried.take_front(op->getNumResults()));
    carried = carried.drop_front(op->getNumResults());
  }
  for (Operation *op : head)
    op->erase();
}

/// Rotates the loop around `wait`, if the rules allow, and says whether it did.
bool rotate(tile::WaitOp wait) {
  auto ring = wait.getRing().getDefiningOp<tile::RingOp>();
  if (!ring || ring.getSignal() != tile::Signal::Groups ||
      ring.getType().getStages() < 3)
    return false;
  auto loop = dyn_cast<scf::ForOp>(wait->getParentOp());
  auto position = dyn_cast<BlockArgument>(wait.getPosition());
  if (!loop || !position || position.getOwner() != loop.getBody() ||
      !loop.getTiedLoopInit(position))
    return false;
  Block *body = loop.getBody();
  auto instructions = llvm::to_vector(body->getOps<tile::MmaSyncOp>());
  if (instructions.empty() || !wait->isBeforeInBlock(instructions.front()))
    return false;

  SmallVector<Operation *> head = findHead(wait, instructions.front());
  if (head.empty() || !canRunEarly(head, wait))
    return false;
  Operation *tail = findTail(*body, instructions);
  moveRingOpsBefore(tail);

  IRRewriter rewriter(loop);
  Value firstStage = loop.getTiedLoopInit(position)->get();
  SmallVector<Value> first = cloneHead(rewriter, head, position, firstStage);
  rewriter.setInsertionPoint(tail);
  Value nextStage = cloneNextPosition(rewriter, loop, position);
  SmallVector<Value> next = cloneHead(rewriter, head, position, nextStage);

  auto rotated = *loop.replaceWithAdditionalYields(
      rewriter, first, /*replaceInitOperandUsesInLoop=*/false,
      [&](OpBuilder &, Location, ArrayRef<BlockArgument>) { return next; });
  replaceHead(head, rotated.getRegionIterArgs().take_back(first.size()));
  wait.erase();
  return true;
}

LogicalResult rotateLoops(tile::KernelOp kernel, const ir::Schedule &schedule) {
  if (schedule.skipRotation)
    return success();
  // Before hetero-vectorize no loop has an `mma.sync`, and none is rotated.
  SmallVector<tile::WaitOp> waits;
  kernel.walk([&](tile::WaitOp wait) { waits.push_back(wait); });
  if (llvm::count_if(waits, rotate) == 0)
    return success();
  // Each copy of the head computed its own addresses.
  IRRewriter rewriter(kernel.getContext());
  DominanceInfo dominance;
  eliminateCommonSubExpressions(rewriter, dominance, kernel);
  return success();
}

struct RotateLoopsPass : impl::RotateLoopsPassBase<RotateLoopsPass> {
  void runOnOperation() override {
    if (failed(forEachKernel(getOperation(), rotateLoops)))
      signalPassFailure();
  }
};

} // namespace
} // namespace hetero::passes
