// A reduction's body may mix the work on each element with the combining:
//
//   for i, j: out[i] = out[i] + x[i, j] * x[i, j] * s
//
// Threads can share a row only if the two are apart, so this becomes
//
//   %terms = map x[i, j] * x[i, j] * s
//   %sums  = reduce %terms over [1] init 0 unordered { addf }
//   %new   = map out[i] + %sums[i]
//
//  1. Each accumulator that is recognised gets an unordered reduction of its
//     own. One that is unused, such as the arg-max that PyTorch exports with
//     every maximum, is then dead code.
//  2. `accumulator op term` is recognised for each associative and commutative
//     op. An init that may not be repeated is combined afterwards, by a map.
//  3. A body that chooses one element (Selections.h) is recognised if it starts
//     from constants. The elements' positions break its ties.
//  4. Under rules 2 and 3, floats narrower than f32 accumulate in f32.
//  5. All other accumulators come from one reduction that keeps the order.

#include "passes/frontend/Reductions.h"

#include "passes/frontend/Cleanup.h"
#include "passes/frontend/Constants.h"
#include "passes/frontend/ScalarCode.h"
#include "passes/frontend/Selections.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringSwitch.h"

using namespace mlir;

namespace hetero::passes {
namespace {

using Kind = arith::AtomicRMWKind;

/// No spelling of an arg-max has more terms, and each pair of them is tried.
constexpr size_t kMaxSelectionTerms = 6;

std::optional<Kind> kindOf(Operation *op) {
  return StringSwitch<std::optional<Kind>>(op->getName().getStringRef())
      .Case("arith.addf", Kind::addf)
      .Case("arith.mulf", Kind::mulf)
      .Case("arith.maximumf", Kind::maximumf)
      .Case("arith.minimumf", Kind::minimumf)
      .Case("arith.maxnumf", Kind::maxnumf)
      .Case("arith.minnumf", Kind::minnumf)
      .Case("arith.addi", Kind::addi)
      .Case("arith.muli", Kind::muli)
      .Case("arith.maxsi", Kind::maxs)
      .Case("arith.minsi", Kind::mins)
      .Case("arith.maxui", Kind::maxu)
      .Case("arith.minui", Kind::minu)
      .Case("arith.andi", Kind::andi)
      .Case("arith.ori", Kind::ori)
      .Case("arith.xori", Kind::xori)
      .Default(std::nullopt);
}

/// The op that gives a selection's key.
Kind kindOf(const Selection &rule, Type type) {
  if (!isa<FloatType>(type))
    return rule.isMax ? Kind::maxs : Kind::mins;
  if (rule.prefersNan)
    return rule.isMax ? Kind::maximumf : Kind::minimumf;
  return rule.isMax ? Kind::maxnumf : Kind::minnumf;
}

bool isIdempotent(Kind kind) {
  return !llvm::is_contained(
      {Kind::addf, Kind::mulf, Kind::addi, Kind::muli, Kind::xori}, kind);
}

bool isIdentity(Kind kind, Value scalar) {
  if (kind == Kind::addf || kind == Kind::mulf)
    return kind == Kind::addf ? matchPattern(scalar, m_AnyZeroFloat())
                              : matchPattern(scalar, m_OneFloat());
  return kind == Kind::muli ? matchPattern(scalar, m_One())
                            : matchPattern(scalar, m_Zero());
}

/// Rule 4, for the elements of `value`.
Type accumulatorTypeOf(Value value) {
  Type type = ScalarCode::getStorageType(getElementTypeOrSelf(value));
  return isa<FloatType>(type) && type.getIntOrFloatBitWidth() < 32
             ? Float32Type::get(type.getContext())
             : type;
}

/// Converts between a type and the wider one that holds it.
Value convert(OpBuilder &builder, Value value, Type type) {
  return ir::convertScalar(builder, value.getLoc(), value, type,
                           /*isUnsigned=*/value.getType().isInteger(1));
}

/// The scalar that fills `init`, or else `init`.
Value lookThroughFill(OpBuilder &builder, Value init) {
  Value source = init;
  while (auto map = source.getDefiningOp<ir::MapOp>()) {
    Value yielded = map.getBody().front().getTerminator()->getOperand(0);
    if (auto constant = yielded.getDefiningOp<arith::ConstantOp>())
      return builder.clone(*constant)->getResult(0);
    auto argument = dyn_cast<BlockArgument>(yielded);
    if (!argument)
      return init;
    source = map.getInputs()[argument.getArgNumber()];
  }
  return isa<ShapedType>(source.getType()) ? init : source;
}

Value combineAll(OpBuilder &builder, Location loc, Kind kind, Value terms,
                 Value init, ArrayRef<int64_t> axes) {
  auto op = ir::ReduceOp::create(builder, loc, terms, init, axes);
  op.setUnordered(true);
  Block &body = op.getBody().front();
  auto inner = OpBuilder::atBlockEnd(&body);
  ir::YieldOp::create(inner, loc,
                      arith::getReductionOp(kind, inner, loc,
                                            body.getArgument(0),
                                            body.getArgument(1)));
  return op.getResult(0);
}

class FoldBuilder {
public:
  FoldBuilder(OpBuilder &builder, Location loc, const Fold &fold)
      : builder(builder), loc(loc), fold(fold),
        nexts(fold.body.getTerminator()->getOperands()) {
    carried.insert_range(fold.accumulators);
    for (Operation &op : fold.body)
      if (llvm::any_of(op.getOperands(),
                       [&](Value operand) { return !isTerm(operand); }))
        carried.insert_range(op.getResults());
    for (Value init : fold.inits)
      inits.push_back(lookThroughFill(builder, init));
    for (auto [loop, size] : llvm::enumerate(fold.sizes))
      if (!llvm::is_contained(fold.reduced, loop))
        keptSizes.push_back(size);
  }

  /// Null for each accumulator that is not recognised.
  SmallVector<Value> buildUnordered();
  ValueRange buildOrdered();

private:
  bool isTerm(Value value) const { return !carried.contains(value); }
  SetVector<Value> termsOf(ValueRange values) const;
  Value buildTerm(Value term);
  Value buildPositions();
  Value buildCombined(size_t index, Kind kind, Value term);
  Value buildPayload(const Selection &rule, size_t keyIndex, Value key,
                     size_t index, Value payload);
  Value matchCombined(size_t index);
  void matchSelection(size_t keyIndex, MutableArrayRef<Value> results);
  Replacement choiceOf(size_t index, Value term) const {
    return {fold.accumulators[index], term, nexts[index]};
  }

  OpBuilder &builder;
  Location loc;
  const Fold &fold;
  ValueRange nexts;
  DenseSet<Value> carried; ///< The values that depend on an accumulator.
  SmallVector<Value> inits;
  SmallVector<OpFoldResult> keptSizes;
};

/// The terms, other than constants, that meet an accumulator on the way to
/// `values`.
SetVector<Value> FoldBuilder::termsOf(ValueRange values) const {
  SetVector<Value> slice(values.begin(), values.end()), terms;
  for (size_t next = 0; next < slice.size(); ++next) {
    Value value = slice[next];
    if (isTerm(value) && !matchPattern(value, m_Constant()))
      terms.insert(value);
    else if (Operation *source = value.getDefiningOp())
      slice.insert_range(source->getOperands());
  }
  return terms;
}

/// In the type that it is accumulated in.
Value FoldBuilder::buildTerm(Value term) {
  ScalarCode code(loc);
  Value element =
      code.read(fold.buildTerm(term), identityAxes(std::ssize(fold.sizes)));
  return lookThroughCopy(code.finishMap(
      builder, convert(code.builder(), element, accumulatorTypeOf(term)),
      fold.sizes));
}

/// Rule 2.
Value FoldBuilder::buildCombined(size_t index, Kind kind, Value term) {
  Type type = accumulatorTypeOf(term);
  Value init = inits[index];
  bool isScalar = !isa<ShapedType>(init.getType());
  bool startsFromInit = isScalar && isIdempotent(kind);
  Value start = startsFromInit
                    ? convert(builder, init, type)
                    : arith::getIdentityValue(kind, type, builder, loc);
  Value total =
      combineAll(builder, loc, kind, buildTerm(term), start, fold.reduced);

  ScalarCode code(loc);
  OpBuilder &inner = code.builder();
  Value element = code.read(total, identityAxes(rankOf(total)));
  if (!startsFromInit && !(isScalar && isIdentity(kind, init))) {
    Value first = code.read(init, identityAxes(rankOf(init)));
    element = arith::getReductionOp(kind, inner, loc,
                                    convert(inner, first, type), element);
  }
  element = convert(inner, element, ScalarCode::getStorageType(term.getType()));
  return lookThroughCopy(code.finishMap(builder, element, keptSizes));
}

Value FoldBuilder::matchCombined(size_t index) {
  Operation *op = nexts[index].getDefiningOp();
  std::optional<Kind> kind = op ? kindOf(op) : std::nullopt;
  Value accumulator = fold.accumulators[index];
  if (!kind || !llvm::is_contained(op->getOperands(), accumulator))
    return {};
  Value term = op->getOperand(op->getOperand(0) == accumulator ? 1 : 0);
  // Booleans may be held in bytes, on which only logic acts alike.
  bool isLogic = isa<arith::AndIOp, arith::OrIOp, arith::XOrIOp>(op);
  if (!isTerm(term) || (term.getType().isInteger(1) && !isLogic))
    return {};
  return buildCombined(index, *kind, term);
}

/// The number of each element among those that it is reduced with.
Value FoldBuilder::buildPositions() {
  ScalarCode code(loc);
  OpBuilder &inner = code.builder();
  Value position = code.position(ir::kBroadcastAxis);
  for (int64_t loop : fold.reduced) {
    Value size = code.read(
        getValueOrCreateConstantIndexOp(builder, loc, fold.sizes[loop]));
    Value skipped = inner.createOrFold<arith::MulIOp>(loc, position, size);
    position =
        inner.createOrFold<arith::AddIOp>(loc, skipped, code.position(loop));
  }
  Type type = inner.getIntegerType(fold.reduced.size() == 1 ? 32 : 64);
  return code.finishMap(builder, convert(inner, position, type), fold.sizes);
}

/// Rule 3. The second accumulator breaks ties, and the last is the payload.
Value FoldBuilder::buildPayload(const Selection &rule, size_t keyIndex,
                                Value key, size_t index, Value payload) {
  SmallVector<Value> inputs = {buildTerm(key), fold.buildTerm(payload)};
  SmallVector<Value> starts = {
      convert(builder, inits[keyIndex], accumulatorTypeOf(key)), inits[index]};
  if (rule.tie != Selection::Tie::LeastPayload) {
    Value positions = buildPositions();
    inputs.insert(inputs.begin() + 1, positions);
    starts.insert(starts.begin() + 1,
                  arith::ConstantIntOp::create(
                      builder, loc, getElementTypeOrSelf(positions), -1));
  }
  auto op = ir::ReduceOp::create(builder, loc, inputs, starts, fold.reduced);
  op.setUnordered(true);
  Block &body = op.getBody().front();
  auto inner = ImplicitLocOpBuilder::atBlockEnd(loc, &body);
  ValueRange old = body.getArguments().take_front(inputs.size());
  ValueRange met = body.getArguments().take_back(inputs.size());
  Value wins = rule.buildWins(inner, met[0], met[1], old[0], old[1]);
  SmallVector<Value> chosen;
  for (auto [element, accumulator] : llvm::zip(met, old))
    chosen.push_back(
        arith::SelectOp::create(inner, wins, element, accumulator));
  ir::YieldOp::create(inner, chosen);
  return op.getResults().back();
}

/// Fills in the results that are the key at `keyIndex`, or payloads of it.
void FoldBuilder::matchSelection(size_t keyIndex,
                                 MutableArrayRef<Value> results) {
  SetVector<Value> keys = termsOf(nexts[keyIndex]);
  Type type = nexts[keyIndex].getType();
  if (keys.size() > kMaxSelectionTerms || type.isInteger(1) ||
      !matchPattern(inits[keyIndex], m_Constant()) ||
      matchPattern(inits[keyIndex], m_NaNFloat()))
    return;
  for (Value term : keys) {
    if (term.getType() != type)
      continue;
    Replacement key = choiceOf(keyIndex, term);
    std::optional<Selection> keyRule = Selection::match(key, nullptr);
    for (auto [index, result] : llvm::enumerate(results)) {
      if (result || index == keyIndex ||
          isa<ShapedType>(inits[index].getType()))
        continue;
      SetVector<Value> payloads = termsOf(nexts[index]);
      for (Value given :
           payloads.getArrayRef().take_front(kMaxSelectionTerms)) {
        Replacement payload = choiceOf(index, given);
        if (result || given == term ||
            given.getType() != payload.next.getType())
          continue;
        std::optional<Selection> rule = Selection::match(key, &payload);
        if (!rule || (rule->tie == Selection::Tie::LeastPayload &&
                      isa<FloatType>(given.getType())))
          continue;
        result = buildPayload(*rule, keyIndex, term, index, given);
        keyRule = rule;
      }
    }
    if (keyRule && !results[keyIndex])
      results[keyIndex] = buildCombined(keyIndex, kindOf(*keyRule, type), term);
  }
}

SmallVector<Value> FoldBuilder::buildUnordered() {
  SmallVector<Value> results;
  for (size_t index : llvm::seq(nexts.size()))
    results.push_back(matchCombined(index));
  for (size_t index : llvm::seq(std::min(nexts.size(), kMaxSelectionTerms)))
    if (llvm::is_contained(results, Value()))
      matchSelection(index, results);
  return results;
}

/// Rule 5.
ValueRange FoldBuilder::buildOrdered() {
  SetVector<Value> terms = termsOf(nexts);
  SmallVector<Value> inputs = llvm::map_to_vector(terms, fold.buildTerm);
  // A body that only counts still needs an input, for the sizes.
  if (inputs.empty())
    inputs.push_back(
        createZeros(builder, loc, builder.getI32Type(), fold.sizes));
  auto op = ir::ReduceOp::create(builder, loc, inputs, inits, fold.reduced);
  Block &body = op.getBody().front();
  auto inner = OpBuilder::atBlockEnd(&body);
  IRMapping mapping;
  SmallVector<Value> olds(fold.accumulators);
  llvm::append_range(olds, terms);
  for (auto [old, argument] : llvm::zip(olds, body.getArguments()))
    mapping.map(old, convert(inner, argument, old.getType()));
  // A term that is no input is a constant, or is not needed.
  auto copyConstants = [&](ValueRange operands) {
    for (Value operand : operands)
      if (!mapping.contains(operand) && matchPattern(operand, m_Constant()))
        inner.clone(*operand.getDefiningOp(), mapping);
    return llvm::all_of(operands,
                        [&](Value value) { return mapping.contains(value); });
  };
  for (Operation &scalar : fold.body.without_terminator())
    if (!isTerm(scalar.getResult(0)) && copyConstants(scalar.getOperands()))
      inner.clone(scalar, mapping);
  copyConstants(nexts);
  SmallVector<Value> yielded;
  for (auto [next, init] : llvm::zip(nexts, inits))
    yielded.push_back(
        convert(inner, mapping.lookup(next), getElementTypeOrSelf(init)));
  ir::YieldOp::create(inner, loc, yielded);
  eraseDeadOps(body);
  return op.getResults();
}

void fillGaps(MutableArrayRef<Value> results, ValueRange others) {
  for (auto [result, other] : llvm::zip_equal(results, others))
    result = result ? result : other;
}

} // namespace

SmallVector<Value> buildReduction(OpBuilder &builder, Location loc,
                                  const Fold &fold) {
  FoldBuilder folder(builder, loc, fold);
  SmallVector<Value> results = folder.buildUnordered();
  if (llvm::is_contained(results, Value()))
    fillGaps(results, folder.buildOrdered());
  return results;
}

SmallVector<Value> simplifyReduction(OpBuilder &builder, ir::ReduceOp op,
                                     SizeTracer &sizes) {
  auto isWide = [](Value init) {
    return accumulatorTypeOf(init) == init.getType();
  };
  if (op.getSlices() ||
      (op.getUnordered() && llvm::all_of(op.getInits(), isWide)))
    return op.getResults();

  Block &body = op.getBody().front();
  size_t count = op.getNumResults();
  SmallVector<OpFoldResult> loops =
      sizes.buildSizes(builder, op.getInputs().front());
  auto buildTerm = [&](Value term) {
    ScalarCode code(op.getLoc());
    IRMapping mapping;
    for (auto [argument, input] :
         llvm::zip(body.getArguments().drop_front(count), op.getInputs()))
      mapping.map(argument, code.read(input, identityAxes(rankOf(input))));
    // The copies of the ops that use an accumulator are dead, and are erased.
    for (Operation &scalar : body.without_terminator())
      code.builder().clone(scalar, mapping);
    return lookThroughCopy(
        code.finishMap(builder, mapping.lookup(term), loops));
  };
  Fold fold{body,  body.getArguments().take_front(count), op.getInits(),
            loops, llvm::to_vector(op.getAxes()),         buildTerm};
  SmallVector<Value> results =
      FoldBuilder(builder, op.getLoc(), fold).buildUnordered();
  fillGaps(results, op.getResults());
  return results;
}

Value buildSoftmax(OpBuilder &builder, Location loc, Value input, int64_t axis,
                   Type element, SizeTracer &sizes) {
  SmallVector<OpFoldResult> shape = sizes.buildSizes(builder, input);
  Type type = accumulatorTypeOf(input);
  Axes all = identityAxes(rankOf(input)), rows = all;
  rows.erase(rows.begin() + axis);
  auto combine = [&](Kind kind, Value terms, double start) {
    Value init = arith::ConstantOp::create(builder, loc,
                                           builder.getFloatAttr(type, start));
    return combineAll(builder, loc, kind, terms, init, axis);
  };

  // `maxnumf` is the faster maximum, and a NaN reaches the sum in any case.
  ScalarCode widen(loc);
  Value wide = lookThroughCopy(
      widen.finishMap(builder, widen.readAs(type, input, all), shape));
  Value max = combine(Kind::maxnumf, wide, -HUGE_VAL);

  ScalarCode raise(loc);
  Value x = raise.read(wide, all);
  x = arith::SubFOp::create(raise.builder(), loc, x, raise.read(max, rows));
  Value powers = raise.finishMap(
      builder, math::ExpOp::create(raise.builder(), loc, x), shape);
  Value sum = combine(Kind::addf, powers, 0);

  ScalarCode invert(loc);
  Value one = arith::ConstantOp::create(invert.builder(), loc,
                                        builder.getFloatAttr(type, 1));
  Value inverse = arith::DivFOp::create(
      invert.builder(), loc, one, invert.read(sum, identityAxes(rankOf(sum))));
  Value factors =
      invert.finishMap(builder, inverse, sizes.buildSizes(builder, sum));

  ScalarCode scale(loc);
  Value y = scale.read(powers, all);
  y = arith::MulFOp::create(scale.builder(), loc, y, scale.read(factors, rows));
  return scale.finishMap(builder, convert(scale.builder(), y, element), shape);
}

} // namespace hetero::passes
