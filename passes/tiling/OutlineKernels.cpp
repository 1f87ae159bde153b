// A kernel is isolated, and sees its operands only through its arguments'
// types. So two kernels may share a body whatever their operands are, if
//   1. their operands and results have the same types,
//   2. they have the same attributes, the schedule among them, and
//   3. their bodies are the same but for locations.

#include "passes/tiling/OutlineKernels.h"

#include "dialects/tile/Outlined.h"
#include "dialects/tile/Stage.h"
#include "passes/tiling/Passes.h"

#include <unordered_map>

using namespace mlir;

namespace hetero::passes {
#define GEN_PASS_DEF_OUTLINEKERNELSPASS
#include "passes/tiling/Passes.h.inc"

namespace {

using EqualKernels = SmallVector<tile::KernelOp>;

size_t hashOf(tile::KernelOp kernel) {
  llvm::hash_code hash = llvm::hash_combine_range(kernel.getOperandTypes());
  kernel.walk([&](Operation *op) {
    hash =
        llvm::hash_combine(hash, OperationEquivalence::computeHash(
                                     op, OperationEquivalence::ignoreHashValue,
                                     OperationEquivalence::ignoreHashValue,
                                     OperationEquivalence::IgnoreLocations));
  });
  return hash;
}

bool areEqual(tile::KernelOp kernel, tile::KernelOp other) {
  return llvm::equal(kernel.getResultTypes(), other.getResultTypes()) &&
         llvm::equal(kernel.getOperandTypes(), other.getOperandTypes()) &&
         kernel->getAttrDictionary() == other->getAttrDictionary() &&
         OperationEquivalence::isRegionEquivalentTo(
             &kernel->getRegion(0), &other->getRegion(0),
             OperationEquivalence::IgnoreLocations);
}

/// In the order of each group's first kernel.
std::vector<EqualKernels> groupKernels(func::FuncOp function) {
  std::vector<EqualKernels> groups;
  std::unordered_map<size_t, SmallVector<size_t>> groupsByHash;
  for (auto kernel : function.getOps<tile::KernelOp>()) {
    SmallVector<size_t> &candidates = groupsByHash[hashOf(kernel)];
    const size_t *found = llvm::find_if(candidates, [&](size_t group) {
      return areEqual(kernel, groups[group].front());
    });
    if (found != candidates.end()) {
      groups[*found].push_back(kernel);
      continue;
    }
    candidates.push_back(groups.size());
    groups.push_back({kernel});
  }
  return groups;
}

/// Moves the first of `kernels` to a new function, and calls that for each.
void outline(EqualKernels &kernels, func::FuncOp caller, SymbolTable &symbols) {
  tile::KernelOp first = kernels.front();
  OpBuilder builder(caller.getContext());
  auto callee = func::FuncOp::create(
      first.getLoc(), (caller.getName() + "_kernel").str(),
      builder.getFunctionType(first.getOperandTypes(), first.getResultTypes()));
  callee.setPrivate();
  callee->setAttr(tile::kOutlinedAttrName, builder.getUnitAttr());
  symbols.insert(callee); // This makes the name unique.

  for (tile::KernelOp kernel : kernels) {
    builder.setInsertionPoint(kernel);
    kernel->replaceAllUsesWith(func::CallOp::create(
        builder, kernel.getLoc(), callee, kernel->getOperands()));
    if (kernel != first)
      kernel.erase();
  }

  Block *body = callee.addEntryBlock();
  first->moveBefore(body, body->end());
  first->setOperands(body->getArguments());
  builder.setInsertionPointToEnd(body);
  func::ReturnOp::create(builder, first.getLoc(), first.getResults());
  callee->setAttr(tile::kStageAttrName, caller->getAttr(tile::kStageAttrName));
}

struct OutlineKernelsPass : impl::OutlineKernelsPassBase<OutlineKernelsPass> {
  void runOnOperation() override { outlineEqualKernels(getOperation()); }
};

} // namespace

void outlineEqualKernels(ModuleOp module) {
  SymbolTable symbols(module);
  for (auto function : llvm::to_vector(module.getOps<func::FuncOp>())) {
    // Record the lowering stage, which the ops may no longer show once the
    // kernels have been outlined.
    tile::advanceStage(function, tile::stageOf(function));
    for (EqualKernels &kernels : groupKernels(function))
      if (kernels.size() > 1)
        outline(kernels, function, symbols);
  }
}

} // namespace hetero::passes
