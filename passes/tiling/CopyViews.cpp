// This comes after the schedules are chosen, so that a list of schedules has
// the same length whatever the arguments' strides are.

#include "passes/tiling/CopyViews.h"

#include "dialects/hetero/StridedView.h"
#include "passes/planning/Heuristic.h"
#include "passes/planning/Rewrites.h"

using namespace mlir;

namespace hetero::passes {

LogicalResult scheduleCopy(ir::MapOp copy) {
  FailureOr<ir::Target> target = ir::findTarget(copy);
  if (succeeded(target))
    scheduleMap(copy, *target);
  return target;
}

static LogicalResult copyOperand(OpOperand &use) {
  Operation *user = use.getOwner();
  ir::MapOp copy = createCopy({user->getLoc(), user}, use.get());
  use.set(copy);
  return scheduleCopy(copy);
}

LogicalResult copyWhereViewsFail(func::FuncOp function) {
  for (Block &body : function.getBody()) {
    for (Operation &op : body)
      if (ir::isViewOp(&op) && ir::needsCopy(&op) &&
          failed(copyOperand(op.getOpOperand(0))))
        return failure();
    for (OpOperand &result : body.getTerminator()->getOpOperands())
      if (ir::isViewOp(result.get().getDefiningOp()) &&
          ir::locate(result.get()).base != result.get() &&
          failed(copyOperand(result)))
        return failure();
  }
  return success();
}

} // namespace hetero::passes
