// A load or a map runs where its tile is consumed, once for each consumer and
// not at all without one. That is right only if
//
//  1. a tile comes from an op that the vectorisers know, and a TMA copy
//     has no condition;
//  2. the body of a map or a reduction has no side effects; and
//  3. no store to a load's memory lies between the load and its consumer. Here
//     the second store would write %new again:
//
//       %old = tile.load %c[...]
//       tile.store %new to %c[...]
//       tile.store %old to %c[...]

#include "passes/vectorize/CheckOps.h"

#include "dialects/hetero/MatrixInstruction.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/ADT/SetVector.h"

using namespace mlir;

namespace hetero::passes {
namespace {

/// Whether `tile` ends up only as the A (`side` 0) or the B of products.
bool isOnlyOperand(Value tile, unsigned side, bool mayBePacked) {
  return llvm::all_of(tile.getUses(), [&](OpOperand &use) {
    Operation *user = use.getOwner();
    if (auto write = dyn_cast<tile::LocalStoreOp>(user))
      return mayBePacked && (use.get() == write.getBuffer() ||
                             isOnlyOperand(write.getBuffer(), side, true));
    if (isa<tile::MapOp, tile::ConvertLayoutOp>(user))
      return tile::tileTypeOf(user->getResult(0)).getShape() ==
                 tile::tileTypeOf(tile).getShape() &&
             !tile::readsRegisters(isa<tile::MapOp>(user) ? user->getResult(0)
                                                          : tile) &&
             isOnlyOperand(user->getResult(0), side, mayBePacked);
    return isa<tile::MmaOp>(user) && use.getOperandNumber() == side;
  });
}

bool canUnpack(tile::UnpackOp unpack) {
  const ir::MatrixInstruction &instruction =
      unpack->getParentOfType<tile::KernelOp>().getSchedule().getValue().mma();
  Value source = unpack.getSource();
  return (source.getDefiningOp<tile::LoadOp>() ||
          isa<tile::BufferType>(source.getType())) &&
         (instruction.isSingleThreaded ||
          (instruction.usesTensorCores && !instruction.scratchBytes)) &&
         isOnlyOperand(unpack, 1 - unpack.getAxis(),
                       instruction.isSingleThreaded);
}

/// Rules 1 and 2.
LogicalResult checkOp(Operation *op) {
  if (isa<tile::MapOp, tile::ReduceOp>(op->getParentOp()) &&
      !isMemoryEffectFree(op))
    return op->emitOpError("has side effects, which a ")
           << op->getParentOp()->getName().getStringRef() << " cannot have";
  if (llvm::any_of(op->getResultTypes(), tile::isTile) &&
      !isa<arith::ConstantOp, scf::ForOp, scf::IfOp, tile::LoadOp, tile::MapOp,
           tile::MmaOp, tile::MmaWaitOp, tile::ConvertLayoutOp, tile::KeepOp,
           tile::ReduceOp, tile::UnpackOp>(op))
    return op->emitOpError("makes a tile that cannot be shared among threads; "
                           "elementwise work belongs in a tile.map");
  if (isa<tile::Im2colOp>(op) && op->getParentOfType<tile::KernelOp>()
                                     .getSchedule()
                                     .getValue()
                                     .mma()
                                     .isSingleThreaded)
    return op->emitOpError("needs a GPU; a CPU gathers windows in a tile.map");
  if (auto unpack = dyn_cast<tile::UnpackOp>(op); unpack && !canUnpack(unpack))
    return op->emitOpError(
        "must take a load or a buffer, and lead only to operands of tensor "
        "cores or of a CPU's product, whose K is its axis");
  if (auto copy = dyn_cast<tile::CopyOp>(op);
      copy && copy.getCondition() &&
      op->getParentOfType<tile::KernelOp>().getSchedule().getValue().copy !=
          ir::Copy::CpAsync)
    return op->emitOpError("has a condition, which needs copy = cp_async");
  return success();
}

/// The ops that consume the tile of `load`, directly or through maps.
SmallVector<Operation *> findConsumers(tile::LoadOp load) {
  SetVector<Operation *> users;
  users.insert_range(load->getUsers());
  for (size_t next = 0; next < users.size(); ++next)
    if (isa<tile::MapOp, tile::UnpackOp>(users[next]))
      users.insert_range(users[next]->getUsers());
  return llvm::filter_to_vector(users, [](Operation *user) {
    return !isa<tile::MapOp, tile::UnpackOp>(user);
  });
}

/// Whether `store` may run after `load` and before `consumer`.
bool mayRunBetween(Operation *store, Operation *load, Operation *consumer) {
  Block *block = load->getBlock();
  Operation *aroundStore = block->findAncestorOpInBlock(*store);
  Operation *aroundConsumer = block->findAncestorOpInBlock(*consumer);
  if (!aroundStore || aroundStore->isBeforeInBlock(load))
    return false;
  // In a loop, the store of one iteration precedes the consumer of the next.
  if (aroundStore == aroundConsumer)
    return aroundStore != store;
  return aroundStore->isBeforeInBlock(aroundConsumer);
}

/// A result may be the very same view as an input of its type.
bool mayAlias(tile::LoadOp load, tile::StoreOp store) {
  return load.getView().getType().getTensor() ==
         store.getView().getType().getTensor();
}

/// Rule 3.
LogicalResult checkLoad(tile::LoadOp load, ArrayRef<tile::StoreOp> stores) {
  for (Operation *consumer : findConsumers(load))
    for (tile::StoreOp store : stores)
      if (mayAlias(load, store) && mayRunBetween(store, load, consumer))
        return load.emitOpError("is consumed after a store that may overwrite "
                                "what it reads; move it below that store");
  return success();
}

} // namespace

LogicalResult checkOpsAreKept(tile::KernelOp kernel) {
  SmallVector<tile::StoreOp> stores;
  kernel.walk([&](tile::StoreOp store) { stores.push_back(store); });
  WalkResult result = kernel.getBody()->walk([&](Operation *op) {
    auto load = dyn_cast<tile::LoadOp>(op);
    return WalkResult(load ? checkLoad(load, stores) : checkOp(op));
  });
  return failure(result.wasInterrupted());
}

} // namespace hetero::passes
