#include "dialects/hetero/Fused.h"
#include "dialects/tile/Stage.h"
#include "passes/planning/AttentionSchedule.h"
#include "passes/planning/CompleteSchedule.h"
#include "passes/planning/FuseAttention.h"
#include "passes/planning/FuseProducts.h"
#include "passes/planning/Menu.h"
#include "passes/planning/Passes.h"
#include "passes/planning/RowFusion.h"
#include "passes/planning/RowSchedule.h"

using namespace mlir;

namespace hetero::passes {
#define GEN_PASS_DEF_SELECTSCHEDULEPASS
#include "passes/planning/Passes.h.inc"

namespace {

class Selector {
public:
  explicit Selector(const ir::Target &target) : target(target) {}

  LogicalResult select(Operation *op) {
    if (!op->hasAttr("schedule")) {
      if (!ir::productsOf(op).empty())
        op->setAttr("schedule", ir::ScheduleAttr::get(op->getContext(),
                                                      choose(Problem::of(op))));
      else if (auto attention = dyn_cast<ir::AttentionOp>(op))
        attention.setScheduleAttr(ir::ScheduleAttr::get(
            op->getContext(),
            rankSchedules(AttentionProblem::of(attention), target).front()));
      else if (isRowKernel(op))
        scheduleRows(op, target);
      else if (auto map = dyn_cast<ir::MapOp>(op))
        scheduleMap(map, target);
      else
        return op->emitOpError("holds ops that cannot be one kernel");
    }
    return verifySchedule(op, *findSchedule(op), target);
  }

private:
  using Choice = std::pair<Problem, ir::Schedule>;

  /// Ranking takes milliseconds, and the layers of a network repeat.
  ir::Schedule choose(const Problem &problem) {
    if (auto known = std::ranges::find(choices, problem, &Choice::first);
        known != choices.end())
      return known->second;
    return choices.emplace_back(problem, rankSchedules(problem, target).front())
        .second;
  }

  const ir::Target &target;
  std::vector<Choice> choices;
};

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
    for (auto function : getOperation().getOps<func::FuncOp>()) {
      for (Operation &op : function.getOps())
        completeSchedule(&op, *resolved);
      // A function that has a stage has been fused, or is meant not to be.
      bool mayFuse = !function->hasAttr(tile::kStageAttrName);
      if (mayFuse)
        protectScoreInputs(function);
      fuseRows(function);
      if (mayFuse) {
        fuseAttention(function);
        fuseProducts(function, *resolved);
      }
      tile::advanceStage(function, tile::LoweringStage::Targeted);
      if (!function.isExternal())
        scheduleFromMenu(function, *resolved);
    }
    Selector selector(*resolved);
    getOperation().walk([&](Operation *op) {
      if (ir::isKernelOp(op) && failed(selector.select(op)))
        signalPassFailure();
    });
  }
};

} // namespace
} // namespace hetero::passes
