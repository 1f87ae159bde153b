#include "passes/frontend/Scripts.h"

#include "dialects/hetero/HeteroOps.h"
#include "dialects/hetero/ScheduleFields.h"

using namespace mlir;

namespace hetero::passes {

bool isTransformScript(Operation &op) {
  return op.getName().getDialectNamespace() == "transform" ||
         (isa<ModuleOp>(op) && op.hasAttr("transform.with_named_sequence"));
}

void keepOnlyScripts(ModuleOp module) {
  for (Operation &op : llvm::make_early_inc_range(module.getOps()))
    if (!isTransformScript(op))
      op.erase();
}

void handOnSchedule(Operation *source, Block &block, Operation *before) {
  auto schedule = source->getAttrOfType<ir::ScheduleAttr>("schedule");
  if (!schedule)
    return;
  auto made = llvm::make_pointer_range(llvm::make_range(
      before ? std::next(before->getIterator()) : block.begin(), block.end()));
  SmallVector<Operation *> heirs =
      llvm::filter_to_vector(made, llvm::IsaPred<ir::GemmOp>);
  if (heirs.empty() && !made.empty() && isa<ir::MapOp>(block.back()))
    heirs = {&block.back()};
  for (Operation *heir : heirs) {
    heir->setAttr("schedule", schedule);
    if (Attribute stated = source->getAttr(ir::kStatedFieldsAttrName))
      heir->setAttr(ir::kStatedFieldsAttrName, stated);
  }
}

} // namespace hetero::passes
