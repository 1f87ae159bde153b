// This comes after the schedules are chosen, so that a list of schedules has
// the same length whatever the arguments' strides are.

#include "passes/tiling/CopyViews.h"

#include "dialects/hetero/StridedView.h"
#include "passes/frontend/ScalarCode.h"
#include "passes/frontend/Sizes.h"
#include "passes/planning/Heuristic.h"

using namespace mlir;

namespace hetero::passes {

static LogicalResult copyOperand(OpOperand &use) {
  Operation *reader = use.getOwner();
  FailureOr<ir::Target> target = ir::findTarget(reader);
  if (failed(target))
    return failure();
  OpBuilder builder(reader);
  Value tensor = use.get();
  auto copy = ir::MapOp::create(builder, reader->getLoc(), tensorTypeOf(tensor),
                                tensor, {identityAxes(rankOf(tensor))});
  builder.setInsertionPointToStart(&copy.getBody().front());
  ir::YieldOp::create(builder, reader->getLoc(), copy.getBody().getArgument(0));
  use.set(copy);
  scheduleMap(copy, *target);
  return success();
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
