// hetero-pipeline runs the ops that fill the buffers some steps early, and all
// others in their own step and order. In
//
//   for k {
//     %a = load A[k]; %b = load B[k]; %s = load S[k]
//     write %a; write %b; barrier; %p = mma; barrier
//     %acc = map (%acc, %p, %s)
//   }
//
// the first two loads fetch, the third is the head, and the map is the tail.
// The ring takes the place of the writes and of the barriers next to them. A
// loop is refused unless
//
//  1. its step is a constant;
//  2. each buffer is written once, and then used only by mmas and unpacks in
//     the loop;
//  3. the ops that fetch are loads or free of side effects, and use no value
//     that the loop carries;
//  4. the loop stores to no view that they may read; and
//  5. for cp.async and TMA, the tiles come straight from their loads. TMA also
//     needs loads without a condition, and only loops around the K loop.

#include "passes/tiling/MainLoop.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "llvm/ADT/SetVector.h"

using namespace mlir;

namespace hetero::passes {
namespace {

using ir::Copy;
using OpSet = SetVector<Operation *>;

/// Adds the ops of `body` that those in `ops` depend on.
void addSources(OpSet &ops, Block *body) {
  for (size_t next = 0; next < ops.size(); ++next)
    ops[next]->walk([&](Operation *op) {
      for (Value operand : op->getOperands())
        if (Operation *source = operand.getDefiningOp();
            source && source->getBlock() == body)
          ops.insert(source);
    });
}

/// Whether an operand of `mma` is `buffer`, or is decoded from it.
bool reads(tile::MmaOp mma, Value buffer) {
  return llvm::any_of(mma->getOperands(), [&](Value operand) {
    return operand == buffer ||
           llvm::any_of(tile::findUnpacks(operand), [&](tile::UnpackOp unpack) {
             return unpack.getSource() == buffer;
           });
  });
}

/// Rule 2.
LogicalResult checkBuffer(tile::LocalStoreOp write) {
  if (!write.getBuffer().getDefiningOp<tile::AllocOp>() ||
      write.getBuffer().hasOneUse())
    return write.emitOpError("needs a tile.alloc that a tile.mma then reads");
  for (Operation *user : write.getBuffer().getUsers())
    if (user != write &&
        (!isa<tile::MmaOp, tile::UnpackOp>(user) ||
         user->getBlock() != write->getBlock() || user->isBeforeInBlock(write)))
      return user->emitOpError(
          "uses a buffer that hetero-pipeline would replace by a ring");
  return success();
}

/// Rules 3 and 4. A result may be the very same view as an input of its type.
LogicalResult checkCanRunEarly(Operation *op, scf::ForOp loop) {
  auto load = dyn_cast<tile::LoadOp>(op);
  if (!load && !isMemoryEffectFree(op))
    return op->emitOpError("has side effects, which hetero-pipeline would "
                           "repeat with the loads of the K loop");
  for (Value carried : loop.getRegionIterArgs())
    for (Operation *user : carried.getUsers())
      if (op->isAncestor(user))
        return user->emitOpError(
            "uses a value that the K loop carries, but hetero-pipeline would "
            "move it to an earlier step");
  WalkResult result = loop.walk([&](tile::StoreOp store) -> WalkResult {
    if (!load || store.getView().getType().getTensor() !=
                     load.getView().getType().getTensor())
      return success();
    return store.emitOpError(
        "may overwrite what hetero-pipeline would load in an earlier step");
  });
  return failure(result.wasInterrupted());
}

/// Rule 5.
LogicalResult checkCopies(const MainLoop &found, Copy copy) {
  if (copy == Copy::Threads)
    return success();
  for (tile::LocalStoreOp write : found.writes) {
    auto load = write.getValue().getDefiningOp<tile::LoadOp>();
    if (!load || load->getParentOp() != found.loop)
      return write.emitOpError(
          "takes a computed tile, which needs copy = threads");
    if (copy == Copy::Tma && load.getCondition())
      return load.emitOpError("has a condition, which copy = tma cannot keep");
  }
  for (Operation *around = found.loop->getParentOp();
       copy == Copy::Tma && !isa<tile::KernelOp>(around);
       around = around->getParentOp())
    if (!isa<scf::ForOp>(around))
      return around->emitOpError(
          "holds the K loop, but cannot carry the position of TMA's ring");
  return success();
}

/// Sorts the ops that stay in their own step into the head, reading and tail.
void findRest(MainLoop &found, const OpSet &early) {
  Block *body = found.loop.getBody();
  auto usesBuffers = [&](Operation *op) {
    return llvm::is_contained(found.writes, op) ||
           llvm::is_contained(found.readers, op);
  };
  OpSet rest;
  for (Operation &op : *body)
    if (!early.contains(&op) &&
        !(isa<gpu::BarrierOp>(op) && usesBuffers(op.getPrevNode())))
      rest.insert(&op);
  addSources(rest, body);
  Operation *first = found.readers.front();
  for (tile::UnpackOp unpack : body->getOps<tile::UnpackOp>())
    if (unpack->isBeforeInBlock(first) &&
        isa<tile::BufferType>(unpack.getSource().getType()))
      first = unpack;
  for (Operation &op : body->without_terminator())
    if (rest.contains(&op))
      (op.isBeforeInBlock(first)                    ? found.head
       : found.readers.back()->isBeforeInBlock(&op) ? found.tail
                                                    : found.reading)
          .push_back(&op);
}

} // namespace

FailureOr<MainLoop> MainLoop::divide(scf::ForOp loop, Copy copy) {
  if (!getConstantIntValue(loop.getStep()))
    return loop.emitOpError("needs a constant step to be pipelined");
  MainLoop found{loop, llvm::to_vector(loop.getOps<tile::LocalStoreOp>())};
  OpSet early;
  for (tile::LocalStoreOp write : found.writes) {
    if (failed(checkBuffer(write)))
      return failure();
    if (isa<BlockArgument>(write.getValue()))
      return write.emitOpError("takes a tile that a loop carries");
    early.insert(write);
  }
  addSources(early, loop.getBody());
  for (Operation &op : *loop.getBody()) {
    if (!early.contains(&op) || isa<tile::LocalStoreOp>(op))
      continue;
    if (failed(checkCanRunEarly(&op, loop)))
      return failure();
    found.fetching.push_back(&op);
  }
  for (tile::MmaOp mma : loop.getOps<tile::MmaOp>())
    if (llvm::any_of(found.writes, [&](tile::LocalStoreOp write) {
          return reads(mma, write.getBuffer());
        }))
      found.readers.push_back(mma);
  if (found.readers.empty())
    return loop.emitOpError(
        "has no tile.mma that reads what it writes to buffers");
  if (failed(checkCopies(found, copy)))
    return failure();
  findRest(found, early);
  return found;
}

bool MainLoop::onlyAccumulates() const {
  scf::ForOp own = loop;
  auto mmas = own.getOps<tile::MmaOp>();
  return llvm::all_of(mmas, [&](tile::MmaOp mma) {
    auto carried = dyn_cast<BlockArgument>(mma.getAcc());
    OpOperand *next = carried ? own.getTiedLoopYieldedValue(carried) : nullptr;
    return next && next->get() == mma && carried.hasOneUse() &&
           mma->hasOneUse() && !mma.getPromoteAcc() &&
           llvm::is_contained(readers, mma) &&
           isa<tile::BufferType>(mma.getA().getType());
  });
}

} // namespace hetero::passes
