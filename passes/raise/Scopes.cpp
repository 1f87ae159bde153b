// Arithmetic of 32 bits or more is read as if it never wrapped. Anything that
// is narrower, or no polynomial, becomes a variable of its own.

#include "passes/raise/Scopes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;

namespace hetero::raise {
namespace {

// Within these limits, the product of two polynomials does not overflow.
constexpr int64_t kMaxCoefficient = int64_t{1} << 28;
constexpr size_t kMaxTerms = 32, kMaxDegree = 6;

bool isWide(Type type) {
  return type.isIndex() || type.isInteger(32) || type.isInteger(64);
}

} // namespace

bool Scopes::isInvariant(Value value) {
  if (auto known = invariants.find(value); known != invariants.end())
    return known->second;
  Operation *op = value.getDefiningOp();
  bool result = isa<FunctionOpInterface>(value.getParentBlock()->getParentOp());
  if (result && op && !isa<ShapedType>(value.getType()))
    result =
        !isa<scf::ForOp, scf::IfOp, memref::LoadOp, tensor::ExtractOp>(op) &&
        llvm::all_of(op->getOperands(),
                     [&](Value operand) { return isInvariant(operand); });
  return invariants[value] = result;
}

void Scopes::readAssertions(Block &function) {
  for (auto assertion : function.getOps<cf::AssertOp>()) {
    auto compare = assertion.getArg().getDefiningOp<arith::CmpIOp>();
    if (!compare || compare.getPredicate() != arith::CmpIPredicate::eq ||
        !isInvariant(compare) ||
        !assertion->isBeforeInBlock(&*output.builder.getInsertionPoint()))
      continue;
    IndexPolynomial sides[] = {read(compare.getLhs()), read(compare.getRhs())};
    for (int side : {0, 1}) {
      const IndexPolynomial &old = sides[side], &other = sides[1 - side];
      if (old.degree() != 1)
        continue;
      Var size = old.terms().rbegin()->first.front();
      if (old != IndexPolynomial::of(size) ||
          algebra[size].kind != IndexVariable::Size ||
          other.coefficientOf(size) != 0)
        continue;
      algebra.identify(size, other);
      polynomials[0].clear();
      break;
    }
  }
}

IndexPolynomial Scopes::multiply(const IndexPolynomial &x,
                                 const IndexPolynomial &y) {
  if (x.asConstant() || y.asConstant() ||
      algebra.isInvariant(x) == algebra.isInvariant(y))
    return x * y;
  return algebra.isInvariant(x) ? algebra.whole(x) * y : x * algebra.whole(y);
}

bool Scopes::isNeverNegative(Value integer, Operation *user) {
  Polynomials given;
  for (const Scope *scope : pathTo(user))
    llvm::append_range(given, scope->constraints);
  return algebra.proves(read(integer), given);
}

std::optional<IndexPolynomial> Scopes::readOp(Operation *op, bool isSubscript) {
  auto operand = [&](int index) {
    return read(op->getOperand(index), isSubscript);
  };
  if (isa<memref::DimOp, tensor::DimOp>(op)) {
    auto type = cast<ShapedType>(op->getOperand(0).getType());
    int64_t axis = getConstantIntValue(op->getOperand(1)).value_or(-1);
    if (!type.hasRank() || axis < 0 || axis >= type.getRank() ||
        !isInvariant(op->getResult(0)))
      return std::nullopt;
    return algebra.size(op->getOperand(0), axis);
  }
  if (!isWide(op->getResult(0).getType()) ||
      !llvm::all_of(op->getOperandTypes(), isWide))
    return std::nullopt;
  if (isa<arith::IndexCastOp, arith::ExtSIOp, arith::TruncIOp>(op))
    return operand(0);
  // A negative subscript is out of range with either extension.
  if (isa<arith::IndexCastUIOp, arith::ExtUIOp>(op) &&
      ((isSubscript && !isInvariant(op->getResult(0))) ||
       isNeverNegative(op->getOperand(0), op)))
    return operand(0);
  if (op->getNumOperands() != 2 || op->getNumRegions() != 0)
    return std::nullopt;

  IndexPolynomial x = operand(0), y = operand(1);
  if (isa<arith::AddIOp>(op))
    return x + y;
  if (isa<arith::SubIOp>(op))
    return x - y;
  if (isa<arith::MulIOp>(op))
    return multiply(x, y);
  if (isa<arith::ShLIOp>(op) && y.asConstant() >= 0 && y.asConstant() < 28)
    return x * (int64_t{1} << *y.asConstant());
  bool signsAgree = isa<arith::MinUIOp, arith::MaxUIOp>(op) &&
                    isNeverNegative(op->getOperand(0), op) &&
                    isNeverNegative(op->getOperand(1), op);
  if (isa<arith::MinSIOp>(op) || (signsAgree && isa<arith::MinUIOp>(op)))
    return algebra.min(x, y);
  if (isa<arith::MaxSIOp>(op) || signsAgree)
    return algebra.max(x, y);
  return std::nullopt;
}

std::optional<IndexPolynomial> Scopes::readInduction(BlockArgument argument) {
  auto loop = dyn_cast<scf::ForOp>(argument.getOwner()->getParentOp());
  if (!loop)
    return std::nullopt;
  const Scope *scope = scopeOf(loop.getBody());
  if (argument == loop.getInductionVar())
    return scope->inductionValue;
  auto add = loop.getTiedLoopYieldedValue(argument)
                 ->get()
                 .getDefiningOp<arith::AddIOp>();
  if (!add || !isWide(argument.getType()) ||
      !llvm::is_contained(add->getOperands(), argument))
    return std::nullopt;
  Value increment = add.getLhs() == argument ? add.getRhs() : add.getLhs();
  IndexPolynomial start = read(loop.getTiedLoopInit(argument)->get());
  if (!isInvariant(increment) || algebra.dependsOnData(start))
    return std::nullopt;
  IndexPolynomial trips = IndexPolynomial::of(*scope->counter);
  if (scope->step == 1)
    trips = trips - read(loop.getLowerBound());
  return start + multiply(trips, read(increment));
}

IndexPolynomial Scopes::read(Value integer, bool isSubscript) {
  DenseMap<Value, IndexPolynomial> &known = polynomials[isSubscript];
  if (auto found = known.find(integer); found != known.end())
    return found->second;
  std::optional<IndexPolynomial> result;
  if (std::optional<int64_t> number = getConstantIntValue(integer))
    result = *number;
  else if (Operation *op = integer.getDefiningOp())
    result = readOp(op, isSubscript);
  else
    result = readInduction(cast<BlockArgument>(integer));
  if (!result || result->height() > kMaxCoefficient ||
      result->terms().size() > kMaxTerms || result->degree() > kMaxDegree)
    result = isInvariant(integer) ? algebra.symbol(integer)
                                  : algebra.varying(integer);
  return known[integer] = *result;
}

bool Scopes::addComparison(Scope &scope, Condition condition) {
  using enum arith::CmpIPredicate;
  auto compare = condition.value.getDefiningOp<arith::CmpIOp>();
  if (!compare || !isWide(compare.getLhs().getType()))
    return false;
  arith::CmpIPredicate predicate = compare.getPredicate();
  if (!condition.isTrue)
    predicate = arith::invertPredicate(predicate);
  IndexPolynomial difference = read(compare.getLhs()) - read(compare.getRhs());
  if (predicate == ne || algebra.dependsOnData(difference) ||
      (llvm::is_contained({ult, ule, ugt, uge}, predicate) &&
       !(isNeverNegative(compare.getLhs(), compare) &&
         isNeverNegative(compare.getRhs(), compare))))
    return false;
  int64_t gap = llvm::is_contained({slt, ult, sgt, ugt}, predicate) ? 1 : 0;
  if (llvm::is_contained({eq, sgt, sge, ugt, uge}, predicate))
    llvm::append_range(scope.constraints, algebra.split(difference - gap));
  if (llvm::is_contained({eq, slt, sle, ult, ule}, predicate))
    llvm::append_range(scope.constraints, algebra.split(-difference - gap));
  return true;
}

void Scopes::addCondition(Scope &scope, Condition condition) {
  constexpr size_t kMaxParts = 32;
  Operation *op = condition.value.getDefiningOp();
  bool isConjunction = condition.isTrue ? isa_and_present<arith::AndIOp>(op)
                                        : isa_and_present<arith::OrIOp>(op);
  if (isConjunction &&
      scope.constraints.size() + scope.conditions.size() < kMaxParts) {
    for (Value part : op->getOperands())
      addCondition(scope, {part, condition.isTrue});
  } else if (isa_and_present<arith::XOrIOp>(op) &&
             matchPattern(op->getOperand(1), m_One())) {
    addCondition(scope, {op->getOperand(0), !condition.isTrue});
  } else if (!addComparison(scope, condition)) {
    scope.conditions.push_back(condition);
  }
}

const Scope *Scopes::scopeOf(Condition condition) {
  Scope &scope = storage.emplace_back();
  addCondition(scope, condition);
  return &scope;
}

const Scope *Scopes::scopeOf(Block *body) {
  if (const Scope *known = scopes.lookup(body))
    return known;
  if (auto branch = dyn_cast<scf::IfOp>(body->getParentOp())) {
    const Scope *scope =
        scopeOf(Condition{branch.getCondition(), body == branch.thenBlock()});
    return scopes[body] = scope;
  }
  auto loop = cast<scf::ForOp>(body->getParentOp());
  IndexPolynomial first = read(loop.getLowerBound());
  IndexPolynomial end = read(loop.getUpperBound()), step = read(loop.getStep());
  if (algebra.dependsOnData(first) || algebra.dependsOnData(end))
    output.fail(loop.getLoc(),
                "a bound of this loop is read from memory, or is not made of "
                "sizes and counters by sums, products, minima and maxima");
  if (!algebra.isInvariant(step)) {
    output.fail(loop.getLoc(), "the step of this loop varies");
    step = 1;
  }
  output.require(step - 1, {}, loop.getLoc(), "a loop's step is not positive");
  if (loop.getUnsignedCmp())
    for (const IndexPolynomial &bound : {first, end}) {
      if (algebra.isInvariant(bound))
        output.require(bound, {}, loop.getLoc(),
                       "an unsigned loop bound is too large");
      else if (!isNeverNegative(bound == first ? loop.getLowerBound()
                                               : loop.getUpperBound(),
                                loop))
        output.fail(loop.getLoc(), "an unsigned bound of this loop may wrap");
    }

  Scope &scope = storage.emplace_back();
  scope.loc = loop.getLoc();
  scope.counter = algebra.newCounter();
  scope.step = algebra.whole(step);
  IndexPolynomial counter = IndexPolynomial::of(*scope.counter);
  scope.inductionValue = step == 1 ? counter : first + scope.step * counter;
  scope.constraints = algebra.split(step == 1 ? counter - first : counter);
  llvm::append_range(scope.constraints,
                     algebra.split(end - 1 - scope.inductionValue));
  return scopes[body] = &scope;
}

ScopePath Scopes::pathTo(Operation *op) {
  if (!isa<scf::ForOp, scf::IfOp>(op->getParentOp()))
    return {};
  ScopePath path = pathTo(op->getParentOp());
  path.push_back(scopeOf(op->getBlock()));
  return path;
}

} // namespace hetero::raise
