#include "passes/tiling/Repeats.h"

#include "dialects/tile/TileOps.h"

#include <unordered_map>

using namespace mlir;

namespace hetero::passes {
namespace {

/// Its value differs between repeats, or CSE could merge two results.
constexpr StringLiteral kRepeatAttrName = "tile.repeat";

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
  return kernel.getType() == other.getType() &&
         llvm::equal(kernel.getOperandTypes(), other.getOperandTypes()) &&
         kernel->getAttrDictionary() == other->getAttrDictionary() &&
         OperationEquivalence::isRegionEquivalentTo(
             &kernel->getRegion(0), &other->getRegion(0),
             OperationEquivalence::IgnoreLocations);
}

void replaceByRepeat(tile::KernelOp kernel, tile::KernelOp earlier,
                     int64_t number) {
  OpBuilder builder(kernel);
  SmallVector<Value> operands = {earlier};
  llvm::append_range(operands, kernel.getOperands());
  auto repeat = UnrealizedConversionCastOp::create(builder, kernel.getLoc(),
                                                   kernel.getType(), operands);
  repeat->setAttr(kRepeatAttrName, builder.getI64IntegerAttr(number));
  kernel->replaceAllUsesWith(repeat);
  kernel.erase();
}

struct SetRepeatsAside
    : PassWrapper<SetRepeatsAside, OperationPass<func::FuncOp>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(SetRepeatsAside)
  void runOnOperation() override { setRepeatsAside(getOperation()); }
};

} // namespace

void setRepeatsAside(func::FuncOp function) {
  std::unordered_map<size_t, SmallVector<tile::KernelOp, 1>> byHash;
  int64_t number = 0;
  for (auto kernel :
       llvm::make_early_inc_range(function.getOps<tile::KernelOp>())) {
    SmallVector<tile::KernelOp, 1> &alike = byHash[hashOf(kernel)];
    auto *earlier = llvm::find_if(alike, [&](tile::KernelOp other) {
      return other->getBlock() == kernel->getBlock() && areEqual(kernel, other);
    });
    if (earlier == alike.end())
      alike.push_back(kernel);
    else
      replaceByRepeat(kernel, *earlier, ++number);
  }
}

std::unique_ptr<Pass> createSetRepeatsAside() {
  return std::make_unique<SetRepeatsAside>();
}

LogicalResult launchRepeats(func::FuncOp function) {
  for (auto repeat : llvm::make_early_inc_range(
           function.getOps<UnrealizedConversionCastOp>())) {
    if (!repeat->hasAttr(kRepeatAttrName) || repeat.getInputs().empty())
      continue;
    auto earlier = repeat.getInputs().front().getDefiningOp<tile::LaunchOp>();
    OperandRange operands = repeat.getInputs().drop_front();
    if (!earlier ||
        !llvm::equal(operands.getTypes(), earlier.getOperandTypes()) ||
        !llvm::equal(repeat.getResultTypes(), earlier->getResultTypes()))
      return repeat.emitOpError("repeats no launch of its own types");
    Operation *launch = OpBuilder(repeat).clone(*earlier);
    launch->setOperands(operands);
    launch->setLoc(repeat.getLoc());
    repeat->replaceAllUsesWith(launch);
    repeat.erase();
  }
  return success();
}

} // namespace hetero::passes
