// With causal attention, a tile of queries meets three kinds of steps:
//
//   keys     0 ........... | ... | ............ end
//            all visible     edge  all masked
//
//  1. Steps whose keys are all masked are skipped.
//  2. The bounds (ScoreCode.h) are tested only in the steps at an edge, and so
//     is the end of the keys. A CPU tests the bounds in every step, and its
//     loops stop at the end by themselves.
//  3. Other conditions, such as a mask in memory, are tested in every step.
//  4. A scale is left to the softmax, which multiplies by log2(e) anyway. It
//     must keep the order of the scores, so one that turns out to be negative
//     is applied as if every step were at an edge.

#include "passes/tiling/TileScores.h"

#include "dialects/hetero/MatrixInstruction.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/SetVector.h"

using namespace mlir;

namespace hetero::passes {
namespace {

/// The least scale that is left to the softmax.
constexpr double kLeastScale = 0x1p-64;

Int signedMin(Builder &builder, Int x, Int y) {
  return {builder, builder.createOrFold<arith::MinSIOp>(x, y)};
}
Int signedMax(Builder &builder, Int x, Int y) {
  return {builder, builder.createOrFold<arith::MaxSIOp>(x, y)};
}

Value realOf(Builder &builder, Type type, double value) {
  return arith::ConstantOp::create(builder, builder.getFloatAttr(type, value));
}

} // namespace

ScoreTiler::ScoreTiler(KernelBuilder &kernel, ir::AttentionOp op,
                       const ScoreCode &code, const ir::Schedule &schedule,
                       ArrayRef<Coordinate> at, Int queries, Int keys)
    : kernel(kernel), builder(kernel.builder), op(op), code(code),
      schedule(schedule), at(at), keys(keys), seen{Int(builder, 0), keys},
      seenByAll(seen) {
  for (const ScoreCondition &condition : code.conditions)
    if (condition.bound)
      narrowKeys(*condition.bound, queries);
  seen[1] = signedMax(builder, seen[1], Int(builder, 0));
  seen[0] = seen[0].min(seen[1]) / schedule.tile[2] * schedule.tile[2];
  findScale();
  this->at.emplace_back();
}

Value ScoreTiler::inputOf(BlockArgument argument) {
  return op.getInputs()[ir::AttentionOp::FirstOfScores +
                        argument.getArgNumber() - 1];
}

ArrayRef<int64_t> ScoreTiler::axesOf(BlockArgument argument) {
  return op.getAxesOfInput(ir::AttentionOp::FirstOfScores +
                           argument.getArgNumber() - 1);
}

/// Copies the code that leads to `value`. `mapping` has the arguments that vary
/// within a tile, and those are needed only inside a `tile.map`.
Value ScoreTiler::copy(Value value, IRMapping &mapping) {
  value = code.resolve(value);
  if (Value known = mapping.lookupOrNull(value))
    return known;
  Value result;
  if (auto argument = dyn_cast<BlockArgument>(value)) {
    result = kernel.scalar(inputOf(argument));
    if (isa<tile::ViewType>(result.getType()) &&
        !ir::isGathered(axesOf(argument))) {
      SmallVector<Value> indices;
      for (int64_t axis : axesOf(argument))
        indices.push_back(
            (axis < 0 ? Int(builder, 0) : Int(builder, at[axis].origin))
                .toIndex());
      result =
          tile::ExtractOp::create(builder, value.getType(), result, indices);
    }
  } else if (auto index = value.getDefiningOp<ir::IndexOp>()) {
    const Coordinate &coordinate = at[index.getAxis()];
    Int position(builder, coordinate.origin);
    if (coordinate.tileAxis >= 0)
      position =
          position + builder.getBlock()->getArgument(coordinate.tileAxis);
    result = position.toIndex();
  } else {
    Operation *source = value.getDefiningOp();
    SmallVector<Value> operands = llvm::map_to_vector(
        source->getOperands(), [&](Value x) { return copy(x, mapping); });
    Operation *own =
        isa<ir::ExtractOp>(source)
            ? tile::ExtractOp::create(builder, value.getType(), operands[0],
                                      ArrayRef(operands).drop_front())
            : builder.clone(*source);
    own->setOperands(operands);
    result = own->getResult(cast<OpResult>(value).getResultNumber());
  }
  mapping.map(value, result);
  return result;
}

/// Rule 1. The bound is least or greatest for the tile's first or last query.
void ScoreTiler::narrowKeys(const LinearIndex &bound, Int queries) {
  constexpr int64_t kSafe = LinearIndex::kSafeMagnitude;
  Int isSafe = (keys < kSafe) & (queries < kSafe);
  Int offset(builder, bound.constant);
  for (auto [value, sign] : bound.terms) {
    Int term(builder, copy(value, uniforms));
    isSafe = isSafe & (term + kSafe < 2 * kSafe);
    offset = offset + term.to(builder.getI32Type()) * sign;
  }
  const Coordinate &rows = at[op.getBatchRank()];
  Int first(builder, rows.origin);
  Int last = (first + rows.extent).min(queries) - 1;
  Int least = (bound.query > 0 ? first : last) * bound.query + offset;
  Int most = (bound.query > 0 ? last : first) * bound.query + offset;
  Int zero(builder, 0);
  if (bound.key < 0) {
    seen[1] = signedMin(builder, seen[1], isSafe.select(most + 1, keys));
    seenByAll[1] =
        signedMin(builder, seenByAll[1], isSafe.select(least + 1, 0));
  } else {
    seen[0] = signedMax(builder, seen[0], isSafe.select(zero - most, 0));
    seenByAll[0] =
        signedMax(builder, seenByAll[0], isSafe.select(zero - least, keys));
  }
}

/// Rule 4.
void ScoreTiler::findScale() {
  Type type = op.getAccumulatorType();
  Value one = scale = realOf(builder, type, 1);
  if (!code.scale)
    return;
  Value given = copy(code.scale, uniforms);
  if (code.dividesByScale)
    given = builder.createOrFold<arith::DivFOp>(one, given);
  auto compare = [&](arith::CmpFPredicate predicate, Value limit) {
    return Int(builder,
               builder.createOrFold<arith::CmpFOp>(predicate, given, limit));
  };
  Int isUsual =
      compare(arith::CmpFPredicate::OLE, one) &
      compare(arith::CmpFPredicate::OGE, realOf(builder, type, kLeastScale));
  if (matchPattern(isUsual.get(), m_Zero()))
    return;
  isScaleTaken = true;
  scale = builder.createOrFold<arith::SelectOp>(isUsual, given, one);
  if (matchPattern(isUsual.get(), m_One()))
    return;
  isScaleOdd = isUsual ^ 1;
  oddScale = arith::SelectOp::create(builder, isUsual, one, given);
}

/// A map of `tile`, whose element stands for the code's product. `finish` gets
/// that element and the `wanted` values of the code.
Value ScoreTiler::mapTile(Value tile, ArrayRef<Value> wanted, Finish finish) {
  SetVector<Value> needed;
  for (Value value : wanted)
    needed.insert(code.resolve(value));
  for (size_t next = 0; next < needed.size(); ++next)
    if (Operation *source = needed[next].getDefiningOp())
      for (Value operand : source->getOperands())
        needed.insert(code.resolve(operand));

  VectorType type = tile::tileTypeOf(tile);
  SmallVector<Value> tiles = {tile};
  SmallVector<Value> arguments = {op.getScores().getArgument(0)};
  for (BlockArgument argument : op.getScores().getArguments().drop_front())
    if (needed.contains(argument))
      for (Value loaded : kernel.loadInput(inputOf(argument), axesOf(argument),
                                           at, type.getShape())) {
        tiles.push_back(loaded);
        arguments.push_back(argument);
      }
  return kernel.map(tiles, type, [&](ValueRange x) {
    IRMapping mapping = uniforms;
    mapping.map(arguments, x);
    return finish(x[0], llvm::map_to_vector(wanted, [&](Value value) {
                    return copy(value, mapping);
                  }));
  });
}

/// Applies the conditions of rule 2, or else those of rule 3.
Value ScoreTiler::mask(Value scores, bool isAtEdge) {
  SmallVector<Value> values;
  SmallVector<bool> truths;
  for (const ScoreCondition &condition : code.conditions)
    if (condition.bound.has_value() == isAtEdge) {
      values.push_back(condition.value);
      truths.push_back(condition.truth);
    }
  std::optional<int64_t> count = getConstantIntValue(keys.get());
  bool overhangs = isAtEdge && !schedule.mma().isSingleThreaded &&
                   (!count || *count % schedule.tile[2] != 0);
  bool scales = isAtEdge && oddScale;
  if (values.empty() && !overhangs && !scales)
    return scores;
  Int left = keys - at.back().origin;
  return mapTile(scores, values, [&](Value score, ValueRange conditions) {
    Int isVisible = Int(builder, 0).equals(0);
    if (overhangs)
      isVisible = left.exceeds(builder.getBlock()->getArgument(1));
    for (auto [condition, truth] : llvm::zip_equal(conditions, truths))
      isVisible = isVisible & (Int(builder, condition) ^ (truth ? 0 : 1));
    if (scales)
      score = arith::MulFOp::create(builder, score, oddScale);
    return builder.createOrFold<arith::SelectOp>(
        isVisible, score, realOf(builder, score.getType(), -HUGE_VAL));
  });
}

Value ScoreTiler::compute(Value products, const Coordinate &key) {
  at.back() = key;
  Value scores = products;
  if (!isScaleTaken && code.plainScore != op.getScores().getArgument(0))
    scores = mapTile(products, code.plainScore,
                     [](Value, ValueRange plain) { return plain[0]; });

  if (schedule.mma().isSingleThreaded) {
    scores = mask(mask(scores, /*isAtEdge=*/true), /*isAtEdge=*/false);
    return scores == products
               ? scores
               : tile::KeepOp::create(builder, scores.getType(), scores);
  }
  if (scores != products)
    scores = tile::KeepOp::create(builder, scores.getType(), scores);
  Int first(builder, key.origin);
  Value isAtEdge =
      arith::OrIOp::create(builder, seenByAll[0].exceeds(first),
                           (first + key.extent).exceeds(seenByAll[1]));
  if (isScaleOdd)
    isAtEdge = arith::OrIOp::create(builder, isAtEdge, isScaleOdd);
  auto branch = scf::IfOp::create(builder, scores.getType(), isAtEdge,
                                  /*withElseRegion=*/true);
  builder.setInsertionPointToStart(branch.elseBlock());
  scf::YieldOp::create(builder, scores);
  builder.setInsertionPointToStart(branch.thenBlock());
  Value masked = mask(scores, /*isAtEdge=*/true);
  scf::YieldOp::create(builder, masked);
  builder.setInsertionPointAfter(branch);
  if (masked == scores)
    branch.erase();
  else
    scores = branch.getResult(0);
  return mask(scores, /*isAtEdge=*/false);
}

} // namespace hetero::passes
