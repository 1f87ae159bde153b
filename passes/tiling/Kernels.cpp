#include "passes/tiling/Kernels.h"

#include "dialects/hetero/CodeSize.h"
#include "dialects/hetero/Fused.h"
#include "dialects/hetero/Limits.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"

using namespace mlir;

namespace hetero::passes {

static int64_t sizeOfCode(Operation *root) {
  int64_t size = 0;
  if (root)
    root->walk([&](Operation *op) { size += ir::codeSize(op); });
  return size;
}

static LogicalResult checkKernels(func::FuncOp function) {
  for (Operation &op : function.getOps()) {
    if (ir::isKernelOp(&op))
      return emitError(op.getLoc())
             << "'" << op.getName() << "' is not tiled; run hetero-tile first";
    if (isa<tile::KernelOp>(op) && !tile::findFirst<tile::GridOp>(&op))
      return op.emitOpError("has no tile.grid");
  }
  return tile::verifyStage(function);
}

LogicalResult
forEachKernel(Operation *root,
              function_ref<LogicalResult(tile::KernelOp, const ir::Schedule &)>
                  transform) {
  SmallVector<func::FuncOp> functions;
  root->walk<WalkOrder::PreOrder>([&](func::FuncOp function) {
    functions.push_back(function);
    return WalkResult::skip();
  });
  int64_t size = 0;
  for (func::FuncOp function : functions) {
    if (failed(checkKernels(function)))
      return failure();
    // Record the lowering stage now, since it cannot be inferred from the ops
    // while only some of the kernels have changed.
    tile::advanceStage(function, tile::LoweringStage::Tiled);
    for (auto kernel : llvm::to_vector(function.getOps<tile::KernelOp>())) {
      Operation *next = kernel->getNextNode();
      if (failed(transform(kernel, kernel.getSchedule().getValue())))
        return failure();
      // Check the limit after each kernel, before the next takes more memory.
      size += sizeOfCode(next->getPrevNode());
      if (size > ir::kMaxProgramSize)
        return emitError(functions.front().getLoc())
               << "the program's kernels come to more than "
               << ir::kMaxProgramSize
               << " instructions; divide it into several programs";
    }
  }
  return success();
}

LogicalResult wrongOrder(Operation *op, StringRef first, StringRef second) {
  return emitError(op->getLoc()) << first << " must run before " << second;
}

scf::ForOp findTileLoop(tile::GridOp grid) {
  for (scf::ForOp loop : grid->getBlock()->getOps<scf::ForOp>())
    if (loop.getLowerBound() == grid.getFirst())
      return loop;
  return {};
}

/// Loop strength reduction on a CPU looks through an unsigned division, but
/// will not hoist one whose divisor might be zero. It then computes every
/// address that depends on it, division and all, in the innermost loop. It
/// leaves a signed division alone, and counts are below 2^31.
std::array<Int, 2> divide(Builder &builder, Int count, Int divisor,
                          const ir::Schedule &schedule) {
  if (!schedule.mma().isSingleThreaded || getConstantIntValue(divisor.get()))
    return {count / divisor, count % divisor};
  return {
      Int(builder, arith::DivSIOp::create(builder, count, divisor).getResult()),
      Int(builder,
          arith::RemSIOp::create(builder, count, divisor).getResult())};
}

SmallVector<Value> rowMajorOrigin(Builder &builder, Int number,
                                  ValueRange sizes, ArrayRef<int64_t> shape,
                                  const ir::Schedule &schedule) {
  SmallVector<Value> origin(sizes.size());
  for (size_t axis = sizes.size(); axis-- > 1;) {
    Int count = Int(builder, sizes[axis]).ceilDiv(shape[axis]);
    auto [outer, inner] = divide(builder, number, count, schedule);
    origin[axis] = inner * shape[axis];
    number = outer;
  }
  if (!origin.empty())
    origin[0] = number * shape[0];
  return origin;
}

std::array<Int, 2> placeInCluster(Builder &builder, tile::GridOp grid) {
  auto [rows, columns] = grid.getClusterShape();
  Int rank = blockId(builder) % (rows * columns);
  return {rank % rows, rank / rows};
}

Int threadId(Builder &builder) {
  return Int(builder,
             gpu::ThreadIdOp::create(builder, gpu::Dimension::x).getResult())
      .to(builder.getI32Type());
}

Int blockId(Builder &builder) {
  return Int(builder,
             gpu::BlockIdOp::create(builder, gpu::Dimension::x).getResult())
      .to(builder.getI32Type());
}

void fenceAsyncProxy(Builder &builder) {
  NVVM::FenceProxyOp::create(
      builder, NVVM::ProxyKind::async_shared,
      NVVM::SharedSpaceAttr::get(builder.getContext(),
                                 NVVM::SharedSpace::shared_cta));
}

Value isCopyThread(Builder &builder, Operation *op) {
  return tile::isInProducer(op) ? Value() : threadId(builder).equals(0).get();
}

} // namespace hetero::passes
