// Takes the operands of the mma through buffers: shared memory on a GPU, and
// packed panels on a CPU.
//
//   mma %a, %b
//
// becomes
//
//   write %a to bufferA; write %b to bufferB
//   barrier; mma bufferA, bufferB; barrier
//
//  1. A buffer's layout follows from the instruction and from the operand's
//     order in global memory (Resources.h, CpuSchedule.h).
//  2. With `staging`, the store of the result gets a buffer too.
//  3. A CPU's block is one thread, needs no barriers, and may read A in place.
//  4. The pass only adds ops, so whatever else the kernel holds stays as it is.

#include "passes/planning/CpuSchedule.h"
#include "passes/planning/Resources.h"
#include "passes/tiling/Kernels.h"
#include "passes/tiling/Passes.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"

using namespace mlir;

namespace hetero::passes {
#define GEN_PASS_DEF_PROMOTEPASS
#include "passes/tiling/Passes.h.inc"

namespace {

FailureOr<Value> allocate(Operation *user, const BufferLayout &layout) {
  tile::BufferType type = layout.toType();
  if (!type)
    return user->emitOpError("needs a swizzled buffer, and none fits its tile");
  auto grid =
      tile::findFirst<tile::GridOp>(user->getParentOfType<tile::KernelOp>());
  Builder builder(user->getLoc(), grid);
  return tile::AllocOp::create(builder, type).getBuffer();
}

LogicalResult promoteOperands(tile::MmaOp mma, const ir::Schedule &schedule) {
  Builder builder(mma.getLoc(), mma);
  for (int64_t side : {0, 1}) {
    Value operand = mma->getOperand(side);
    tile::LoadOp load = tile::findLoad(operand);
    BufferLayout layout = operandBuffer(
        schedule, side, tile::tileTypeOf(operand).getElementType(),
        load ? tile::Window::of(load).contiguousAxis() : -1);
    FailureOr<Value> buffer = allocate(mma, layout);
    if (failed(buffer))
      return failure();
    tile::LocalStoreOp::create(builder, operand, *buffer);
    mma->setOperand(side, *buffer);
  }
  // All must have written before any reads, and read before any writes again.
  gpu::BarrierOp::create(builder);
  builder.setInsertionPointAfter(mma);
  gpu::BarrierOp::create(builder);
  return success();
}

/// One thread needs no barrier, and may read A where it lies.
void packOperands(tile::MmaOp mma, const ir::Schedule &schedule) {
  Builder builder(mma.getLoc(), mma);
  auto load = mma.getA().getDefiningOp<tile::LoadOp>();
  bool packsA =
      cpuPacksA(schedule, load && tile::Window::of(load).contiguousAxis() == 1,
                /*isConverted=*/!load);
  for (int64_t side = packsA ? 0 : 1; side < 2; ++side) {
    Value buffer = *allocate(
        mma, cpuOperandBuffer(schedule, side, mma.getType().getElementType()));
    tile::LocalStoreOp::create(builder, mma->getOperand(side), buffer);
    mma->setOperand(side, buffer);
  }
}

LogicalResult promote(tile::KernelOp kernel, const ir::Schedule &schedule) {
  if (!schedule.promote)
    return success();
  if (isVectorized(kernel))
    return wrongOrder(kernel, "hetero-promote", "hetero-vectorize");
  auto mma = tile::findFirst<tile::MmaOp>(kernel);
  if (!mma || !tile::isTile(mma.getB().getType()))
    return success();
  if (!tile::isTile(mma.getA().getType()))
    return mma.emitOpError("takes A from a buffer and B from a tile; "
                           "hetero-promote needs two tiles");
  if (schedule.mma().isSingleThreaded) {
    packOperands(mma, schedule);
    return success();
  }
  if (failed(promoteOperands(mma, schedule)))
    return failure();
  if (!schedule.staging)
    return success();
  auto store = tile::findFirst<tile::StoreOp>(kernel);
  FailureOr<Value> staging = allocate(
      store,
      stagingBuffer(schedule, store.getValue().getType().getElementType()));
  if (succeeded(staging))
    store.getStagingMutable().assign(*staging);
  return staging;
}

struct PromotePass : impl::PromotePassBase<PromotePass> {
  void runOnOperation() override {
    if (failed(forEachKernel(getOperation(), promote)))
      signalPassFailure();
  }
};

} // namespace
} // namespace hetero::passes
