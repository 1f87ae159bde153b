// An exporter spreads attention over a dozen ops:
//
//   %kk = map (%k)                  repeats each key head, and then a reshape
//   %s = gemm %q, %kk transposed    with a scale and a mask in its epilogue
//   %m = reduce %s;  %e = map exp(%s - %m);  %l = reduce %e;  %p = map %e / %l
//   %o = gemm %p, %vv
//   %y = map (%o[0, 2, 1, 3])       puts the tokens before the heads
//
// Each GEMM is tried as the second product, with either operand as the weights.
// ElementCode.h writes out how one weight is computed, and the ops become one
// if
//
//  1. that is a softmax along the GEMM's K (MatchSoftmax.h), of scores that
//  come
//     from another product by elementwise code;
//  2. both products have floats and the same accumulator, and both head sizes
//     are static and at most 256;
//  3. nothing else needs the scores, which would then be computed twice; and
//  4. no result overwrites an argument before the new op has read it.
//
// The op reads Q, K and V from behind the reshapes and maps that only copy
// them, and writes its result beyond such ops. The front end cannot do this
// rewrite: the text that it leaves is how tuning records are found.

#include "passes/planning/FuseAttention.h"

#include "dialects/hetero/Fused.h"
#include "dialects/hetero/Signature.h"
#include "dialects/hetero/StridedView.h"
#include "dialects/hetero/Views.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/TypeUtilities.h"
#include "passes/planning/AttentionMatch.h"
#include "passes/planning/RowFusion.h"

using namespace mlir;

namespace hetero::passes {
namespace {

using ir::Role;

constexpr int64_t kMaxHeadSize = 256;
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

bool isHeadSize(ir::SizeFormula size) {
  int64_t constant = size.asConstant().value_or(0);
  return constant > 1 && constant <= kMaxHeadSize;
}

/// Whether `code` yields its only argument, or that rounded to a narrower type.
bool onlyRounds(Region &code) {
  if (code.empty())
    return true;
  Value yielded = code.front().getTerminator()->getOperand(0);
  auto cast = yielded.getDefiningOp<arith::TruncFOp>();
  if (cast && !cast.getRoundingmode())
    yielded = cast.getIn();
  return code.getNumArguments() == 1 && yielded == code.getArgument(0);
}

/// Rule 4: whether a result may be written over `tensor` by the time that
/// `last` has run.
bool isOverwritten(Value tensor, Operation *last) {
  auto argument = dyn_cast<BlockArgument>(ir::stripViews(tensor));
  Operation *function = last->getParentOp();
  Attribute stated = function->getAttr(ir::kSignatureAttrName);
  if (!argument || !stated)
    return false;
  // The dialect has verified the attribute.
  ir::FunctionSignature signature =
      ir::FunctionSignature::fromAttribute(stated, [&] {
        return function->emitOpError();
      }).value_or(ir::FunctionSignature());
  for (auto [output, result] : llvm::zip(
           signature.outputs, last->getBlock()->getTerminator()->getOperands()))
    if (Operation *writer = ir::stripViews(result).getDefiningOp();
        writer && !last->isBeforeInBlock(writer) &&
        llvm::is_contained(output.inPlaceInputs,
                           static_cast<int64_t>(argument.getArgNumber())))
      return true;
  return false;
}

/// Tries one operand of one GEMM as the weights.
class AttentionFinder {
public:
  AttentionFinder(ir::GemmOp second, int64_t side)
      : factors(second->getParentOfType<func::FuncOp>()), side(side) {
    match.second = second;
  }

  bool find();

  IndexFactors factors;
  AttentionMatch match;
  std::optional<ElementCode> code;

private:
  bool addFactors();
  bool findOnce();
  PlacedValue operandOf(ir::GemmOp gemm, int64_t own, const AxisFactors &result,
                        int64_t inner) const;
  PlacedValue traceOperand(PlacedValue operand, ArrayRef<int64_t> needed,
                           ArrayRef<int64_t> together = {});
  std::optional<PlacedValue> findCopy(const PlacedValue &result);
  void traceResult();

  int64_t side;
  AxisFactors ofSecond; ///< Its result.
};

bool AttentionFinder::addFactors() {
  ir::GemmOp gemm = match.second;
  Value weights = gemm->getOperand(side);
  SmallVector<Role> roles = gemm.getRolesOfResult();
  ir::SizeFormula keys =
      factors.sizeOf(weights, findAxis(rolesOf(gemm, side), Role::K));
  ir::SizeFormula width =
      factors.sizeOf(gemm, findAxis(roles, outerRole(1 - side)));
  match.weights = getElementTypeOrSelf(weights);
  if (!keys || keys.asConstant().value_or(2) < 2 || !isHeadSize(width) ||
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
PlacedValue AttentionFinder::operandOf(ir::GemmOp gemm, int64_t own,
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
PlacedValue AttentionFinder::traceOperand(PlacedValue operand,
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
AttentionFinder::findCopy(const PlacedValue &result) {
  if (!result.value.hasOneUse())
    return std::nullopt;
  Operation *user = *result.value.user_begin();
  if (ir::isReshapeOp(user)) {
    Value to = user->getResult(0);
    if (auto placement = factors.cross(user, to, result.placement))
      return PlacedValue{to, *placement};
  }
  auto map = dyn_cast<ir::MapOp>(user);
  if (!map || map.getSchedule() || !map->getDiscardableAttrs().empty() ||
      !onlyRounds(map.getBody()))
    return std::nullopt;
  AxisFactors placement(map.getType().getRank());
  for (auto [axis, list] : llvm::zip(map.getAxesOfInput(0), result.placement))
    if (axis >= 0)
      placement[axis] = list;
    else if (axis != ir::kBroadcastAxis)
      return std::nullopt;
  for (auto [list, size] : llvm::zip(placement, map.getType().getShape()))
    if (list.empty() && size != 1)
      return std::nullopt;
  return PlacedValue{map, placement};
}

void AttentionFinder::traceResult() {
  auto endsInWidth = [&](const PlacedValue &result) {
    return factors.join(result.placement).back() == match.width;
  };
  PlacedValue next = match.result = {match.second, factors.flatten(ofSecond)};
  bool isPlain = onlyRounds(match.second.getEpilogue()) &&
                 isa<FloatType>(match.second.getType().getElementType());
  // Rows that are several factors must stay one axis.
  while (isPlain && match.rows.size() < 2) {
    std::optional<PlacedValue> copy = findCopy(next);
    if (!copy)
      break;
    next = *copy;
    if (endsInWidth(next))
      match.result = next;
  }
  match.needsMap = !isPlain || !endsInWidth(match.result);
}

bool AttentionFinder::findOnce() {
  code.emplace(factors, match.key, match.second.getLoc());
  PlacedValue weights = operandOf(match.second, side, ofSecond, match.key);
  Value weight = code->compute(weights);
  std::optional<SoftmaxMatch> softmax =
      weight ? matchSoftmax(weight, *code, factors, match.key) : std::nullopt;
  const ElementCode::Argument *product =
      code->argumentOf(code->getAccumulator());
  if (!softmax || !product)
    return false;
  match.softmax = *softmax;
  ir::GemmOp first = product->value.getDefiningOp<ir::GemmOp>();
  ir::SizeFormula depth =
      factors.sizeOf(first.getA(), findAxis(first.getRolesOfA(), Role::K));
  if (!hasFloats(first) || !isHeadSize(depth) ||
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
  match.rows = few > 0 && few <= kFewQueries ? outer : FactorList();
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
bool AttentionFinder::find() {
  if (!addFactors())
    return false;
  for (;;) {
    size_t count = factors.count();
    bool isFound = findOnce();
    if (factors.count() == count)
      return isFound;
  }
}

/// The ops that nothing would need if `replaced` had no users, last first.
SmallVector<Operation *> findDeadOps(Block &block, Value replaced,
                                     Value replacement) {
  SmallVector<Operation *> dead;
  SmallPtrSet<Operation *, 16> isDead;
  for (Operation &op : llvm::reverse(block.without_terminator())) {
    bool isUnused = llvm::all_of(op.getUsers(), [&](Operation *user) {
      return isDead.contains(block.findAncestorOpInBlock(*user));
    });
    if (llvm::is_contained(op.getResults(), replaced) ||
        (isUnused && wouldOpBeTriviallyDead(&op) &&
         !llvm::is_contained(op.getResults(), replacement))) {
      dead.push_back(&op);
      isDead.insert(&op);
    }
  }
  return dead;
}

bool fuse(ir::GemmOp gemm, int64_t side,
          function_ref<bool(ir::AttentionOp)> accepts) {
  AttentionFinder finder(gemm, side);
  if (!finder.find())
    return false;
  Block &block = *gemm->getBlock();
  Operation *before = gemm->getPrevNode();
  Value old = finder.match.result.value;
  auto [op, result] =
      buildAttention(finder.match, *finder.code, finder.factors);
  SmallVector<Operation *> dead;
  if (op)
    dead = findDeadOps(block, old, result);
  // The new op writes as early as the second product did, which may be too
  // early for a result that takes the place of an argument.
  auto isInTheWay = [&](BlockArgument argument) {
    auto readsLate = [&](OpOperand *use) {
      Operation *reader = use->getOwner();
      return !llvm::is_contained(dead, reader) &&
             (reader == op || op->isBeforeInBlock(reader)) &&
             reader->isBeforeInBlock(old.getDefiningOp());
    };
    return isa<TensorType>(argument.getType()) &&
           llvm::any_of(ir::usesThroughViews(argument), readsLate) &&
           isOverwritten(argument, old.getDefiningOp());
  };
  if (!llvm::is_contained(dead, finder.match.first) ||
      llvm::any_of(block.getArguments(), isInTheWay) ||
      (accepts && !accepts(op))) {
    while (gemm->getPrevNode() != before)
      gemm->getPrevNode()->erase();
    return false;
  }
  old.replaceAllUsesWith(result);
  for (Operation *unused : dead)
    unused->erase();
  return true;
}

bool isCandidate(ir::GemmOp gemm) {
  return hasFloats(gemm) && !gemm.getSchedule() && !gemm.getAlpha() &&
         !gemm.getC() && !gemm.getEnds() && !gemm.getPlanes() &&
         !gemm.getSlices() && gemm->getDiscardableAttrs().empty();
}

bool hasPowers(Operation *op) {
  return op->walk([](math::ExpOp) { return WalkResult::interrupt(); })
      .wasInterrupted();
}

} // namespace

void fuseAttention(func::FuncOp function,
                   function_ref<bool(ir::AttentionOp)> accepts) {
  auto gemms = llvm::to_vector(function.getOps<ir::GemmOp>());
  if (gemms.size() < 2 || !function.getBody().hasOneBlock() ||
      !hasPowers(function))
    return;
  for (ir::FusedOp rows : llvm::to_vector(function.getOps<ir::FusedOp>()))
    if (!rows.getSchedule() && ir::productsOf(rows).empty())
      ir::dissolve(rows);
  // A rewrite erases no GEMM that comes after its own.
  for (ir::GemmOp gemm : gemms)
    if (isCandidate(gemm) && !fuse(gemm, 0, accepts))
      fuse(gemm, 1, accepts);
  fuseRows(function);
}

} // namespace hetero::passes
