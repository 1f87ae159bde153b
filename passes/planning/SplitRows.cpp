// With `split_k = 64`, the kernel
//
//   %squares = map %x * %x;  %sum = reduce %squares;  %norm = map sqrt(%sum)
//
// becomes two, the second of which combines the slices in a fixed order:
//
//   %squares = map %x * %x;  %parts = reduce %squares slices -> tensor<64xf32>
//   %sum = reduce %parts;  %norm = map sqrt(%sum)

#include "passes/planning/SplitRows.h"

#include "dialects/hetero/Fused.h"
#include "passes/planning/RowFusion.h"
#include "passes/planning/RowSchedule.h"

using namespace mlir;

namespace hetero::passes {
namespace {

/// Makes `reduce` combine the partial results of a copy of it, and gives that.
Operation *slice(ir::ReduceOp reduce, int64_t slices) {
  auto partial = cast<ir::ReduceOp>(OpBuilder(reduce).clone(*reduce));
  partial.setSlices(true);
  for (Value result : partial.getResults()) {
    auto type = cast<RankedTensorType>(result.getType());
    result.setType(RankedTensorType::Builder(type).insertDim(slices, 0));
  }
  reduce.getInputsMutable().assign(partial.getResults());
  reduce.setAxes({0});
  return partial;
}

void split(ir::FusedOp kernel, ir::Schedule schedule) {
  RowSpace space = RowSpace::ofKernel(kernel);
  SmallVector<Operation *> first;
  Operation *start = space.getOps().front();
  ir::dissolve(kernel);
  for (Operation *op : space.getOps()) {
    if (auto reduce = dyn_cast<ir::ReduceOp>(op))
      first.push_back(slice(reduce, schedule.splitK));
    else if (space.phaseOf(op) == 0)
      first.push_back(op);
  }
  // The first kernel must stand before all of the second.
  if (first.front() != start)
    first.front()->moveBefore(start);
  for (auto [before, op] : llvm::zip(first, llvm::drop_begin(first)))
    op->moveAfter(before);
  schedule.splitK = 1;
  ir::fuseOps(first).setScheduleAttr(
      ir::ScheduleAttr::get(start->getContext(), schedule));
}

} // namespace

LogicalResult splitRows(func::FuncOp function) {
  std::optional<ir::Target> target;
  for (ir::FusedOp kernel : llvm::to_vector(function.getOps<ir::FusedOp>())) {
    ir::ScheduleAttr schedule = kernel.getScheduleAttr();
    if (!isRowKernel(kernel) || !schedule || schedule.getValue().splitK == 1)
      continue;
    target = ir::findTarget(kernel);
    if (!target || failed(verifySchedule(kernel, schedule.getValue(), *target)))
      return failure();
    split(kernel, schedule.getValue());
  }
  if (target)
    scheduleRemainingRows(function, *target);
  return success();
}

void scheduleRemainingRows(func::FuncOp function, const ir::Target &target) {
  fuseRows(function);
  for (Operation &op : function.getOps()) {
    if (op.hasAttr("schedule"))
      continue;
    if (auto map = dyn_cast<ir::MapOp>(op))
      scheduleMap(map, target);
    else if (isRowKernel(&op))
      scheduleRows(&op, target, /*maySplit=*/false);
  }
}

} // namespace hetero::passes
