// Each GEMM is tried as the second product of attention, with either operand as
// the weights. ElementCode.h writes out how one weight is computed. There is a
// match if
//
//  1. that is a softmax along the GEMM's K (MatchSoftmax.h);
//  2. its scores come from another product by elementwise code; and
//  3. both products have floats and the same accumulator.
//
// A program may also multiply by the softmax's powers, and divide the result by
// their sum. The product is linear, so one power can stand in for the whole sum
// of products: the code that follows the GEMM then computes a softmax of it.
//
// The match has Q, K and V from behind the reshapes and maps that only copy
// them, and its result lies beyond such ops.

#include "passes/planning/AttentionMatch.h"

#include "dialects/hetero/StridedView.h"
#include "dialects/hetero/Views.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/TypeUtilities.h"
#include "passes/planning/FuseAttention.h"
#include "passes/planning/ScalarSources.h"

using namespace mlir;

namespace hetero::passes {
namespace {

using ir::Role;

/// With no more queries than this, the heads that share keys share a tile too.
constexpr int64_t kFewQueries = 32;

SmallVector<Role> rolesOf(ir::GemmOp gemm, int64_t side) {
  return side == 0 ? gemm.getRolesOfA() : gemm.getRolesOfB();
}

/// M for A (`side` 0), and N for B.
Role outerRole(int64_t side) { return side == 0 ? Role::M : Role::N; }

int64_t findAxis(ArrayRef<Role> roles, Role role) {
  const Role *found = llvm::find(roles, role);
  return found == roles.end() ? -1 : found - roles.begin();
}

bool hasFloats(ir::GemmOp gemm) {
  return isa<FloatType>(gemm.getA().getType().getElementType()) &&
         isa<FloatType>(gemm.getB().getType().getElementType());
}

bool isCandidate(ir::GemmOp gemm) {
  return hasFloats(gemm) && !gemm.getSchedule() && !gemm.getAlpha() &&
         !gemm.getC() && !gemm.getEnds() && !gemm.getPlanes() &&
         !gemm.getSlices() && gemm->getDiscardableAttrs().empty();
}

bool mayBeHeadSize(ir::SizeFormula size) {
  int64_t constant = size.asConstant().value_or(1);
  return size && constant > 0 && constant <= kMaxHeadSize;
}

/// Whether the code that has `value`, if there is any, yields it as it is or
/// rounded to a narrower type.
bool isOnlyRounded(Value value) {
  if (!value)
    return true;
  Value yielded = yieldedWith(value);
  auto cast = yielded.getDefiningOp<arith::TruncFOp>();
  return yielded == value ||
         (cast && !cast.getRoundingmode() && cast.getIn() == value);
}

/// The only user of `result`, if that is a map with one element for each of
/// those of `result`.
std::optional<PlacedValue> findMapOf(const PlacedValue &result) {
  auto map = result.value.hasOneUse()
                 ? dyn_cast<ir::MapOp>(*result.value.user_begin())
                 : nullptr;
  if (!map || map.getSchedule() || !map->getDiscardableAttrs().empty() ||
      addsUp(map))
    return std::nullopt;
  AxisFactors placement(map.getType().getRank());
  unsigned input = result.value.use_begin()->getOperandNumber();
  for (auto [axis, list] :
       llvm::zip(map.getAxesOfInput(input), result.placement))
    if (axis >= 0 && llvm::count(map.getAxesOfInput(input), axis) == 1)
      placement[axis] = list;
    else if (axis != ir::kBroadcastAxis)
      return std::nullopt;
  for (auto [list, size] : llvm::zip(placement, map.getType().getShape()))
    if (list.empty() && size != 1)
      return std::nullopt;
  return PlacedValue{map, placement};
}

/// The argument for `tensor` in the code of the map that is its only user.
BlockArgument elementOf(Value tensor) {
  OpOperand &use = *tensor.use_begin();
  return use.getOwner()->getRegion(0).getArgument(use.getOperandNumber());
}

class AttentionMatcher {
public:
  AttentionMatcher(AttentionMatch &match, int64_t side)
      : match(match), factors(match.factors), side(side) {}

  bool run();

private:
  bool addFactors();
  PlacedValue operandOf(ir::GemmOp gemm, int64_t own, const AxisFactors &result,
                        int64_t inner) const;
  PlacedValue traceOperand(PlacedValue operand, ArrayRef<int64_t> needed,
                           ArrayRef<int64_t> together = {});
  std::optional<PlacedValue> findCopy(const PlacedValue &result);
  std::optional<SoftmaxMatch> findLateDivision(ElementCode &code, Value power);
  bool findSoftmax(ElementCode &code, const PlacedValue &weights);
  void traceResult();
  bool runOnce();

  AttentionMatch &match;
  IndexFactors &factors;
  int64_t side;
  AxisFactors ofSecond; ///< Its result.
};

bool AttentionMatcher::addFactors() {
  ir::GemmOp gemm = match.second;
  Value weights = gemm->getOperand(side);
  SmallVector<Role> roles = gemm.getRolesOfResult();
  ir::SizeFormula keys =
      factors.sizeOf(weights, findAxis(rolesOf(gemm, side), Role::K));
  ir::SizeFormula width =
      factors.sizeOf(gemm, findAxis(roles, outerRole(1 - side)));
  match.weights = getElementTypeOrSelf(weights);
  if (!keys || keys.asConstant().value_or(2) < 2 || !mayBeHeadSize(width) ||
      ir::elementBytes(match.weights) < 2)
    return false;
  match.key = factors.add(keys, /*isWhole=*/true);
  match.width = factors.add(width, /*isWhole=*/true);
  for (auto [axis, role] : llvm::enumerate(roles)) {
    ir::SizeFormula size = factors.sizeOf(gemm, static_cast<int64_t>(axis));
    if (!size || size.equals(0))
      return false;
    ofSecond.emplace_back();
    if (role == outerRole(1 - side))
      ofSecond.back() = {match.width};
    else if (!size.equals(1))
      ofSecond.back() = {factors.add(size, /*isWhole=*/false)};
  }
  return true;
}

/// The element of A (`own` 0) or B that goes into `result`, at the factor
/// `inner` along K.
PlacedValue AttentionMatcher::operandOf(ir::GemmOp gemm, int64_t own,
                                        const AxisFactors &result,
                                        int64_t inner) const {
  PlacedValue operand{gemm->getOperand(own)};
  for (Role role : rolesOf(gemm, own))
    operand.placement.push_back(
        role == Role::K
            ? FactorList{inner}
            : factors.flatten(result[findAxis(gemm.getRolesOfResult(), role)]));
  return operand;
}

/// The earliest copy that still has the `needed` factors, and has those of
/// `together` side by side in one axis. A copy that moves neighbours in memory
/// into the rows or columns stays.
PlacedValue AttentionMatcher::traceOperand(PlacedValue operand,
                                           ArrayRef<int64_t> needed,
                                           ArrayRef<int64_t> together) {
  PlacedValue best = operand;
  while (std::optional<PlacedValue> source = findCopied(operand, factors)) {
    operand = {source->value, factors.flatten(source->placement)};
    if (!llvm::all_of(needed, [&](int64_t factor) {
          return dependsOn(operand.placement, factor);
        }))
      break;
    int64_t unit = ir::viewOf(operand.value).getUnit();
    bool isCopy = ir::stripViews(operand.value) != ir::stripViews(best.value);
    bool isAlongLines =
        unit >= 0 && !operand.placement[unit].empty() &&
        llvm::is_contained(needed, operand.placement[unit].back());
    auto holdsAll = [&](const FactorList &list) {
      return !std::ranges::search(list, together).empty();
    };
    if ((!isCopy || isAlongLines) &&
        (together.size() < 2 || llvm::any_of(operand.placement, holdsAll)) &&
        (!isCopy ||
         !isOverwritten(operand.value, match.result.value.getDefiningOp())))
      best = operand;
  }
  return best;
}

/// The only user of `result`, if that is a reshape or a transposition.
std::optional<PlacedValue>
AttentionMatcher::findCopy(const PlacedValue &result) {
  if (!result.value.hasOneUse())
    return std::nullopt;
  Operation *user = *result.value.user_begin();
  if (ir::isReshapeOp(user)) {
    Value to = user->getResult(0);
    if (auto placement = factors.cross(user, to, result.placement))
      return PlacedValue{to, *placement};
  }
  std::optional<PlacedValue> map = findMapOf(result);
  return map && cast<ir::MapOp>(user).getInputs().size() == 1 &&
                 isOnlyRounded(elementOf(result.value))
             ? map
             : std::nullopt;
}

/// Looks for the division in the epilogue of the second product, or else in the
/// first map after it that is no copy. Moves the match's result there.
std::optional<SoftmaxMatch>
AttentionMatcher::findLateDivision(ElementCode &code, Value power) {
  auto sums = cast_if_present<BlockArgument>(match.mean);
  if (isOnlyRounded(sums)) {
    while (std::optional<PlacedValue> copy = findCopy(match.result))
      match.result = *copy;
    std::optional<PlacedValue> map = findMapOf(match.result);
    if (!map)
      return std::nullopt;
    sums = elementOf(std::exchange(match.result, *map).value);
  }
  // A reshape would take a width of 1 for a part of the row's position.
  AxisFactors placement = match.result.placement;
  if (factors.sizeOf({match.width}).equals(1))
    for (FactorList &list : placement)
      llvm::erase(list, match.width);
  IRMapping values = code.computeWith(sums, power, placement);
  for (Operation &op : llvm::reverse(*sums.getOwner()))
    for (Value value : op.getResults()) {
      std::optional<SoftmaxMatch> softmax =
          values.contains(value)
              ? matchSoftmax(values.lookup(value), code, factors, match.key)
              : std::nullopt;
      match.mean = stripFloatCasts(value);
      if (softmax && softmax->power == stripFloatCasts(power) &&
          !findSources(yieldedWith(value), match.mean).contains(sums))
        return softmax;
    }
  return std::nullopt;
}

/// Rule 1.
bool AttentionMatcher::findSoftmax(ElementCode &code,
                                   const PlacedValue &weights) {
  Region &epilogue = match.second.getEpilogue();
  match.mean = epilogue.empty() ? Value() : epilogue.getArgument(0);
  match.result = {match.second, factors.flatten(ofSecond)};
  Value weight = code.compute(weights);
  if (!weight || !code.getAccumulator())
    return false;
  std::optional<SoftmaxMatch> softmax =
      matchSoftmax(weight, code, factors, match.key);
  softmax = softmax ? softmax : findLateDivision(code, weight);
  match.softmax = softmax.value_or(SoftmaxMatch());
  match.last = match.result.value.getDefiningOp();
  return softmax.has_value();
}

void AttentionMatcher::traceResult() {
  PlacedValue next = match.result;
  bool isPlain = isOnlyRounded(match.mean) &&
                 isa<FloatType>(getElementTypeOrSelf(next.value));
  // Rows that are several factors must stay one axis.
  while (isPlain && match.rows.size() < 2) {
    std::optional<PlacedValue> copy = findCopy(next);
    if (!copy)
      break;
    next = *copy;
    if (match.endsInWidth(next.placement))
      match.result = next;
  }
  match.needsMap = !isPlain || !match.endsInWidth(match.result.placement);
}

bool AttentionMatcher::runOnce() {
  match.code =
      std::make_unique<ElementCode>(factors, match.key, match.second.getLoc());
  ElementCode &code = *match.code;
  PlacedValue weights = operandOf(match.second, side, ofSecond, match.key);
  if (!findSoftmax(code, weights))
    return false;
  const ElementCode::Argument *product = code.argumentOf(code.getAccumulator());
  ir::GemmOp first = product->value.getDefiningOp<ir::GemmOp>();
  ir::SizeFormula depth =
      factors.sizeOf(first.getA(), findAxis(first.getRolesOfA(), Role::K));
  if (!hasFloats(first) || !mayBeHeadSize(depth) ||
      first.getAccumulatorType() != match.second.getAccumulatorType())
    return false;
  if (std::exchange(match.first, first) != first)
    match.depth = factors.add(depth, /*isWhole=*/true);

  int64_t outerAxis = findAxis(rolesOf(match.second, side), outerRole(side));
  FactorList outer = outerAxis < 0
                         ? FactorList()
                         : factors.flatten(weights.placement[outerAxis]);
  int64_t few = outer.size() < 2
                    ? 0
                    : factors.sizeOf({outer.back()}).asConstant().value_or(0);
  // A later map need not have the heads and the queries in one axis.
  bool joinsHeads = few > 0 && few <= kFewQueries && match.last == match.second;
  match.rows = joinsHeads ? outer : FactorList();
  traceResult();

  PlacedValue q = operandOf(first, 0, product->placement, match.depth);
  PlacedValue k = operandOf(first, 1, product->placement, match.depth);
  if (dependsOn(q.placement, match.key))
    std::swap(q, k);
  match.operands = {
      traceOperand(q, {match.depth}, match.rows),
      traceOperand(k, {match.key, match.depth}),
      traceOperand(operandOf(match.second, 1 - side, ofSecond, match.key),
                   {match.key, match.width})};
  if (!match.rows.empty())
    return true;
  // One query leaves the rows to the heads that share their keys.
  for (int64_t factor : factors.join(weights.placement))
    if (!dependsOn(match.operands[1].placement, factor) &&
        !dependsOn(match.operands[2].placement, factor))
      match.rows = {factor};
  return true;
}

/// A factor that is split late leaves the code before it in other terms, so the
/// search runs until it splits none.
bool AttentionMatcher::run() {
  if (!addFactors())
    return false;
  for (;;) {
    size_t count = factors.count();
    bool isFound = runOnce();
    if (factors.count() == count)
      return isFound;
  }
}

} // namespace

std::unique_ptr<AttentionMatch> matchAttention(ir::GemmOp second,
                                               int64_t side) {
  auto match = std::make_unique<AttentionMatch>(second);
  if (!isCandidate(second) || !AttentionMatcher(*match, side).run())
    return nullptr;
  return match;
}

bool isOverwritten(Value tensor, Operation *last) {
  auto argument = dyn_cast<BlockArgument>(ir::stripViews(tensor));
  if (!argument)
    return false;
  ir::FunctionSignature signature = ir::statedSignatureOf(last->getParentOp());
  for (auto [output, result] : llvm::zip(
           signature.outputs, last->getBlock()->getTerminator()->getOperands()))
    if (Operation *writer = ir::stripViews(result).getDefiningOp();
        writer && !last->isBeforeInBlock(writer) &&
        llvm::is_contained(output.inPlaceInputs,
                           static_cast<int64_t>(argument.getArgNumber())))
      return true;
  return false;
}

} // namespace hetero::passes
