#include "passes/raise/Sums.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Matchers.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;

namespace hetero::raise {
namespace {

/// Bounds the work on one sum, since a value may be reached by many paths.
constexpr int kMaxSteps = 4096;
constexpr size_t kMaxFactors = 8;

bool isZero(Value value) {
  return matchPattern(value, m_Zero()) || matchPattern(value, m_AnyZeroFloat());
}

bool isProduct(Operation *op) {
  return isa_and_present<arith::MulFOp, arith::MulIOp>(op);
}

bool isAddition(Operation *op) {
  return isa_and_present<arith::AddFOp, arith::AddIOp>(op);
}

bool isSubtraction(Operation *op) {
  return isa_and_present<arith::SubFOp, arith::SubIOp>(op);
}

/// Whether splitting `value` into terms would bring products to light.
bool hasProducts(Value value, int depth = 8) {
  Operation *op = value.getDefiningOp();
  if (isAddition(op) || isSubtraction(op))
    return depth > 0 && hasProducts(op->getOperand(0), depth - 1) &&
           hasProducts(op->getOperand(1), depth - 1);
  return isProduct(op) || isa_and_present<scf::ForOp, math::FmaOp>(op);
}

/// The comparison, if `op` picks the greater or the lesser of two floats.
arith::CmpFOp findChoice(Operation *op) {
  using enum arith::CmpFPredicate;
  auto select = dyn_cast<arith::SelectOp>(op);
  auto compare = select ? select.getCondition().getDefiningOp<arith::CmpFOp>()
                        : arith::CmpFOp();
  if (!compare || !llvm::is_contained({OGT, OGE, OLT, OLE, UGT, UGE, ULT, ULE},
                                      compare.getPredicate()))
    return {};
  OperandRange sides = compare->getOperands();
  return std::is_permutation(sides.begin(), sides.end(),
                             op->operand_begin() + 1)
             ? compare
             : arith::CmpFOp();
}

class SumMatcher {
public:
  SumMatcher(Scopes &scopes, Value accumulator, Sum &sum, int &steps)
      : scopes(scopes), accumulator(accumulator), sum(sum), steps(steps) {}

  /// `around` has the scopes, the sign and the scale of the terms found here.
  bool peel(Value value, const Summand &around);

private:
  bool reaches(Value value);
  bool setKind(const std::string &kind);
  bool peelLoop(OpResult result, const Summand &around);
  bool peelCombiner(Operation *op, Value joined, Value other, Summand term);
  void addTerm(Value value, Summand term);
  bool addLoop(Value value, const Summand &around);
  void addFactor(Value value, Summand &term);

  Scopes &scopes;
  Value accumulator;
  Sum &sum;
  int &steps;
  DenseMap<Value, bool> reached;
};

Summand inside(Summand term, const Scope *scope) {
  term.scopes.push_back(scope);
  return term;
}

Summand negated(Summand term, bool flips = true) {
  term.isNegated ^= flips;
  return term;
}

/// Whether `value` may depend on the accumulator.
bool SumMatcher::reaches(Value value) {
  if (value == accumulator)
    return true;
  if (auto [known, isNew] = reached.try_emplace(value, false); !isNew)
    return known->second;
  SmallVector<Value> sources;
  Operation *op = value.getDefiningOp();
  if (auto loop = dyn_cast_if_present<scf::ForOp>(op)) {
    unsigned index = cast<OpResult>(value).getResultNumber();
    sources = {loop.getInitArgs()[index], loop.getYieldedValues()[index]};
  } else if (auto branch = dyn_cast_if_present<scf::IfOp>(op)) {
    unsigned index = cast<OpResult>(value).getResultNumber();
    sources = {branch.getCondition(), branch.thenYield().getOperand(index),
               branch.elseYield().getOperand(index)};
  } else if (op) {
    sources = op->getOperands();
  }
  bool found = llvm::any_of(sources, [&](Value v) { return reaches(v); });
  return reached[value] = found;
}

bool SumMatcher::setKind(const std::string &kind) {
  if (sum.kind.empty())
    sum.kind = kind;
  return sum.kind == kind;
}

void SumMatcher::addFactor(Value value, Summand &term) {
  Operation *op = value.getDefiningOp();
  // A product that is widened at once is computed in the wide type.
  if (isa_and_present<arith::ExtFOp, arith::ExtSIOp>(op)) {
    Operation *narrow = op->getOperand(0).getDefiningOp();
    auto integers = dyn_cast_if_present<arith::MulIOp>(narrow);
    if (isa_and_present<arith::MulFOp>(narrow) ||
        (integers && integers.hasNoSignedWrap())) {
      llvm::append_range(term.factors, narrow->getOperands());
      return;
    }
  }
  if (isa_and_present<arith::NegFOp>(op)) {
    term.isNegated = !term.isNegated;
    addFactor(op->getOperand(0), term);
  } else if (isProduct(op) && term.factors.size() < kMaxFactors &&
             ++steps < kMaxSteps) {
    addFactor(op->getOperand(0), term);
    addFactor(op->getOperand(1), term);
  } else {
    term.factors.push_back(value);
  }
}

/// A sum of partial sums, as a tile loop makes, is one sum.
bool SumMatcher::addLoop(Value value, const Summand &around) {
  auto loop = value.getDefiningOp<scf::ForOp>();
  Sum inner{sum.kind};
  if (!loop || !SumMatcher(scopes, {}, inner, steps)
                    .peelLoop(cast<OpResult>(value), around))
    return false;
  Value start = loop.getTiedLoopInit(cast<OpResult>(value))->get();
  if (!isZero(start))
    addTerm(start, around);
  llvm::append_range(sum.terms, inner.terms);
  return true;
}

void SumMatcher::addTerm(Value value, Summand term) {
  Operation *op = value.getDefiningOp();
  if (++steps > kMaxSteps || addLoop(value, term))
    return;
  if ((isAddition(op) || isSubtraction(op)) && hasProducts(value)) {
    addTerm(op->getOperand(0), term);
    return addTerm(op->getOperand(1), negated(term, isSubtraction(op)));
  }
  if (auto select = dyn_cast_if_present<arith::SelectOp>(op);
      select && term.factors.empty())
    for (bool isTrue : {true, false})
      if (isZero(select->getOperand(isTrue ? 2 : 1)) &&
          hasProducts(select->getOperand(isTrue ? 1 : 2)))
        return addTerm(select->getOperand(isTrue ? 1 : 2),
                       inside(term, scopes.scopeOf(Condition{
                                        select.getCondition(), isTrue})));
  for (int side : {0, 1})
    if (isProduct(op) && scopes.isInvariant(op->getOperand(side))) {
      Summand scaled = term;
      scaled.factors.push_back(op->getOperand(side));
      if (addLoop(op->getOperand(1 - side), scaled))
        return;
    }
  if (auto fma = dyn_cast_if_present<math::FmaOp>(op)) {
    addTerm(fma.getC(), term);
    addFactor(fma.getA(), term);
    addFactor(fma.getB(), term);
  } else {
    addFactor(value, term);
  }
  term.type = value.getType();
  sum.terms.push_back(term);
}

bool SumMatcher::peelLoop(OpResult result, const Summand &around) {
  auto loop = cast<scf::ForOp>(result.getOwner());
  BlockArgument carried = loop.getTiedLoopRegionIterArg(result);
  return SumMatcher(scopes, carried, sum, steps)
      .peel(loop.getTiedLoopYieldedValue(carried)->get(),
            inside(around, scopes.scopeOf(loop.getBody())));
}

bool SumMatcher::peelCombiner(Operation *op, Value joined, Value other,
                              Summand term) {
  std::string kind = op->getName().getStringRef().str();
  if (arith::CmpFOp compare = findChoice(op))
    kind += llvm::formatv(
        " {0} {1} {2}", arith::stringifyEnum(compare.getPredicate()),
        compare.getLhs() == joined, op->getOperand(1) == joined);
  if (!setKind(kind) || !peel(joined, term))
    return false;
  term.factors = {other};
  term.type = other.getType();
  term.combiner = op;
  term.joined = joined;
  sum.terms.push_back(term);
  return true;
}

bool SumMatcher::peel(Value value, const Summand &around) {
  if (value == accumulator)
    return true;
  Operation *op = value.getDefiningOp();
  if (!op || ++steps > kMaxSteps)
    return false;
  unsigned index = cast<OpResult>(value).getResultNumber();
  if (auto loop = dyn_cast<scf::ForOp>(op))
    return !reaches(loop.getYieldedValues()[index]) &&
           peel(loop.getInitArgs()[index], around) &&
           peelLoop(cast<OpResult>(value), around);
  if (auto branch = dyn_cast<scf::IfOp>(op))
    return !reaches(branch.getCondition()) &&
           peel(branch.thenYield().getOperand(index),
                inside(around, scopes.scopeOf(branch.thenBlock()))) &&
           peel(branch.elseYield().getOperand(index),
                inside(around, scopes.scopeOf(branch.elseBlock())));
  if (auto select = dyn_cast<arith::SelectOp>(op);
      select && !reaches(select.getCondition()))
    return llvm::all_of(std::array{true, false}, [&](bool isTrue) {
      return peel(select->getOperand(isTrue ? 1 : 2),
                  inside(around, scopes.scopeOf(Condition{select.getCondition(),
                                                          isTrue})));
    });
  // C adds in a wider type, and converts back. The accumulator's bits survive.
  if (isa<arith::ExtFOp, arith::TruncFOp, arith::ExtSIOp, arith::ExtUIOp,
          arith::TruncIOp>(op)) {
    Type own = accumulator.getType(), type = value.getType();
    return own.isIntOrFloat() &&
           (type == own ||
            type.getIntOrFloatBitWidth() > own.getIntOrFloatBitWidth()) &&
           setKind("sum") && peel(op->getOperand(0), around);
  }
  if (auto fma = dyn_cast<math::FmaOp>(op)) {
    if (reaches(fma.getA()) || reaches(fma.getB()) || !setKind("sum") ||
        !peel(fma.getC(), around))
      return false;
    Summand term = around;
    addFactor(fma.getA(), term);
    addFactor(fma.getB(), term);
    term.type = value.getType();
    sum.terms.push_back(term);
    return true;
  }

  bool isCombiner =
      isa<arith::MulFOp, arith::MulIOp, arith::AndIOp, arith::OrIOp,
          arith::XOrIOp, arith::MinSIOp, arith::MaxSIOp, arith::MinUIOp,
          arith::MaxUIOp, arith::MinimumFOp, arith::MaximumFOp,
          arith::MinNumFOp, arith::MaxNumFOp>(op) ||
      findChoice(op);
  if (!isCombiner && !isAddition(op) && !isSubtraction(op))
    return false;
  Value joined = op->getOperands().take_back(2).front();
  Value other = op->getOperands().back();
  if (!isSubtraction(op) && reaches(other))
    std::swap(joined, other);
  if (reaches(other))
    return false;
  if (isCombiner)
    return peelCombiner(op, joined, other, around);
  if (!setKind("sum") || !peel(joined, around))
    return false;
  addTerm(other, negated(around, isSubtraction(op)));
  return true;
}

} // namespace

std::optional<Sum> matchSum(Scopes &scopes, Value value, Value accumulator,
                            const ScopePath &within) {
  Sum sum;
  int steps = 0;
  if (!SumMatcher(scopes, accumulator, sum, steps).peel(value, {within}) ||
      steps >= kMaxSteps)
    return std::nullopt;
  return sum;
}

std::optional<Sum> matchLoopSum(Scopes &scopes, OpResult result) {
  auto loop = cast<scf::ForOp>(result.getOwner());
  BlockArgument carried = loop.getTiedLoopRegionIterArg(result);
  return matchSum(scopes, loop.getTiedLoopYieldedValue(carried)->get(), carried,
                  {scopes.scopeOf(loop.getBody())});
}

} // namespace hetero::raise
