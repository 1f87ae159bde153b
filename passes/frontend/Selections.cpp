// Exporters spell arg-max in many ways. This is PyTorch's:
//
//   %max = arith.maximumf %x, %best
//   %wins = arith.cmpf ogt, %x, %best
//   %at = arith.select %wins, %i, %bestAt
//
// JAX's has nine ops, with tests for NaN and for ties. Patterns would know only
// the spellings that they were written for. But a body of comparisons, selects
// and logic depends only on the order of its arguments. So it is run here on a
// pair of arguments in each order, and compared with each possible rule.

#include "passes/frontend/Selections.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "llvm/ADT/TypeSwitch.h"

#include <cmath>

using namespace mlir;

namespace hetero::passes {
namespace {

using Number = std::optional<double>;
using Numbers = DenseMap<Value, Number>;
using Tie = Selection::Tie;

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
/// No spelling comes near this depth, and the search is recursive.
constexpr int kMaxDepth = 16;

/// Nothing for an op whose result depends on more than its operands' order.
Number apply(Operation *op, ArrayRef<double> x) {
  bool isLogic = op->getResult(0).getType().isInteger(1);
  auto ifLogic = [&](bool holds) { return isLogic ? Number(holds) : Number(); };
  auto orNan = [&](double result) {
    return std::isunordered(x[0], x[1]) ? kNan : result;
  };
  return TypeSwitch<Operation *, Number>(op)
      .Case([&](arith::CmpFOp compare) {
        return arith::applyCmpPredicate(compare.getPredicate(), APFloat(x[0]),
                                        APFloat(x[1]));
      })
      .Case([&](arith::CmpIOp compare) -> Number {
        // The unsigned predicates come last.
        if (compare.getPredicate() >= arith::CmpIPredicate::ult ||
            compare.getLhs().getType().isInteger(1))
          return std::nullopt;
        return arith::applyCmpPredicate(compare.getPredicate(),
                                        APInt(64, std::llround(x[0])),
                                        APInt(64, std::llround(x[1])));
      })
      .Case([&](arith::SelectOp) { return x[0] != 0 ? x[1] : x[2]; })
      .Case([&](arith::AndIOp) { return ifLogic(x[0] != 0 && x[1] != 0); })
      .Case([&](arith::OrIOp) { return ifLogic(x[0] != 0 || x[1] != 0); })
      .Case([&](arith::XOrIOp) { return ifLogic(x[0] != x[1]); })
      .Case([&](arith::ConstantOp constant) {
        return ifLogic(!isZeroInteger(constant.getValue()));
      })
      .Case([&](arith::MaximumFOp) { return orNan(std::fmax(x[0], x[1])); })
      .Case([&](arith::MinimumFOp) { return orNan(std::fmin(x[0], x[1])); })
      .Case<arith::MaxNumFOp, arith::MaxSIOp>(
          [&](auto) { return isLogic ? Number() : std::fmax(x[0], x[1]); })
      .Case<arith::MinNumFOp, arith::MinSIOp>(
          [&](auto) { return isLogic ? Number() : std::fmin(x[0], x[1]); })
      .Default([](Operation *) { return Number(); });
}

Number evaluate(Value value, Numbers &known, int depth = 0) {
  if (auto found = known.find(value); found != known.end())
    return found->second;
  Operation *op = value.getDefiningOp();
  if (!op || depth > kMaxDepth)
    return std::nullopt;
  SmallVector<double> operands;
  for (Value operand : op->getOperands()) {
    Number number = evaluate(operand, known, depth + 1);
    if (!number)
      return std::nullopt;
    operands.push_back(*number);
  }
  return known[value] = apply(op, operands);
}

/// The accumulators, and then the element that they meet.
struct Meeting {
  double oldKey, oldPayload, key, payload;
};

bool follows(const Selection &rule, const Replacement &key,
             const Replacement *payload, const Meeting &at) {
  Numbers known = {{key.accumulator, at.oldKey}, {key.term, at.key}};
  if (payload) {
    known[payload->accumulator] = at.oldPayload;
    known[payload->term] = at.payload;
  }
  bool hasNan = std::isunordered(at.key, at.oldKey);
  bool winsTie = rule.tie == Tie::Last ||
                 (rule.tie == Tie::LeastPayload && at.payload < at.oldPayload);
  bool wins = hasNan                ? rule.prefersNan && std::isnan(at.key)
              : at.key == at.oldKey ? winsTie
                                    : (at.key > at.oldKey) == rule.isMax;
  Number next = evaluate(key.next, known);
  double expected = wins ? at.key : at.oldKey;
  if (!next || (std::isnan(expected) ? !std::isnan(*next) : *next != expected))
    return false;
  // Where the key becomes NaN, PyTorch's spelling has a payload that depends on
  // the order of the elements. Its own kernels give that of the first NaN.
  return !payload || (hasNan && rule.prefersNan) ||
         evaluate(payload->next, known) == (wins ? at.payload : at.oldPayload);
}

bool followsAlways(const Selection &rule, const Replacement &key,
                   const Replacement *payload) {
  SmallVector<std::array<double, 2>> keys = {{10, 11}, {11, 11}, {11, 10}};
  if (isa<FloatType>(key.term.getType()))
    keys.push_back({10, kNan});
  if (rule.prefersNan)
    keys.append({{kNan, 10}, {kNan, kNan}});
  // Payloads on both sides of the keys expose a comparison of one with a key.
  for (auto [oldKey, newKey] : keys)
    for (double oldPayload : {1, 21})
      for (double step : {-1, 1})
        if (!follows(rule, key, payload,
                     {oldKey, oldPayload, newKey, oldPayload + step}))
          return false;
  return true;
}

} // namespace

std::optional<Selection> Selection::match(const Replacement &key,
                                          const Replacement *payload) {
  bool isFloat = isa<FloatType>(key.term.getType());
  for (bool isMax : {true, false})
    for (Tie tie : {Tie::First, Tie::Last, Tie::LeastPayload})
      for (bool prefersNan : {false, isFloat})
        if (Selection rule{isMax, tie, prefersNan};
            followsAlways(rule, key, payload))
          return rule;
  return std::nullopt;
}

Value Selection::buildWins(ImplicitLocOpBuilder &builder, Value key,
                           Value position, Value otherKey,
                           Value otherPosition) const {
  using enum arith::CmpFPredicate;
  using enum arith::CmpIPredicate;
  auto integers = [&](arith::CmpIPredicate predicate, Value x, Value y) {
    return arith::CmpIOp::create(builder, predicate, x, y).getResult();
  };
  auto floats = [&](arith::CmpFPredicate predicate, Value x, Value y) {
    return arith::CmpFOp::create(builder, predicate, x, y).getResult();
  };
  auto beats = [&](Value x, Value y) -> Value {
    if (!isa<FloatType>(x.getType()))
      return integers(isMax ? sgt : slt, x, y);
    // This holds if either is NaN, and the second test then decides.
    Value isBeyond = floats(isMax ? UGT : ULT, x, y);
    Value loser = prefersNan ? y : x;
    return arith::AndIOp::create(builder, isBeyond, floats(ORD, loser, loser));
  };
  Value wins = beats(key, otherKey), loses = beats(otherKey, key);
  Value winsTie =
      integers(tie == Tie::Last ? sgt : slt, position, otherPosition);
  Value stands = arith::XOrIOp::create(
      builder, loses, arith::ConstantIntOp::create(builder, 1, 1));
  return arith::OrIOp::create(builder, wins,
                              arith::AndIOp::create(builder, stands, winsTie));
}

} // namespace hetero::passes
