#include "passes/tiling/RunningSum.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;

namespace hetero::passes {
namespace {

/// The copies that fusion makes are of maps with no more ops than this.
constexpr int kMaxDepth = 8;

/// Whether `reduce` is unordered, and its whole body is one of `Ops`.
template <typename... Ops>
bool combinesBy(ir::ReduceOp reduce) {
  Block &body = reduce.getBody().front();
  Operation *op = body.getTerminator()->getOperand(0).getDefiningOp();
  return reduce.getUnordered() && reduce.getNumResults() == 1 &&
         isa_and_present<Ops...>(op) &&
         std::ranges::is_permutation(llvm::to_vector(op->getOperands()),
                                     SmallVector<Value>(body.getArguments()));
}

Value yieldOf(ir::MapOp map) {
  return map.getBody().front().getTerminator()->getOperand(0);
}

/// The input behind an argument of a map's body, and its dimensions.
std::pair<Value, Dimensions> inputOf(const RowSpace &space,
                                     BlockArgument argument) {
  auto map = cast<ir::MapOp>(argument.getOwner()->getParentOp());
  Dimensions dimensions;
  for (int64_t axis : map.getAxesOfInput(argument.getArgNumber()))
    dimensions.push_back(axis < 0 ? axis : space.loopsOf(map)[axis]);
  return {map.getInputs()[argument.getArgNumber()], dimensions};
}

/// Whether two maps compute these values alike, from the same elements.
bool areEqual(const RowSpace &space, Value x, Value y, int depth = 0) {
  Operation *ofX = x.getDefiningOp(), *ofY = y.getDefiningOp();
  if (!ofX || !ofY)
    return !ofX && !ofY &&
           inputOf(space, cast<BlockArgument>(x)) ==
               inputOf(space, cast<BlockArgument>(y));
  return depth < kMaxDepth && !isa<ir::IndexOp>(ofX) &&
         ofX->getNumResults() == 1 &&
         OperationEquivalence::isEquivalentTo(
             ofX, ofY, OperationEquivalence::ignoreValueEquivalence, nullptr,
             OperationEquivalence::IgnoreLocations) &&
         llvm::equal(
             ofX->getOperands(), ofY->getOperands(),
             [&](Value left, Value right) {
               return areEqual(space, left, right, depth + 1);
             });
}

/// Whether `scalar`, in a map's body, is the element of `tensor`: read, or
/// computed by a copy of that tensor's map.
bool isElementOf(const RowSpace &space, Value scalar, Value tensor,
                 const Dimensions &dimensions) {
  if (auto argument = dyn_cast<BlockArgument>(scalar);
      argument && inputOf(space, argument) == std::pair(tensor, dimensions))
    return true;
  auto map = tensor.getDefiningOp<ir::MapOp>();
  return map && space.contains(tensor) && areEqual(space, scalar, yieldOf(map));
}

bool isPowersOf(const RowSpace &space, Value terms, ir::ReduceOp max) {
  auto map = terms.getDefiningOp<ir::MapOp>();
  if (!map || !space.contains(terms))
    return false;
  auto power = yieldOf(map).getDefiningOp<math::ExpOp>();
  auto distance = power ? power.getOperand().getDefiningOp<arith::SubFOp>()
                        : arith::SubFOp();
  return distance &&
         isElementOf(space, distance.getLhs(), max.getInputs().front(),
                     space.loopsOf(max)) &&
         isElementOf(space, distance.getRhs(), max.getResult(0),
                     space.dimensionsOf(max.getResult(0))) &&
         llvm::all_of(map.getInputs(), [&](Value input) {
           return input == max.getResult(0) || !space.contains(input) ||
                  (space.phaseOf(input.getDefiningOp()) <= space.phaseOf(max) &&
                   isa<ir::MapOp>(input.getDefiningOp()));
         });
}

} // namespace

bool isSum(ir::ReduceOp reduce) { return combinesBy<arith::AddFOp>(reduce); }

ir::ReduceOp findSumOfPowers(const RowSpace &space, ir::ReduceOp max) {
  if (!combinesBy<arith::MaximumFOp, arith::MaxNumFOp>(max))
    return {};
  for (Operation *op : space.getOps())
    if (auto sum = dyn_cast<ir::ReduceOp>(op);
        sum && isSum(sum) && isPowersOf(space, sum.getInputs().front(), max))
      return sum;
  return {};
}

} // namespace hetero::passes
