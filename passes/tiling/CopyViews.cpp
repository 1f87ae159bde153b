// This comes after the schedules are chosen, so that a list of schedules has
// the same length whatever the arguments' strides are.

#include "passes/tiling/CopyViews.h"

#include "dialects/hetero/StridedView.h"
#include "passes/frontend/ScalarCode.h"
#include "passes/frontend/Sizes.h"
#include "passes/planning/Heuristic.h"

using namespace mlir;

namespace hetero::passes {

ir::MapOp buildCopy(OpBuilder &builder, Location loc, Value tensor) {
  auto copy = ir::MapOp::create(builder, loc, tensorTypeOf(tensor), tensor,
                                {identityAxes(rankOf(tensor))});
  auto inner = OpBuilder::atBlockBegin(&copy.getBody().front());
  ir::YieldOp::create(inner, loc, copy.getBody().getArgument(0));
  return copy;
}

LogicalResult scheduleCopy(ir::MapOp copy) {
  FailureOr<ir::Target> target = ir::findTarget(copy);
  if (succeeded(target))
    scheduleMap(copy, *target);
  return target;
}

static LogicalResult copyOperand(OpOperand &use) {
  OpBuilder builder(use.getOwner());
  ir::MapOp copy = buildCopy(builder, use.getOwner()->getLoc(), use.get());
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
