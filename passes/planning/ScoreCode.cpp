#include "passes/planning/ScoreCode.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/Matchers.h"
#include "passes/planning/MatchSoftmax.h"
#include "passes/planning/ScalarSources.h"

using namespace mlir;

namespace hetero::passes {
namespace {

/// So many numbers of the safe magnitude add up to less than 2^31.
constexpr int64_t kMaxLeaves = 7;
/// Code may use a value twice, so a walk along all its paths must end early.
constexpr int kMaxDepth = 8;

bool isPositiveConstant(Value value) {
  APFloat constant(0.0);
  return matchPattern(value, m_ConstantFloat(&constant)) &&
         constant.isFiniteNonZero() && !constant.isNegative();
}

bool hasInfinity(Type type) {
  return APFloat::semanticsHasInf(cast<FloatType>(type).getFloatSemantics());
}

} // namespace

ScoreCode::ScoreCode(ir::AttentionOp op) : op(op) {
  Value score = op.getScores().front().getTerminator()->getOperand(0);
  findMasks(score, 0);
  plainScore = resolve(score);
  findScale();
}

Value ScoreCode::resolve(Value value) const {
  while (Value next = replacements.lookup(value))
    value = next;
  return value;
}

bool ScoreCode::isUniform(Value value) {
  if (auto known = uniform.find(value); known != uniform.end())
    return known->second;
  auto isOfTile = [&](int64_t axis) { return axis >= op.getBatchRank(); };
  bool result = false;
  if (auto argument = dyn_cast<BlockArgument>(value))
    result = argument.getArgNumber() > 0 &&
             llvm::none_of(op.getAxesOfInput(ir::AttentionOp::FirstOfScores +
                                             argument.getArgNumber() - 1),
                           isOfTile);
  else if (auto index = value.getDefiningOp<ir::IndexOp>())
    result = !isOfTile(index.getAxisAttr().getInt());
  else
    result = llvm::all_of(value.getDefiningOp()->getOperands(),
                          [&](Value operand) { return isUniform(operand); });
  return uniform[value] = result;
}

bool ScoreCode::addLinear(LinearIndex &sum, Value value, int64_t sign,
                          int64_t &leaves) {
  if (!value.getType().isIndex() &&
      value.getType().getIntOrFloatBitWidth() < 32)
    return false;
  if (isUniform(value)) {
    if (APInt constant; matchPattern(value, m_ConstantInt(&constant)) &&
                        constant.abs().ult(LinearIndex::kSafeMagnitude))
      sum.constant += sign * constant.getSExtValue();
    else
      sum.terms.emplace_back(value, sign);
    return ++leaves <= kMaxLeaves;
  }
  Operation *source = value.getDefiningOp();
  if (auto index = dyn_cast_if_present<ir::IndexOp>(source)) {
    (index.getAxisAttr().getInt() == op.getBatchRank() ? sum.query : sum.key) +=
        sign;
    return ++leaves <= kMaxLeaves;
  }
  if (isa_and_present<arith::AddIOp, arith::SubIOp>(source))
    return addLinear(sum, source->getOperand(0), sign, leaves) &&
           addLinear(sum, source->getOperand(1),
                     isa<arith::SubIOp>(source) ? -sign : sign, leaves);
  bool keepsValue =
      isa_and_present<arith::IndexCastOp, arith::ExtSIOp, arith::TruncIOp>(
          source) ||
      (isa_and_present<arith::IndexCastUIOp>(source) &&
       source->getOperand(0).getDefiningOp<ir::IndexOp>());
  return keepsValue && addLinear(sum, source->getOperand(0), sign, leaves);
}

std::optional<LinearIndex> ScoreCode::findBound(Value condition, bool truth) {
  using enum arith::CmpIPredicate;
  auto test = condition.getDefiningOp<arith::CmpIOp>();
  if (!test)
    return std::nullopt;
  arith::CmpIPredicate predicate =
      truth ? test.getPredicate() : arith::invertPredicate(test.getPredicate());
  auto isPosition = [](Value x) { return x.getDefiningOp<ir::IndexOp>(); };
  if (!llvm::is_contained({slt, sle, sgt, sge}, predicate) &&
      !(llvm::is_contained({ult, ule, ugt, uge}, predicate) &&
        llvm::all_of(test->getOperands(), isPosition)))
    return std::nullopt;
  int64_t sign = llvm::is_contained({sgt, sge, ugt, uge}, predicate) ? 1 : -1;
  LinearIndex bound;
  if (llvm::is_contained({slt, sgt, ult, ugt}, predicate))
    bound.constant = -1;
  int64_t leaves = 0;
  if (!addLinear(bound, test.getLhs(), sign, leaves) ||
      !addLinear(bound, test.getRhs(), -sign, leaves) ||
      std::abs(bound.key) != 1)
    return std::nullopt;
  return bound;
}

void ScoreCode::addCondition(Value value, bool truth, int depth) {
  Operation *source = depth < kMaxDepth ? value.getDefiningOp() : nullptr;
  if (isa_and_present<arith::XOrIOp>(source) &&
      matchPattern(source->getOperand(1), m_One())) {
    addCondition(source->getOperand(0), !truth, depth + 1);
  } else if (truth ? isa_and_present<arith::AndIOp>(source)
                   : isa_and_present<arith::OrIOp>(source)) {
    for (Value operand : source->getOperands())
      addCondition(operand, truth, depth + 1);
  } else {
    conditions.push_back({value, truth, findBound(value, truth)});
  }
}

/// Where `value` is minus infinity, the score is.
void ScoreCode::findMasks(Value value, int depth) {
  Operation *source = value.getDefiningOp();
  if (!source || depth == kMaxDepth || replacements.contains(value) ||
      !hasInfinity(value.getType()))
    return;
  auto operand = [&](unsigned number) { return source->getOperand(number); };
  if (isa<arith::SelectOp>(source)) {
    bool truth = isMinusInfinity(operand(2));
    if ((!truth && !isMinusInfinity(operand(1))) ||
        findSources(operand(0)).contains(op.getScores().getArgument(0)))
      return;
    addCondition(operand(0), truth, 0);
    findMasks(replacements[value] = operand(truth ? 1 : 2), depth + 1);
  } else if (isa<arith::AddFOp>(source)) {
    for (unsigned side : {0, 1}) {
      findMasks(operand(side), depth + 1);
      if (matchPattern(resolve(operand(side)), m_AnyZeroFloat()))
        replacements[value] = operand(1 - side);
    }
  } else if (isa<arith::SubFOp, arith::ExtFOp>(source) ||
             (isa<arith::TruncFOp>(source) &&
              !cast<arith::TruncFOp>(source).getRoundingmode()) ||
             (isa<arith::MulFOp, arith::DivFOp>(source) &&
              isPositiveConstant(operand(1)))) {
    findMasks(operand(0), depth + 1);
  }
}

void ScoreCode::findScale() {
  Operation *source = plainScore.getDefiningOp();
  dividesByScale = isa_and_present<arith::DivFOp>(source);
  if (!dividesByScale && !isa_and_present<arith::MulFOp>(source))
    return;
  for (unsigned side : llvm::seq(dividesByScale ? 1U : 2U))
    if (resolve(source->getOperand(side)) == op.getScores().getArgument(0) &&
        isUniform(source->getOperand(1 - side)))
      scale = source->getOperand(1 - side);
}

bool ScoreCode::skipsByQuery() const {
  return llvm::any_of(conditions, [](const ScoreCondition &condition) {
    return condition.bound && condition.bound->query != 0;
  });
}

bool ScoreCode::isTriangular() const {
  std::array<bool, 2> hasSide = {};
  for (const ScoreCondition &condition : conditions)
    if (condition.bound && condition.bound->query != 0)
      hasSide[condition.bound->key > 0] = true;
  return hasSide[0] != hasSide[1];
}

} // namespace hetero::passes
