// Upstream's bufferisation would do this too, but for the whole function, and
// with every dialect's models linked in.

#include "passes/raise/TensorLoops.h"

#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Tensor/Utils/Utils.h"

using namespace mlir;

namespace hetero::raise {
namespace {

/// Follows `tensor` through `block` from one value to the next, and collects
/// those in `chain`. Gives its place among what the block yields.
std::optional<unsigned> follow(Value tensor, Block &block,
                               SetVector<Value> &chain) {
  while (true) {
    chain.insert(tensor);
    // All uses but those in the last op must just read it.
    Operation *last = nullptr;
    for (Operation *user : tensor.getUsers())
      if (Operation *op = block.findAncestorOpInBlock(*user);
          op && (!last || last->isBeforeInBlock(op)))
        last = op;
    SmallVector<OpOperand *> uses;
    for (OpOperand &use : tensor.getUses()) {
      Operation *op = block.findAncestorOpInBlock(*use.getOwner());
      if (!op || isa<tensor::DimOp>(use.getOwner()))
        continue;
      if (op == last)
        uses.push_back(&use);
      else if (!isa<tensor::ExtractOp>(use.getOwner()))
        return std::nullopt;
    }
    if (auto branch = dyn_cast_if_present<scf::IfOp>(last)) {
      std::optional<unsigned> index =
          follow(tensor, *branch.thenBlock(), chain);
      if (!index || index != follow(tensor, *branch.elseBlock(), chain))
        return std::nullopt;
      tensor = branch.getResult(*index);
      continue;
    }
    if (uses.size() != 1 || uses.front()->getOwner() != last)
      return std::nullopt;
    if (isa<scf::YieldOp>(last))
      return uses.front()->getOperandNumber();
    if (auto loop = dyn_cast<scf::ForOp>(last)) {
      OpResult result = loop.getTiedLoopResult(uses.front());
      if (follow(loop.getTiedLoopRegionIterArg(result), *loop.getBody(),
                 chain) != result.getResultNumber())
        return std::nullopt;
      tensor = result;
    } else if (isa<tensor::InsertOp>(last)) {
      tensor = last->getResult(0);
    } else {
      return std::nullopt;
    }
  }
}

} // namespace

void storeTensorsInMemory(scf::ForOp loop) {
  for (OpResult result : loop.getResults()) {
    auto type = dyn_cast<RankedTensorType>(result.getType());
    SetVector<Value> chain;
    if (!type || type.getEncoding() ||
        !MemRefType::isValidElementType(type.getElementType()) ||
        follow(loop.getTiedLoopRegionIterArg(result), *loop.getBody(), chain) !=
            result.getResultNumber())
      continue;
    ImplicitLocOpBuilder builder(loop.getLoc(), loop);
    Value start = loop.getTiedLoopInit(result)->get();
    Value memory = memref::AllocOp::create(
        builder, MemRefType::get(type.getShape(), type.getElementType()),
        tensor::createDynamicDimValues(builder, loop.getLoc(), start));
    bufferization::MaterializeInDestinationOp::create(
        builder, Type(), start, memory, /*restrict=*/false, /*writable=*/true);
    builder.setInsertionPointAfter(loop);
    result.replaceAllUsesWith(bufferization::ToTensorOp::create(
        builder, type, memory, /*restrict=*/true, /*writable=*/false));

    for (Value version : chain) {
      for (Operation *user : llvm::make_early_inc_range(version.getUsers()))
        if (auto extract = dyn_cast<tensor::ExtractOp>(user)) {
          builder.setInsertionPoint(extract);
          extract.replaceAllUsesWith(
              memref::LoadOp::create(builder, extract.getLoc(), memory,
                                     extract.getIndices())
                  .getResult());
          extract.erase();
        }
      version.replaceAllUsesWith(start);
      if (auto insert = version.getDefiningOp<tensor::InsertOp>()) {
        builder.setInsertionPoint(insert);
        memref::StoreOp::create(builder, insert.getLoc(), insert.getScalar(),
                                memory, insert.getIndices());
        insert.erase();
      }
    }
  }
}

bool yieldsArray(Operation *op) {
  return llvm::any_of(op->getResults(), [](Value result) {
    return isa<ShapedType>(result.getType()) && !result.use_empty();
  });
}

} // namespace hetero::raise
