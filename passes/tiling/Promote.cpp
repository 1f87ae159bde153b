// Takes the operands of each mma through buffers: shared memory on a GPU, and
// packed panels on a CPU.
//
//   mma %a, %b0; mma %a, %b1
//
// becomes
//
//   write %a to bufferA; write %b0 to bufferB0; write %b1 to bufferB1
//   barrier; mma bufferA, bufferB0; mma bufferA, bufferB1; barrier
//
//  1. A buffer's layout follows from the instruction and from the operand's
//     order in global memory (Resources.h, CpuSchedule.h).
//  2. Neighbouring mmas share their barriers, and the buffers of the operands
//     that they have in common.
//  3. An operand that comes from outside the mma's loop is written once, where
//     it is made, unless the kernel has two consumer groups. One that is
//     computed from an accumulator stays in registers.
//     So does one that is decoded from packed weights, on a GPU. The sources of
//     its `tile.unpack`s get the buffers instead.
//  4. With `staging`, the stores of results get a buffer for each type.
//  5. A CPU's block is one thread, needs no barriers, and may read A in place.
//  6. The pass only adds ops, so whatever else the kernel holds stays as it is.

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

/// Whether `operand` is a tile that only loads, maps and constants lead to.
bool comesFromMemory(Value operand) {
  Operation *op = operand.getDefiningOp();
  if (isa_and_present<tile::MapOp, tile::UnpackOp>(op))
    return llvm::all_of(op->getOperands(), comesFromMemory);
  return isa_and_present<tile::LoadOp, arith::ConstantOp>(op);
}

/// Moves the unpacks behind `tile`, and the maps after them, down to `place`.
void sinkUnpacks(Value tile, Operation *place) {
  Operation *op = tile.getDefiningOp();
  if (tile::findUnpacks(tile).empty() || op->getBlock() != place->getBlock())
    return;
  for (Value input : op->getOperands())
    sinkUnpacks(input, place);
  op->moveBefore(place);
}

class Promoter {
public:
  Promoter(tile::KernelOp kernel, const ir::Schedule &schedule)
      : grid(tile::findFirst<tile::GridOp>(kernel)), schedule(schedule) {}

  /// `run` has mmas that follow each other directly.
  LogicalResult promoteOperands(ArrayRef<tile::MmaOp> run);
  LogicalResult stage(tile::StoreOp store);

private:
  std::optional<BufferLayout> chooseLayout(tile::MmaOp mma, int64_t side) const;
  FailureOr<Value> allocate(Operation *user, const BufferLayout &layout);
  bool promotePacked(Builder &builder, Value operand);
  void writeOnce(Value operand, Value buffer);
  void synchronize(Builder &builder) const {
    if (!schedule.mma().isSingleThreaded)
      gpu::BarrierOp::create(builder);
  }

  tile::GridOp grid;
  const ir::Schedule &schedule;
  DenseMap<Type, Value> stagingBuffers;
};

/// Nothing for an operand that stays where it is.
std::optional<BufferLayout> Promoter::chooseLayout(tile::MmaOp mma,
                                                   int64_t side) const {
  Value operand = mma->getOperand(side);
  // Two consumer groups would each need a buffer of their own.
  bool staysHeld = operand.getParentBlock() != mma->getBlock() &&
                   schedule.teams > 1 && schedule.mma().takesRegisters[side];
  staysHeld |=
      !schedule.mma().isSingleThreaded && !tile::findUnpacks(operand).empty();
  if (!comesFromMemory(operand) || staysHeld)
    return std::nullopt;
  VectorType type = tile::tileTypeOf(operand);
  // Not every product has the schedule's tile, as attention's two do not.
  ir::Schedule own = schedule;
  own.tile[side] = type.getDimSize(side);
  own.tile[2] = type.getDimSize(1 - side);
  tile::LoadOp load = tile::findLoad(operand);
  int64_t sourceAxis = load && tile::Window::of(load).spans(1 - side)
                           ? tile::Window::of(load).contiguousAxis()
                           : -1;
  if (!schedule.mma().isSingleThreaded)
    return operandBuffer(own, side, type.getElementType(), sourceAxis);
  if (side == 0 && !cpuPacksA(own, sourceAxis == 1,
                              /*isConverted=*/load != operand.getDefiningOp()))
    return std::nullopt;
  return cpuOperandBuffer(own, side, type.getElementType());
}

FailureOr<Value> Promoter::allocate(Operation *user,
                                    const BufferLayout &layout) {
  tile::BufferType type = layout.toType();
  if (!type)
    return user->emitOpError("needs a swizzled buffer, and none fits its tile");
  Builder builder(user->getLoc(), grid);
  return tile::AllocOp::create(builder, type).getBuffer();
}

/// Rule 3. The first barrier waits for the readers of the tile before.
void Promoter::writeOnce(Value operand, Value buffer) {
  Builder builder(operand.getLoc(), operand.getContext());
  Operation *source = operand.getDefiningOp(), *alloc = buffer.getDefiningOp();
  bool isEarly =
      source->getBlock() == alloc->getBlock() && source->isBeforeInBlock(alloc);
  builder.setInsertionPointAfter(isEarly ? alloc : source);
  synchronize(builder);
  tile::LocalStoreOp::create(builder, operand, buffer);
  synchronize(builder);
}

/// Gives buffers to the packed tiles behind `operand`, and says whether any got
/// one.
bool Promoter::promotePacked(Builder &builder, Value operand) {
  bool hasWrites = false;
  for (tile::UnpackOp unpack : tile::findUnpacks(operand)) {
    auto load = unpack.getSource().getDefiningOp<tile::LoadOp>();
    if (!load || load->getBlock() != builder.getBlock() ||
        schedule.mma().isSingleThreaded)
      continue;
    tile::Window window = tile::Window::of(load);
    ir::ViewAttr view = window.view.getType().getLayout();
    bool isMatrix = view.getAligned() && window.spans(0) && window.spans(1);
    std::optional<BufferLayout> layout =
        packedBuffer(schedule, load.getType(),
                     isMatrix ? window.contiguousAxis() : -1, !view.getWhole());
    Value buffer =
        layout ? allocate(unpack, *layout).value_or(Value()) : Value();
    if (!buffer)
      continue;
    tile::LocalStoreOp::create(builder, load, buffer);
    unpack.getSourceMutable().assign(buffer);
    hasWrites = true;
  }
  return hasWrites;
}

LogicalResult Promoter::promoteOperands(ArrayRef<tile::MmaOp> run) {
  Builder builder(run.front()->getLoc(), run.front());
  DenseMap<std::pair<Value, int64_t>, Value> buffers;
  bool hasWrites = false;
  for (tile::MmaOp mma : run)
    for (int64_t side : {0, 1}) {
      Value operand = mma->getOperand(side);
      std::optional<BufferLayout> layout = chooseLayout(mma, side);
      hasWrites |= promotePacked(builder, operand);
      if (!layout)
        continue;
      Value &buffer = buffers[{operand, side}];
      if (!buffer) {
        buffer = allocate(mma, *layout).value_or(Value());
        if (!buffer)
          return failure();
        if (operand.getParentBlock() != mma->getBlock()) {
          writeOnce(operand, buffer);
        } else {
          tile::LocalStoreOp::create(builder, operand, buffer);
          hasWrites = true;
        }
      }
      mma->setOperand(side, buffer);
    }
  if (!hasWrites)
    return success();
  // All must have written before any reads, and read before any writes again.
  synchronize(builder);
  if (!schedule.mma().isSingleThreaded)
    for (tile::MmaOp mma : run)
      for (Value operand : {mma.getA(), mma.getB()})
        sinkUnpacks(operand, run.front());
  builder.setInsertionPointAfter(run.back());
  synchronize(builder);
  return success();
}

LogicalResult Promoter::stage(tile::StoreOp store) {
  if (store.getStaging())
    return success();
  Type type = store.getValue().getType().getElementType();
  Value &buffer = stagingBuffers[type];
  if (!buffer)
    buffer = allocate(store, stagingBuffer(schedule, type)).value_or(Value());
  if (buffer)
    store.getStagingMutable().assign(buffer);
  return success(buffer != nullptr);
}

LogicalResult promote(tile::KernelOp kernel, const ir::Schedule &schedule) {
  if (!schedule.promote)
    return success();
  if (isVectorized(kernel))
    return wrongOrder(kernel, "hetero-promote", "hetero-vectorize");
  SmallVector<SmallVector<tile::MmaOp>> runs;
  kernel.walk([&](tile::MmaOp mma) {
    if (runs.empty() || runs.back().back() != mma->getPrevNode())
      runs.emplace_back();
    runs.back().push_back(mma);
  });
  Promoter promoter(kernel, schedule);
  for (ArrayRef<tile::MmaOp> run : runs)
    if (failed(promoter.promoteOperands(run)))
      return failure();
  if (runs.empty() || !schedule.staging)
    return success();
  WalkResult staged = kernel.walk(
      [&](tile::StoreOp store) { return WalkResult(promoter.stage(store)); });
  return failure(staged.wasInterrupted());
}

struct PromotePass : impl::PromotePassBase<PromotePass> {
  void runOnOperation() override {
    if (failed(forEachKernel(getOperation(), promote)))
      signalPassFailure();
  }
};

} // namespace
} // namespace hetero::passes
