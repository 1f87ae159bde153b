#include "dialects/tile/Stage.h"

#include "dialects/hetero/Signature.h"

using namespace mlir;

namespace hetero::tile {
namespace {

using enum LoweringStage;

/// In the order of `LoweringStage`, from `Targeted`.
constexpr std::array<StringRef, 5> kNames = {"targeted", "tiled", "pipelined",
                                             "vectorized", "mapped"};

StringRef nameOf(LoweringStage stage) {
  return kNames[llvm::to_underlying(stage) - 1];
}

std::optional<LoweringStage> statedStage(func::FuncOp function) {
  auto name = function->getAttrOfType<StringAttr>(kStageAttrName);
  const auto *found = name ? llvm::find(kNames, name.getValue()) : kNames.end();
  if (found == kNames.end())
    return std::nullopt;
  return static_cast<LoweringStage>(found - kNames.begin() + 1);
}

bool worksOnTiles(Operation *root) {
  return findFirst<StoreOp>(root) || findFirst<LoadOp>(root) ||
         findFirst<MmaOp>(root);
}

LoweringStage earliestStage(func::FuncOp function) {
  if (findFirst<KernelOp>(function)) {
    if (!worksOnTiles(function))
      return Vectorized;
    return findFirst<RingOp>(function) ? Pipelined : Tiled;
  }
  Operation *module = function->getParentOp();
  bool isTargeted = function->hasAttr(ir::kSignatureAttrName) &&
                    module->hasAttr(ir::kTargetAttrName);
  return isTargeted ? Targeted : Source;
}

} // namespace

LoweringStage stageOf(func::FuncOp function) {
  std::optional<LoweringStage> stated = statedStage(function);
  return stated ? *stated : earliestStage(function);
}

void advanceStage(func::FuncOp function, LoweringStage stage) {
  LoweringStage current = stageOf(function);
  if (current != Source)
    function->setAttr(kStageAttrName,
                      StringAttr::get(function.getContext(),
                                      nameOf(std::max(current, stage))));
}

LogicalResult verifyStage(func::FuncOp function) {
  if (Attribute stated = function->getAttr(kStageAttrName);
      stated && !statedStage(function))
    return emitError(function.getLoc())
           << kStageAttrName << " is " << stated << "; the stages are "
           << llvm::join(kNames, ", ");
  LoweringStage stage = stageOf(function);
  for (KernelOp kernel : function.getOps<KernelOp>()) {
    bool hasTiles = worksOnTiles(kernel);
    if (hasTiles != (stage < Vectorized))
      return kernel.emitOpError(hasTiles ? "works on tiles"
                                         : "works on no tiles")
             << ", but the " << kStageAttrName << " of @" << function.getName()
             << " is \"" << nameOf(stage) << "\"";
    if (hasTiles && !findFirst<StoreOp>(kernel))
      return kernel.emitOpError("works on tiles, but has no tile.store");
  }
  return success();
}

bool isVectorized(KernelOp kernel) {
  return stageOf(kernel->getParentOfType<func::FuncOp>()) >= Vectorized;
}

} // namespace hetero::tile
