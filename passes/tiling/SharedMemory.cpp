// Gives buffers their offsets in shared memory, and turns the ring's ops into
// the synchronisation that its signal stands for:
//
//   op       | barriers | groups (cp.async)     | mbarriers (TMA)
//   ---------|----------|-----------------------|-----------------------------
//   acquire  | nothing  | nothing               | wait for empty; expect bytes
//   commit   | nothing  | commit_group          | nothing
//   wait     | barrier  | wait_group; barrier   | wait for full
//   release  | nothing  | nothing               | arrive at empty
//   drain    | barrier  | wait_group 0; barrier | is not used
//
//  1. A position counts up to twice the number of pipeline stages, and so gives
//     both a stage and the phase of its mbarriers. With 3 stages, position 4
//     is stage 1 in phase 1.
//  2. Memory holds the buffers, the most strictly aligned first. With TMA, a
//     `full` and an `empty` mbarrier for each stage follow them.
//  3. Any other op on a buffer or the ring is refused.

#include "passes/tiling/SharedMemory.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "passes/planning/Resources.h"
#include "passes/tiling/Kernels.h"

using namespace mlir;

namespace hetero::passes {
namespace {

using tile::Signal;

class SharedMemoryLowering {
public:
  explicit SharedMemoryLowering(tile::KernelOp kernel)
      : kernel(kernel), builder(kernel.getLoc(), kernel.getContext()),
        ring(tile::findFirst<tile::RingOp>(kernel)),
        clusterBlocks(
            tile::findFirst<tile::GridOp>(kernel).getClusterBlocks()) {}

  FailureOr<int64_t> run(Builder &prologue);

private:
  enum class Barrier : uint8_t { Full, Empty };

  int64_t stages() { return ring.getType().getStages(); }
  bool hasMbarriers() { return ring && ring.getSignal() == Signal::Mbarriers; }
  int64_t alignmentInRing(tile::BufferType type) {
    return std::max(type.getAlignment(), hasMbarriers() ? kBoxAlignment : 1);
  }
  /// From a buffer of one stage to the same of the next.
  int64_t strideInRing(tile::BufferType type) {
    int64_t alignment = alignmentInRing(type);
    return llvm::divideCeilSigned(type.getBytes(), alignment) * alignment;
  }
  FailureOr<SmallVector<Operation *>> findOps();
  int64_t layOut();
  int64_t extraScratchBytes();
  Value memoryAt(Int offset, MemRefType type);
  Int stageOf(Value position);
  Int phaseOf(Value position);
  Value barrier(Barrier which, Int stage);

  Int advance(Value position, Int count);
  void waitUntilFree(Value position);

  void setUpBarriers();
  void outliveSignals();
  void lower(tile::DataOp op);
  void lower(tile::FullBarrierOp op);
  void lower(tile::AdvanceOp op);
  void lower(tile::AcquireOp op);
  void lower(tile::CommitOp op);
  void lower(tile::WaitOp op);
  void lower(tile::ReleaseOp op);
  void lower(tile::DrainOp op);

  tile::KernelOp kernel;
  Builder builder;
  tile::RingOp ring;
  int64_t clusterBlocks;
  Value memory;
  DenseMap<Value, int64_t> allocOffsets;
  SmallVector<int64_t> ringOffsets;
  int64_t barrierOffset = 0;
};

/// The most strictly aligned buffers come first, which leaves no gaps.
int64_t SharedMemoryLowering::layOut() {
  struct Block {
    int64_t alignment, bytes;
    int64_t *offset;
  };
  SmallVector<Value> allocs;
  kernel.walk([&](tile::AllocOp alloc) {
    allocs.push_back(alloc);
    allocOffsets[alloc] = 0;
  });
  SmallVector<Block> blocks;
  for (Value alloc : allocs) {
    auto type = cast<tile::BufferType>(alloc.getType());
    blocks.push_back(
        {type.getAlignment(), type.getBytes(), &allocOffsets[alloc]});
  }
  if (ring) {
    ringOffsets.resize(ring.getType().getBuffers().size());
    for (auto [type, offset] :
         llvm::zip(ring.getType().getBuffers(), ringOffsets))
      blocks.push_back(
          {alignmentInRing(type), stages() * strideInRing(type), &offset});
  }
  int64_t bytes = 0;
  while (!blocks.empty()) {
    Block *next = llvm::max_element(blocks, [](const Block &x, const Block &y) {
      return x.alignment < y.alignment;
    });
    *next->offset = bytes;
    bytes += next->bytes;
    blocks.erase(next);
  }
  barrierOffset = bytes;
  return bytes + (hasMbarriers() ? 2 * stages() * kMbarrierBytes : 0);
}

/// An instruction's scratch memory is the end of shared memory, where the ring
/// lies. The two overlap if no fragment's elements are touched from the ring's
/// first fill to its drain, and if barriers stand on both sides of that time,
/// as they do round a ring of one stage.
int64_t SharedMemoryLowering::extraScratchBytes() {
  int64_t scratch = scratchBytes(kernel.getSchedule().getValue());
  auto wait = tile::findFirst<tile::WaitOp>(kernel);
  if (scratch == 0 || !ring || !wait || stages() != 1 ||
      tile::findFirst<tile::FromFragmentOp>(wait->getParentOp()))
    return scratch;
  WalkResult startsFromConstants = kernel.walk([](tile::ToFragmentOp op) {
    return WalkResult(
        success(llvm::all_equal(op.getElements()) &&
                matchPattern(op.getElements().front(), m_Constant())));
  });
  if (startsFromConstants.wasInterrupted())
    return scratch;
  for (tile::BufferType buffer : ring.getType().getBuffers())
    scratch -= buffer.getBytes();
  return std::max<int64_t>(scratch, 0);
}

Value SharedMemoryLowering::memoryAt(Int offset, MemRefType type) {
  return memref::ViewOp::create(builder, type, memory, offset.toIndex(),
                                ValueRange());
}

Int SharedMemoryLowering::stageOf(Value position) {
  Int place(builder, position);
  if (llvm::isPowerOf2_64(stages()))
    return place & (stages() - 1);
  // The minimum is unsigned. In phase 0 the difference wraps round, and so
  // `place` is the smaller.
  return place.min(place - stages());
}

Int SharedMemoryLowering::phaseOf(Value position) {
  return Int(builder, position).exceeds(stages() - 1).to(builder.getI32Type());
}

Value SharedMemoryLowering::barrier(Barrier which, Int stage) {
  int64_t first =
      barrierOffset + (which == Barrier::Empty ? stages() * kMbarrierBytes : 0);
  return memoryAt(stage * kMbarrierBytes + first,
                  tile::sharedMemRef(1, builder.getI64Type()));
}

/// A stage is full once the thread that issues the TMA loads has arrived and
/// all their bytes have landed. It is empty after an arrival from every warp
/// that reads it, anywhere in the cluster.
void SharedMemoryLowering::setUpBarriers() {
  int64_t readers = kernel.getSchedule().getValue().workerThreads() /
                    ir::kWarpThreads * clusterBlocks;
  // The instruction takes a uniform address. If each lane had a stage, ptxas
  // would make a loop over the lanes, with a fence in every round.
  emitIf(builder, threadId(builder).equals(0), [&] {
    for (Barrier which : {Barrier::Full, Barrier::Empty}) {
      Int count(builder, which == Barrier::Full ? 1 : readers);
      for (int64_t stage : llvm::seq(stages()))
        tile::MbarrierInitOp::create(builder, barrier(which, {builder, stage}),
                                     count);
    }
    NVVM::FenceMbarrierInitOp::create(builder);
  });
  if (clusterBlocks == 1) {
    gpu::BarrierOp::create(builder);
    return;
  }
  NVVM::ClusterArriveRelaxedOp::create(builder, UnitAttr());
  NVVM::ClusterWaitOp::create(builder, UnitAttr());
  outliveSignals();
}

/// No block may exit while another block of its cluster can still arrive at its
/// mbarriers. So the thread that issues the TMA loads stays until all stages
/// have been released, which is cheaper than a cluster barrier.
void SharedMemoryLowering::outliveSignals() {
  scf::ForOp tiles;
  for (Operation *op = tile::findFirst<tile::AcquireOp>(kernel);
       op && op != kernel; op = op->getParentOp())
    if (auto loop = dyn_cast<scf::ForOp>(op))
      tiles = loop;
  if (!tiles || tiles.getNumResults() != 1 ||
      !tiles.getResult(0).getType().isInteger(32)) {
    builder.setInsertionPointToEnd(kernel.getBody());
    NVVM::ClusterArriveOp::create(builder, UnitAttr());
    NVVM::ClusterWaitOp::create(builder, UnitAttr());
    return;
  }
  builder.setInsertionPointAfter(tiles);
  emitIf(builder, isCopyThread(builder, tiles), [&] {
    for (int64_t count = 0; count < stages(); ++count)
      waitUntilFree(advance(tiles.getResult(0), Int(builder, count)));
  });
}

Int SharedMemoryLowering::advance(Value position, Int count) {
  Int next = count % (2 * stages()) + position;
  return next.min(next - 2 * stages());
}

/// The first time round the ring this waits for the phase before the first,
/// which counts as complete.
void SharedMemoryLowering::waitUntilFree(Value position) {
  Value empty = barrier(Barrier::Empty, stageOf(position));
  tile::MbarrierWaitOp::create(builder, empty, phaseOf(position) ^ 1);
}

void SharedMemoryLowering::lower(tile::DataOp op) {
  auto buffer = cast<OpResult>(op.getSource());
  Int offset(builder, allocOffsets.lookup(buffer));
  if (!isa<tile::AllocOp>(buffer.getOwner()))
    offset = stageOf(buffer.getOwner()->getOperand(1)) *
                 strideInRing(cast<tile::BufferType>(buffer.getType())) +
             ringOffsets[buffer.getResultNumber()];
  op.replaceAllUsesWith(memoryAt(offset, op.getType()));
}

void SharedMemoryLowering::lower(tile::FullBarrierOp op) {
  op.replaceAllUsesWith(barrier(Barrier::Full, stageOf(op.getPosition())));
}

void SharedMemoryLowering::lower(tile::AdvanceOp op) {
  op.replaceAllUsesWith(
      advance(op.getPosition(), {builder, op.getCount()}).get());
}

void SharedMemoryLowering::lower(tile::AcquireOp op) {
  if (!hasMbarriers())
    return;
  emitIf(builder, isCopyThread(builder, op), [&] {
    waitUntilFree(op.getPosition());
    Value full = barrier(Barrier::Full, stageOf(op.getPosition()));
    int64_t bytes = 0;
    for (tile::BufferType buffer : ring.getType().getBuffers())
      bytes += buffer.getBytes();
    tile::MbarrierExpectOp::create(builder, full, Int(builder, bytes));
  });
}

void SharedMemoryLowering::lower(tile::CommitOp) {
  if (ring.getSignal() == Signal::Groups)
    NVVM::CpAsyncCommitGroupOp::create(builder);
}

void SharedMemoryLowering::lower(tile::WaitOp op) {
  if (hasMbarriers()) {
    Value full = barrier(Barrier::Full, stageOf(op.getPosition()));
    tile::MbarrierWaitOp::create(builder, full, phaseOf(op.getPosition()));
    return;
  }
  if (ring.getSignal() == Signal::Groups)
    NVVM::CpAsyncWaitGroupOp::create(builder,
                                     std::max<int64_t>(stages() - 2, 0));
  gpu::BarrierOp::create(builder);
}

void SharedMemoryLowering::lower(tile::ReleaseOp op) {
  if (!hasMbarriers())
    return;
  // One lane arrives for its whole warp. After a wgmma that is safe, since
  // every lane has waited for it. Ordinary reads need a fence and a warp
  // barrier, or the next TMA load could overwrite what a lane still reads.
  if (!kernel.getSchedule().getValue().mma().isAsynchronous) {
    fenceAsyncProxy(builder);
    NVVM::SyncWarpOp::create(builder, Int(builder, -1));
  }
  Int lane = threadId(builder) % ir::kWarpThreads;
  Value empty = barrier(Barrier::Empty, stageOf(op.getPosition()));
  emitIf(builder, lane < clusterBlocks, [&] {
    tile::MbarrierArriveOp::create(builder, empty,
                                   clusterBlocks > 1 ? lane.get() : Value());
  });
}

void SharedMemoryLowering::lower(tile::DrainOp) {
  if (ring.getSignal() == Signal::Groups)
    NVVM::CpAsyncWaitGroupOp::create(builder, 0U);
  gpu::BarrierOp::create(builder);
}

/// The ops that make or use a buffer or the ring. They must meet rule 3.
FailureOr<SmallVector<Operation *>> SharedMemoryLowering::findOps() {
  SmallVector<Operation *> ops;
  kernel.getBody()->walk([&](Operation *op) {
    auto isShared = llvm::IsaPred<tile::BufferType, tile::RingType>;
    if (llvm::any_of(op->getOperandTypes(), isShared) ||
        llvm::any_of(op->getResultTypes(), isShared))
      ops.push_back(op);
  });
  for (Operation *op : ops) {
    if (isa<tile::LocalStoreOp, tile::CopyOp, tile::MmaOp, tile::UnpackOp>(op))
      return op->emitOpError(
          "works on a whole tile, and hetero-vectorize has not lowered it");
    if (op != ring && !isa<tile::AllocOp, tile::DataOp, tile::FullBarrierOp,
                           tile::AdvanceOp, tile::AcquireOp, tile::CommitOp,
                           tile::WaitOp, tile::ReleaseOp, tile::DrainOp>(op))
      return op->emitOpError("cannot pass on a buffer, or add a second ring");
  }
  return ops;
}

FailureOr<int64_t> SharedMemoryLowering::run(Builder &prologue) {
  FailureOr<SmallVector<Operation *>> ops = findOps();
  if (failed(ops))
    return failure();
  int64_t bytes = layOut() + extraScratchBytes();
  if (bytes == 0)
    return bytes;
  memory = gpu::DynamicSharedMemoryOp::create(
      prologue, tile::sharedMemRef(ShapedType::kDynamic, builder.getI8Type()));
  builder.restoreInsertionPoint(prologue.saveInsertionPoint());
  if (hasMbarriers())
    setUpBarriers();

  for (Operation *op : *ops) {
    builder.setInsertionPoint(op);
    llvm::TypeSwitch<Operation *>(op)
        .Case<tile::DataOp, tile::FullBarrierOp, tile::AdvanceOp,
              tile::AcquireOp, tile::CommitOp, tile::WaitOp, tile::ReleaseOp,
              tile::DrainOp>([&](auto typed) { lower(typed); });
  }
  for (Operation *op : llvm::reverse(*ops))
    op->erase();
  return bytes;
}

} // namespace

FailureOr<int64_t> lowerSharedMemory(tile::KernelOp kernel, Builder &prologue) {
  return SharedMemoryLowering(kernel).run(prologue);
}

} // namespace hetero::passes
