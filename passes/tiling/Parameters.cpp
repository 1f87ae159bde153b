// A tensor reaches a kernel as a pointer, an offset in OpenCL, a stride for
// each axis but the contiguous one, and its dynamic sizes. So 32 inputs of rank
// 4 come to 288 parameters, where OpenCL promises room for only 128.

#include "passes/tiling/Parameters.h"

#include "dialects/hetero/CodeSize.h"
#include "dialects/hetero/Fused.h"
#include "dialects/hetero/MatrixInstruction.h"
#include "dialects/hetero/Views.h"
#include "dialects/tile/TileTypes.h"
#include "passes/frontend/SplitCode.h"
#include "passes/planning/Heuristic.h"
#include "passes/planning/RowSpace.h"
#include "passes/planning/ScheduleRules.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/ADT/SetVector.h"

using namespace mlir;

namespace hetero::passes {
namespace {

/// From "Universal Limits" in the SPIR-V specification.
constexpr int64_t kMaxSpirvParameters = 255;
/// A pointer or a stride. No other parameter is wider, but for a tensor map.
constexpr int64_t kWordBytes = 8;
constexpr int64_t kTensorMapBytes = 128;

bool isSpirv(const ir::Target &target) {
  return target.kind == ir::Target::Kind::SpirvGpu ||
         target.kind == ir::Target::Kind::SpirvCpu;
}

int64_t countTensorParameters(Value tensor, const ir::Target &target) {
  RankedTensorType type = tensorTypeOf(tensor);
  int64_t strides =
      type.getRank() - (ir::viewOf(tensor).getUnit() >= 0 ? 1 : 0);
  return (target.opencl ? 2 : 1) + strides +
         static_cast<int64_t>(type.getNumDynamicDims());
}

/// A kernel computes a scalar by itself, from the function's arguments and
/// their sizes.
int64_t countScalarParameters(Value scalar) {
  int64_t count = 0;
  SetVector<Value> needed;
  needed.insert(scalar);
  for (size_t next = 0; next < needed.size(); ++next) {
    Operation *op = needed[next].getDefiningOp();
    if (!op || isa<tensor::DimOp>(op))
      ++count;
    else
      needed.insert_range(op->getOperands());
  }
  return count;
}

/// Whether functions such as `sin`, which the limits count as one instruction,
/// expand into more code than those limits are meant to allow.
bool expandsPastLimits(Operation *op, const ir::Schedule &schedule) {
  // Splitting needs a workspace, so without one it is the last resort.
  constexpr int64_t kSlackWithoutWorkspace = 8;
  int64_t size = 0, counted = 0;
  for (Operation *member : ir::membersOf(op)) {
    size += ir::expandedSize(member->getRegion(0));
    counted += ir::codeSize(member->getRegion(0));
  }
  int64_t copies = schedule.mma().isSingleThreaded
                       ? 1
                       : schedule.tile[0] * schedule.tile[1] /
                             std::max<int64_t>(schedule.workerThreads(), 1);
  if (size == counted)
    return false;
  if (op->getParentOp()->hasAttr(ir::kNoWorkspaceAttrName))
    return copies * size > kSlackWithoutWorkspace * ir::kMaxUnrolledSize;
  return size > ir::kMaxCodeSize || copies * size > ir::kMaxUnrolledSize;
}

/// Gives the ops of a fused kernel a kernel each.
SmallVector<Operation *> separate(ir::FusedOp fused, const ir::Target &target) {
  ir::Schedule own = fused.getScheduleAttr().getValue();
  SmallVector<Operation *> ops = ir::dissolve(fused);
  for (Operation *op : ops) {
    if (auto map = dyn_cast<ir::MapOp>(op)) {
      scheduleMap(map, target);
      continue;
    }
    // It is too late to pack or to split.
    Problem problem = Problem::of(op);
    problem.mayUseWorkspace = false;
    op->setAttr("schedule", ir::ScheduleAttr::get(
                                op->getContext(),
                                checkSchedule(problem, own, target)
                                    ? rankSchedules(problem, target).front()
                                    : own));
  }
  return ops;
}

void splitToFit(Operation *op, const ir::Schedule &schedule,
                const ir::Target &target, SizeTracer &sizes) {
  auto countParameters = [&](Value value) {
    return isa<RankedTensorType>(value.getType())
               ? countTensorParameters(value, target)
               : countScalarParameters(value);
  };
  int64_t room = target.parameterBytes / kWordBytes;
  if (isSpirv(target))
    room = std::min(room, kMaxSpirvParameters);
  for (Value result : op->getResults())
    room -= countParameters(result);

  int64_t needed = 0;
  for (Operation *member : ir::membersOf(op))
    for (Value operand : member->getOperands())
      needed += ir::isFusedValue(operand) ? 0 : countParameters(operand);
  if (op->getRegion(0).empty() ||
      (needed <= room && !expandsPastLimits(op, schedule)))
    return;
  if (auto fused = dyn_cast<ir::FusedOp>(op)) {
    for (Operation *member : separate(fused, target))
      splitToFit(member, *findSchedule(member), target, sizes);
    return;
  }
  for (ir::MapOp piece : splitCode(op, {countParameters, room}, sizes))
    if (!piece.getSchedule())
      scheduleMap(piece, target);
}

} // namespace

LogicalResult fitParameters(func::FuncOp function) {
  SmallVector<Operation *> ops;
  for (Operation &op : function.getOps())
    if (ir::isKernelOp(&op))
      ops.push_back(&op);
  SizeTracer sizes;
  for (Operation *op : ops) {
    FailureOr<ir::Schedule> schedule = findSchedule(op);
    if (failed(schedule))
      return failure();
    FailureOr<ir::Target> target = ir::findTarget(op);
    if (failed(target))
      return failure();
    // These grew only as far as every target's limits allow.
    if (!isRowKernel(op) && !isa<ir::AttentionOp>(op))
      splitToFit(op, *schedule, *target, sizes);
  }
  return success();
}

LogicalResult checkParameters(Location loc, TypeRange parameters,
                              const ir::Target &target) {
  if (isSpirv(target) && std::ssize(parameters) > kMaxSpirvParameters)
    return emitError(loc) << "the kernel has " << parameters.size()
                          << " parameters; SPIR-V allows "
                          << kMaxSpirvParameters;
  int64_t bytes = 0;
  for (Type type : parameters)
    bytes += isa<tile::TensorMapType>(type) ? kTensorMapBytes
             : type.isIntOrFloat()          ? ir::elementBytes(type)
                                            : kWordBytes;
  if (bytes > target.parameterBytes)
    return emitError(loc) << "the kernel has " << bytes
                          << " bytes of parameters; " << target.name()
                          << " allows " << target.parameterBytes;
  return success();
}

} // namespace hetero::passes
