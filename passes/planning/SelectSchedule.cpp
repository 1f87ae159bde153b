#include "passes/planning/Heuristic.h"
#include "passes/planning/Passes.h"
#include "passes/planning/ScheduleRules.h"

using namespace mlir;

namespace hetero::passes {
#define GEN_PASS_DEF_SELECTSCHEDULEPASS
#include "passes/planning/Passes.h.inc"

namespace {

LogicalResult select(Operation *op, const ir::Target &target) {
  if (!op->hasAttr("schedule")) {
    if (auto gemm = dyn_cast<ir::GemmOp>(op))
      gemm.setScheduleAttr(ir::ScheduleAttr::get(
          op->getContext(), rankSchedules(Problem::of(gemm), target).front()));
    else
      scheduleMap(cast<ir::MapOp>(op), target);
  }
  return verifySchedule(op, *findSchedule(op), target);
}

struct SelectSchedulePass : impl::SelectSchedulePassBase<SelectSchedulePass> {
  using Base::Base;

  FailureOr<ir::Target> resolveTarget() {
    ModuleOp module = getOperation();
    if (target.empty())
      return ir::findTarget(module);
    std::optional<ir::Target> named = ir::Target::named(target);
    if (!named)
      return emitError(module.getLoc())
             << "unknown target '" << target << "'; the targets are "
             << ir::Target::knownNames();
    module->setAttr(ir::kTargetAttrName,
                    ir::TargetAttr::get(&getContext(), *named));
    return *named;
  }

  void runOnOperation() override {
    FailureOr<ir::Target> resolved = resolveTarget();
    if (failed(resolved)) {
      signalPassFailure();
      return;
    }
    getOperation().walk([&](Operation *op) {
      if (isa<ir::GemmOp, ir::MapOp>(op) && failed(select(op, *resolved)))
        signalPassFailure();
    });
  }
};

} // namespace
} // namespace hetero::passes
