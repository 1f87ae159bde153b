#include "check/simulate/Kernels.h"

#include "dialects/tile/Stage.h"

using namespace mlir;

namespace hetero::simulate {

/// The value of one parameter of a `gpu.func`, which comes from `operand`.
static Word argumentOf(Machine &machine, tile::ArgumentAttr argument,
                       Word operand) {
  switch (argument.getKind()) {
  case tile::ArgumentKind::Pointer:
    return addressOf(machine, operand);
  case tile::ArgumentKind::Offset:
    return 0;
  case tile::ArgumentKind::Size:
    return machine.tensor(operand).sizes[argument.getAxis()];
  case tile::ArgumentKind::Stride:
    return machine.tensor(operand).strides[argument.getAxis()];
  case tile::ArgumentKind::Scalar:
    return operand;
  case tile::ArgumentKind::TensorMap:
    break;
  }
  machine.tensorMaps.push_back({operand, argument.getBox()});
  return machine.tensorMaps.size() - 1;
}

void runLaunch(Machine &machine, tile::LaunchOp op, ArrayRef<Word> operands) {
  auto kernel =
      SymbolTable::lookupNearestSymbolFrom<gpu::GPUFuncOp>(op, op.getKernel());
  if (!kernel)
    throw Fault("names no gpu.func");
  int64_t tiles = 1;
  for (auto axis : op.getGrid().getAsRange<tile::GridAxisAttr>())
    tiles *= llvm::divideCeilSigned(
        axis.getOperand() < 0
            ? axis.getSize()
            : machine.tensor(operands[axis.getOperand()]).sizes[axis.getAxis()],
        axis.getTile());
  SmallVector<Word> arguments;
  for (auto argument : op.getArguments().getAsRange<tile::ArgumentAttr>())
    arguments.push_back(
        argumentOf(machine, argument, operands[argument.getOperand()]));
  Code code = Translator::translate(kernel);
  KernelRun{.machine = machine,
            .code = code,
            .threads = op.getThreadsAttr().getInt(),
            .warpThreads = ir::kWarpThreads,
            .clusters =
                op.getResident() ? std::min(tiles, kResidentClusters) : tiles,
            .clusterBlocks = static_cast<int64_t>(op.getCluster()),
            .sharedBytes = op.getSharedBytesAttr().getInt()}
      .run(arguments);
}

/// Its `tile.grid` says how many clusters follow the first.
void runKernel(Machine &machine, tile::KernelOp op, ArrayRef<Word> operands) {
  bool hasThreads = tile::isVectorized(op);
  int64_t workerThreads =
      hasThreads ? op.getSchedule().getValue().workerThreads() : 1;
  auto roles = tile::findFirst<tile::WarpSpecializeOp>(op);
  auto grid = tile::findFirst<tile::GridOp>(op);
  Code code = Translator::translate(op);
  KernelRun{.machine = machine,
            .code = code,
            .threads =
                roles
                    ? roles.getConsumerGroupsAttr().getInt() * workerThreads + 1
                    : workerThreads,
            .workerThreads = workerThreads,
            .warpThreads = hasThreads ? ir::kWarpThreads : 1,
            .clusterBlocks = grid ? grid.getClusterBlocks() : 1,
            .sharedBytes = code.sharedBytes}
      .run(operands);
}

} // namespace hetero::simulate
