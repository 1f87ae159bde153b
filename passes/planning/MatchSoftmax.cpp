// A softmax is `e / sum(e)` or `e * (1 / sum(e))`, with `e = exp(s - max(s))`
// or just `exp(s)`. Casts between floats may stand anywhere in it. They only
// round the weights, which online softmax rounds at another scale anyway.
//
// That formula gives NaN for a row whose scores are all minus infinity. A
// program that wants zeros selects them, by one of these tests:
//
//   max(s) == -inf         as the builder's `attention` writes it
//   all(s == -inf)         as PyTorch's `_safe_softmax` does
//   not any(s != -inf)     which exporters make of that

#include "passes/planning/MatchSoftmax.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;

namespace hetero::passes {

bool isMinusInfinity(Value value) {
  return matchPattern(stripFloatCasts(value), m_NegInfFloat());
}

Value stripFloatCasts(Value value) {
  while (isa_and_present<arith::ExtFOp, arith::TruncFOp>(value.getDefiningOp()))
    value = value.getDefiningOp()->getOperand(0);
  return value;
}

namespace {

/// The boolean behind the bytes and words that it is stored in. The caller must
/// find that it is one.
Value stripBooleanCasts(Value value) {
  for (;;) {
    Operation *op = value.getDefiningOp();
    auto test = dyn_cast_if_present<arith::CmpIOp>(op);
    bool isNonZero = test && test.getPredicate() == arith::CmpIPredicate::ne &&
                     matchPattern(test.getRhs(), m_Zero());
    if (!isNonZero && !isa_and_present<arith::ExtUIOp, arith::TruncIOp>(op))
      return value;
    value = op->getOperand(0);
  }
}

/// A reduction along the keys by one op.
struct RowReduction {
  Operation *combiner;
  Value init, element;
};

class SoftmaxMatcher {
public:
  SoftmaxMatcher(ElementCode &code, const IndexFactors &factors, int64_t key)
      : code(code), factors(factors), key(key) {}

  std::optional<SoftmaxMatch> match(Value weight);

private:
  std::optional<RowReduction> reductionOf(Value value);
  Operation *findMaximum(Value value);
  bool isSumOf(Value value, Value term);
  bool matchQuotient(Value weight);
  std::optional<bool> truthIfMasked(Value condition, bool isOfRow);

  ElementCode &code;
  const IndexFactors &factors;
  int64_t key;
  Value score, power;
};

std::optional<RowReduction> SoftmaxMatcher::reductionOf(Value value) {
  const ElementCode::Argument *argument = code.argumentOf(value);
  auto reduce = argument && argument->value && !argument->isGathered
                    ? argument->value.getDefiningOp<ir::ReduceOp>()
                    : nullptr;
  if (!reduce || reduce.getNumResults() != 1 ||
      reduce.getInputs().size() != 1 || reduce.getAxes().size() != 1 ||
      reduce.getSlices() || dependsOn(argument->placement, key))
    return std::nullopt;
  Value input = reduce.getInputs().front(), init = reduce.getInits().front();
  int64_t axis = reduce.getAxes().front();
  if (!factors.sizeOf(input, axis).equals(factors.sizeOf({key})))
    return std::nullopt;

  Block &body = reduce.getBody().front();
  auto strip = [](Value x) { return stripBooleanCasts(stripFloatCasts(x)); };
  Operation *combiner =
      strip(body.getTerminator()->getOperand(0)).getDefiningOp();
  if (!combiner || combiner->getNumOperands() != 2 ||
      !std::ranges::is_permutation(
          llvm::map_to_vector(combiner->getOperands(), strip),
          SmallVector<Value>(ValueRange(body.getArguments()))))
    return std::nullopt;
  AxisFactors placement = argument->placement;
  Value first = code.compute(
      {init, isa<ShapedType>(init.getType()) ? placement : AxisFactors()});
  placement.insert(placement.begin() + axis, FactorList{key});
  Value element = code.compute({input, placement});
  if (!first || !element)
    return std::nullopt;
  return RowReduction{combiner, first, element};
}

/// The op that combines the scores, if `value` is the greatest of its row.
Operation *SoftmaxMatcher::findMaximum(Value value) {
  auto isMaximum = llvm::IsaPred<arith::MaximumFOp, arith::MaxNumFOp>;
  value = stripFloatCasts(value);
  // JAX takes the init in once more.
  if (auto again = value.getDefiningOp<arith::MaximumFOp>();
      again && isMinusInfinity(again.getRhs()))
    value = stripFloatCasts(again.getLhs());
  std::optional<RowReduction> row = reductionOf(value);
  APFloat init(0.0);
  bool isOfScores = row && isMaximum(row->combiner) &&
                    stripFloatCasts(row->element) == stripFloatCasts(score) &&
                    matchPattern(row->init, m_ConstantFloat(&init));
  // `linalg.softmax` starts from the lowest finite number.
  return isOfScores && init.isNegative() &&
                 (init.isInfinity() || init.isLargest())
             ? row->combiner
             : nullptr;
}

bool SoftmaxMatcher::isSumOf(Value value, Value term) {
  std::optional<RowReduction> row = reductionOf(stripFloatCasts(value));
  return row && isa<arith::AddFOp>(row->combiner) &&
         matchPattern(row->init, m_AnyZeroFloat()) &&
         stripFloatCasts(row->element) == term;
}

/// Sets `score` and `power`.
bool SoftmaxMatcher::matchQuotient(Value weight) {
  Operation *op = stripFloatCasts(weight).getDefiningOp();
  Value dividend, divisor;
  if (auto quotient = dyn_cast_if_present<arith::DivFOp>(op)) {
    dividend = quotient.getLhs();
    divisor = quotient.getRhs();
  } else if (isa_and_present<arith::MulFOp>(op)) {
    for (unsigned side : {0, 1})
      if (auto inverse = stripFloatCasts(op->getOperand(side))
                             .getDefiningOp<arith::DivFOp>();
          inverse && matchPattern(inverse.getLhs(), m_OneFloat())) {
        dividend = op->getOperand(1 - side);
        divisor = inverse.getRhs();
      }
  }
  auto exp = dividend ? stripFloatCasts(dividend).getDefiningOp<math::ExpOp>()
                      : nullptr;
  if (!exp)
    return false;
  power = exp;
  auto difference =
      stripFloatCasts(exp.getOperand()).getDefiningOp<arith::SubFOp>();
  score = difference ? difference.getLhs() : Value();
  if (!difference || !findMaximum(difference.getRhs()))
    score = exp.getOperand();
  return isSumOf(divisor, power);
}

/// What `condition` is if, and only if, the row or else the score is masked.
std::optional<bool> SoftmaxMatcher::truthIfMasked(Value condition,
                                                  bool isOfRow) {
  condition = stripBooleanCasts(condition);
  Operation *op = condition.getDefiningOp();
  auto equality = dyn_cast_if_present<arith::CmpIOp>(op);
  if ((isa_and_present<arith::XOrIOp>(op) &&
       matchPattern(op->getOperand(1), m_One())) ||
      (equality && equality.getPredicate() == arith::CmpIPredicate::eq &&
       matchPattern(equality.getRhs(), m_Zero()))) {
    std::optional<bool> truth = truthIfMasked(op->getOperand(0), isOfRow);
    return truth ? std::optional(!*truth) : std::nullopt;
  }
  if (auto test = dyn_cast_if_present<arith::CmpFOp>(op)) {
    using enum arith::CmpFPredicate;
    // A maximum that drops NaN would call a row of NaN masked.
    bool isOfScores =
        isOfRow ? isa_and_present<arith::MaximumFOp>(findMaximum(test.getLhs()))
                : stripFloatCasts(test.getLhs()) == stripFloatCasts(score);
    if (!isOfScores || !isMinusInfinity(test.getRhs()) ||
        !llvm::is_contained({OEQ, UNE}, test.getPredicate()))
      return std::nullopt;
    return test.getPredicate() == OEQ;
  }
  std::optional<RowReduction> row =
      isOfRow ? reductionOf(condition) : std::nullopt;
  if (!row)
    return std::nullopt;
  bool isAny =
      isa<arith::OrIOp, arith::MaxUIOp, arith::MaxSIOp>(row->combiner) &&
      matchPattern(row->init, m_Zero());
  bool isAll =
      isa<arith::AndIOp, arith::MinUIOp, arith::MinSIOp>(row->combiner) &&
      matchPattern(row->init, m_One());
  std::optional<bool> truth = truthIfMasked(row->element, /*isOfRow=*/false);
  return (isAny || isAll) && truth == isAll ? truth : std::nullopt;
}

std::optional<SoftmaxMatch> SoftmaxMatcher::match(Value weight) {
  auto select = stripFloatCasts(weight).getDefiningOp<arith::SelectOp>();
  if (!select)
    return matchQuotient(weight) ? std::optional(SoftmaxMatch{score, power})
                                 : std::nullopt;
  bool isZeroFirst = matchPattern(select.getTrueValue(), m_AnyZeroFloat());
  if ((isZeroFirst || matchPattern(select.getFalseValue(), m_AnyZeroFloat())) &&
      matchQuotient(select->getOperand(isZeroFirst ? 2 : 1)) &&
      truthIfMasked(select.getCondition(), /*isOfRow=*/true) == isZeroFirst)
    return SoftmaxMatch{score, power, /*zeroIfMasked=*/true};
  return std::nullopt;
}

} // namespace

std::optional<SoftmaxMatch> matchSoftmax(Value weight, ElementCode &code,
                                         const IndexFactors &factors,
                                         int64_t key) {
  return SoftmaxMatcher(code, factors, key).match(weight);
}

} // namespace hetero::passes
