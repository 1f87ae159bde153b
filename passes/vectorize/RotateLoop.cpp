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
// 3. The tail neither reads nor fills shared memory, and the step's commit and
//    release come before it. The wait's barrier then still separates a stage's
//    readers from the copies that refill it.
// 4. The last step waits for a stage past the end. hetero-pipeline has
//    committed that like any other, and it holds zeros that nothing uses.

#include "passes/vectorize/RotateLoop.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"
#include "llvm/ADT/SetVector.h"

using namespace mlir;

namespace hetero::passes {
namespace {

bool isRead(Operation *op) { return isa<tile::LdMatrixOp, memref::LoadOp>(op); }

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
  for (Operation *op = wait; op != firstMma; op = op->getNextNode())
    if (isRead(op))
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

/// Finds the first op of the tail. It comes after the last use of shared
/// memory, and after three quarters of the instructions, which frees enough
/// registers for the next head.
Operation *findTail(Block &body, ArrayRef<tile::MmaSyncOp> instructions) {
  Operation *tail = instructions[instructions.size() * 3 / 4];
  for (Operation &op : body)
    if ((isRead(&op) || isa<tile::CpAsyncOp>(op)) && !op.isBeforeInBlock(tail))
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

} // namespace

void rotateStepLoop(tile::KernelOp kernel) {
  auto ring = tile::findFirst<tile::RingOp>(kernel);
  auto wait = tile::findFirst<tile::WaitOp>(kernel);
  if (!ring || !wait || ring.getSignal() != tile::Signal::Groups ||
      ring.getType().getStages() < 3)
    return;
  auto loop = dyn_cast<scf::ForOp>(wait->getParentOp());
  auto position = dyn_cast<BlockArgument>(wait.getPosition());
  if (!loop || !position || !loop.getTiedLoopInit(position))
    return;
  Block *body = loop.getBody();
  auto instructions = llvm::to_vector(body->getOps<tile::MmaSyncOp>());
  if (instructions.empty() || !wait->isBeforeInBlock(instructions.front()))
    return;

  SmallVector<Operation *> head = findHead(wait, instructions.front());
  if (head.empty() || !canRunEarly(head, wait))
    return;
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
}

} // namespace hetero::passes
