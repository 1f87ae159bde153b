#include "passes/vectorize/Exchange.h"

#include "dialects/hetero/Views.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"

using namespace mlir;

namespace hetero::passes {

Exchange::Exchange(const ThreadGroup &group, Operation *op)
    : group(group), kernel(op->getParentOfType<tile::KernelOp>()) {
  if (auto roles = op->getParentOfType<tile::WarpSpecializeOp>()) {
    consumerGroups = roles.getConsumerGroupsAttr().getInt();
    consumerGroup = roles.getConsumers().getArgument(0);
  }
}

Value Exchange::allocate(VectorType tile) {
  int64_t rows = tile.getDimSize(0), columns = tile.getDimSize(1);
  // Padding keeps the rows in different banks, unless they are short.
  int64_t vector = ir::kVectorBytes / ir::elementBytes(tile);
  int64_t padding = columns > vector ? vector : 0;
  Builder prologue(kernel.getLoc(), &kernel.getBody()->front());
  return tile::AllocOp::create(
      prologue,
      tile::BufferType::get(tile.getContext(),
                            VectorType::get({consumerGroups * rows, columns},
                                            tile.getElementType()),
                            /*minor=*/1, /*swizzle=*/0, padding, /*panel=*/0));
}

std::array<Value, 2> Exchange::baseIn(Value buffer, std::array<Value, 2> base) {
  int64_t rows = tile::tileTypeOf(buffer).getDimSize(0) / consumerGroups;
  if (consumerGroups > 1)
    base[0] = Int(group.builder, consumerGroup) * rows + base[0];
  return base;
}

void Exchange::synchronize() {
  // Barrier 0 is the whole block's, and ping-pong takes the next two.
  constexpr int64_t kFirstFreeBarrier = 3;
  Builder &builder = group.builder;
  if (!consumerGroup) {
    gpu::BarrierOp::create(builder);
    return;
  }
  Int number = Int(builder, consumerGroup) + kFirstFreeBarrier;
  NVVM::BarrierOp::create(builder, TypeRange(), number,
                          Int(builder, group.schedule.workerThreads()),
                          NVVM::BarrierReductionAttr(), Value());
}

} // namespace hetero::passes
