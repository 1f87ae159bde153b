#include "passes/planning/Slope.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace hetero::passes {
namespace {

/// Deeper arithmetic is taken to have no slope.
constexpr int kMaxDepth = 16;
/// The run of what depends on a divisor that is given at run time.
constexpr int64_t kLongRun = INT32_MAX;

/// A scalar, or a vector of equal lanes, that fits a coordinate.
std::optional<int64_t> findConstant(Value value) {
  APInt number;
  if (!matchPattern(value, m_ConstantInt(&number)) || !number.isSignedIntN(32))
    return std::nullopt;
  return number.getSExtValue();
}

class SlopeFinder {
public:
  explicit SlopeFinder(SlopeOfLeaf ofLeaf) : ofLeaf(ofLeaf) {}

  Slope find(Value value, int depth = 0) {
    if (std::optional<Slope> slope = ofLeaf(value))
      return *slope;
    if (auto found = known.find(value); found != known.end())
      return found->second;
    Operation *op = value.getDefiningOp();
    Slope slope = op && depth < kMaxDepth ? follow(op, depth) : Slope();
    if (slope.step && !llvm::isInt<16>(*slope.step))
      slope.step.reset();
    return known[value] = slope;
  }

private:
  Slope follow(Operation *op, int depth);

  SlopeOfLeaf ofLeaf;
  DenseMap<Value, Slope> known;
};

Slope SlopeFinder::follow(Operation *op, int depth) {
  SmallVector<int64_t, 2> steps;
  int64_t run = Slope::kEndless;
  for (Value operand : op->getOperands()) {
    Slope own = find(operand, depth + 1);
    if (!own.step)
      return {};
    steps.push_back(*own.step);
    run = std::min(run, own.run);
  }
  if (llvm::all_of(steps, [](int64_t step) { return step == 0; }))
    return {0, run};
  if (isa<arith::AddIOp>(op))
    return {steps[0] + steps[1], run};
  if (isa<arith::SubIOp>(op))
    return {steps[0] - steps[1], run};
  if (isa<arith::MulIOp>(op))
    for (int side : {0, 1})
      if (std::optional<int64_t> factor = findConstant(op->getOperand(side)))
        return {steps[1 - side] * *factor, run};
  // A number that is narrowed may wrap.
  if (isa<arith::IndexCastOp, arith::IndexCastUIOp, arith::ExtSIOp,
          arith::ExtUIOp, arith::TruncIOp>(op))
    return {steps[0], getElementTypeOrSelf(op->getResult(0)).isIndex()
                          ? run
                          : std::min(run, kLongRun)};
  bool isRemainder = isa<arith::RemUIOp, arith::RemSIOp>(op);
  if ((!isRemainder && !isa<arith::DivUIOp, arith::DivSIOp>(op)) ||
      steps[1] != 0)
    return {};
  int64_t divisor = findConstant(op->getOperand(1)).value_or(kLongRun);
  if (divisor == 1)
    return {isRemainder ? 0 : steps[0], run};
  return {isRemainder ? steps[0] : 0,
          std::min(run, std::abs(divisor / steps[0]))};
}

} // namespace

Slope slopeOf(Value index, SlopeOfLeaf ofLeaf) {
  return SlopeFinder(ofLeaf).find(index);
}

Slope slopeInMemory(ValueRange indices, int64_t unit, SlopeOfLeaf ofLeaf) {
  SlopeFinder finder(ofLeaf);
  Slope total = {0};
  for (auto [axis, index] : llvm::enumerate(indices)) {
    Slope own = finder.find(index);
    if (std::cmp_not_equal(axis, unit) && own.step.value_or(0) != 0)
      return {Slope::kEndless};
    if (total.step && (!own.step || std::cmp_equal(axis, unit)))
      total.step = own.step;
    total.run = std::min(total.run, own.run);
  }
  return total;
}

} // namespace hetero::passes
