// A step that begins with a barrier and reads of shared memory leaves the
// tensor cores idle until those return. But the end of a step needs only
// registers, so the next step's wait and first reads can go there:
//
//   loop { wait; read 0; read 1; mma 0; mma 1 }
//   wait; read 0; loop { read 1; mma 0; wait; read 0; mma 1 }
//
// The last step then waits for a slot past the end, which hetero-pipeline has
// committed like any other, and reads zeros that nobody uses.

#include "passes/vectorize/RotateLoop.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"
#include "llvm/ADT/SetVector.h"

using namespace mlir;

namespace hetero::passes {
namespace {

bool isRead(Operation *op) {
  return isa<tile::LoadMatricesOp, memref::LoadOp>(op);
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

/// The slot's memory and the reads for the first instructions. Those are the
/// first half of the reads that precede all instructions, since reads run one
/// ahead.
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

/// Where the step no longer needs shared memory, and has freed enough
/// registers.
Operation *findTail(Block &body, ArrayRef<tile::WarpMmaOp> instructions) {
  Operation *tail = instructions[instructions.size() * 3 / 4];
  for (Operation &op : body)
    if ((isRead(&op) || isa<tile::ThreadCopyOp>(op)) &&
        !op.isBeforeInBlock(tail))
      tail = op.getNextNode();
  while (isa<tile::CommitOp, tile::ReleaseOp>(tail))
    tail = tail->getNextNode();
  return tail;
}

} // namespace

void rotateStepLoop(tile::KernelOp kernel) {
  auto ring = tile::findFirst<tile::RingOp>(kernel);
  auto wait = tile::findFirst<tile::WaitOp>(kernel);
  // With two slots, the wait would be for copies that have only just begun.
  if (!ring || !wait || ring.getSignal() != tile::Signal::Groups ||
      ring.getType().getSlots() < 3)
    return;
  auto loop = dyn_cast<scf::ForOp>(wait->getParentOp());
  auto position = dyn_cast<BlockArgument>(wait.getPosition());
  if (!loop || !position || !loop.getTiedLoopInit(position))
    return;
  Block *body = loop.getBody();
  auto instructions = llvm::to_vector(body->getOps<tile::WarpMmaOp>());
  if (instructions.empty() || !wait->isBeforeInBlock(instructions.front()))
    return;

  SmallVector<Operation *> head = findHead(wait, instructions.front());
  if (head.empty() || !canRunEarly(head, wait))
    return;
  Operation *tail = findTail(*body, instructions);
  for (Operation &op : llvm::make_early_inc_range(
           llvm::make_range(tail->getIterator(), body->end())))
    if (isa<tile::CommitOp, tile::ReleaseOp>(op))
      op.moveBefore(tail);

  IRRewriter rewriter(loop);
  auto startStep = [&](Value slot) {
    IRMapping mapping;
    mapping.map(position, slot);
    SmallVector<Value> values;
    for (Operation *op : head) {
      cloneWithInputs(rewriter, op, body, mapping);
      for (Value result : op->getResults())
        values.push_back(mapping.lookup(result));
    }
    return values;
  };
  SmallVector<Value> first = startStep(loop.getTiedLoopInit(position)->get());
  rewriter.setInsertionPoint(tail);
  IRMapping advanced;
  Value nextSlot = loop.getTiedLoopYieldedValue(position)->get();
  if (Operation *advance = nextSlot.getDefiningOp())
    cloneWithInputs(rewriter, advance, body, advanced);
  SmallVector<Value> next = startStep(advanced.lookupOrDefault(nextSlot));

  auto rotated = *loop.replaceWithAdditionalYields(
      rewriter, first, /*replaceInitOperandUsesInLoop=*/false,
      [&](OpBuilder &, Location, ArrayRef<BlockArgument>) { return next; });
  ValueRange carried = rotated.getRegionIterArgs().take_back(first.size());
  for (Operation *op : head) {
    op->replaceAllUsesWith(carried.take_front(op->getNumResults()));
    carried = carried.drop_front(op->getNumResults());
  }
  for (Operation *op : head)
    op->erase();
  wait.erase();
}

} // namespace hetero::passes
