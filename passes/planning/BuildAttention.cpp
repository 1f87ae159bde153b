// Each factor of the result becomes an axis of the op. An input whose axis has
// several factors is expanded, which costs nothing whatever its strides.
//
// A few queries leave most of a tile's rows empty, so the heads that share
// their keys then join them: the op's queries are several factors. An input
// that has only some of those, as a mask may, is gathered.

#include "passes/planning/AttentionMatch.h"

#include "dialects/hetero/CodeSize.h"
#include "dialects/hetero/Limits.h"
#include "dialects/hetero/Views.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/TypeUtilities.h"
#include "passes/Int.h"
#include "passes/planning/ScalarSources.h"

using namespace mlir;

namespace hetero::passes {
namespace {

using ir::SizeFormula;
using AxisList = SmallVector<int64_t>;

/// The scores' code is unrolled for all that a thread holds of a tile, and each
/// tensor takes up to a dozen of a kernel's parameters.
constexpr int64_t kMaxScoreCodeSize = 1024;
constexpr size_t kMaxScoreInputs = 8;

int64_t extentOf(SizeFormula size) {
  return size.asConstant().value_or(ShapedType::kDynamic);
}

class AttentionBuilder {
public:
  explicit AttentionBuilder(AttentionMatch &match)
      : match(match), code(*match.code), factors(match.factors),
        builder(match.second->getLoc(), match.last) {}

  std::pair<ir::AttentionOp, Value> run();

private:
  FactorList mergeRows(ArrayRef<int64_t> list) const;
  int64_t axisOf(int64_t factor, std::array<int64_t, 2> matrix) const;
  Value castTo(Value tensor, ArrayRef<int64_t> shape);
  Value expand(Value tensor, ArrayRef<SmallVector<SizeFormula>> groups);
  bool addTensor(const PlacedValue &tensor, std::array<int64_t, 2> matrix);
  Value addArgument(Value input, AxisList axes);

  Value indexOf(int64_t factor);
  Value sizeInCode(SizeFormula size);
  Value read(const ElementCode::Argument &argument);
  bool buildScores();
  Value reshapeResult(Value result, const AxisFactors &placement);
  template <typename Op>
  Value finishInMap(Op last, Value means, ArrayRef<int64_t> order);

  const AttentionMatch &match;
  const ElementCode &code;
  IndexFactors &factors;
  Builder builder;
  Region scores;
  Builder inCode = builder;
  /// The one factor that stands for all of the match's rows.
  int64_t row = 0;
  FactorList batch;
  SmallVector<Value> inputs;
  SmallVector<AxisList> inputAxes;
};

FactorList AttentionBuilder::mergeRows(ArrayRef<int64_t> list) const {
  FactorList merged(list);
  auto found = std::ranges::search(merged, match.rows);
  if (!found.empty())
    merged.insert(merged.erase(found.begin(), found.end()), row);
  return merged;
}

/// `matrix` has the factors of the last two axes.
int64_t AttentionBuilder::axisOf(int64_t factor,
                                 std::array<int64_t, 2> matrix) const {
  FactorList all = batch;
  llvm::append_range(all, matrix);
  const int64_t *found = llvm::find(all, factor);
  return found == all.end() ? ir::kGatheredAxis : found - all.begin();
}

Value AttentionBuilder::castTo(Value tensor, ArrayRef<int64_t> shape) {
  RankedTensorType type = cast<RankedTensorType>(tensor.getType()).clone(shape);
  return type == tensor.getType()
             ? tensor
             : tensor::CastOp::create(builder, type, tensor);
}

/// Each axis becomes a group of axes. Null if a static size would become
/// dynamic, which upstream's op does not allow.
Value AttentionBuilder::expand(Value tensor,
                               ArrayRef<SmallVector<SizeFormula>> groups) {
  auto type = cast<RankedTensorType>(tensor.getType());
  AxisList before(type.getShape()), after;
  SmallVector<ReassociationIndices> parts;
  SmallVector<OpFoldResult> sizes;
  for (auto [whole, group] : llvm::zip_equal(before, groups)) {
    SizeFormula product = ir::productOf(builder.getContext(), group);
    if (ShapedType::isStatic(whole) && !product.equals(whole))
      return {};
    whole = extentOf(product);
    parts.emplace_back();
    for (SizeFormula size : group) {
      parts.back().push_back(std::ssize(after));
      after.push_back(extentOf(size));
    }
  }
  if (after.size() == before.size())
    return tensor;
  for (const SmallVector<SizeFormula> &group : groups)
    for (SizeFormula size : group)
      sizes.push_back(size.build(builder, builder.getLoc()));
  return tensor::ExpandShapeOp::create(builder, type.clone(after),
                                       castTo(tensor, before), parts, sizes);
}

/// Fails if an axis of the op does not stand for each of the tensor's factors.
bool AttentionBuilder::addTensor(const PlacedValue &tensor,
                                 std::array<int64_t, 2> matrix) {
  auto type = cast<RankedTensorType>(tensor.value.getType());
  AxisList axes;
  SmallVector<SmallVector<SizeFormula>> groups;
  for (auto [axis, own] : llvm::enumerate(tensor.placement)) {
    FactorList list = mergeRows(own);
    groups.emplace_back();
    for (int64_t factor : list) {
      axes.push_back(axisOf(factor, matrix));
      groups.back().push_back(factors.sizeOf({factor}));
    }
    if (list.size() < 2)
      groups.back() = {ir::formulaOf(tensor.value, static_cast<int64_t>(axis))};
    if (list.empty() && type.getDimSize(axis) != 1)
      return false;
    if (list.empty())
      axes.push_back(ir::kBroadcastAxis);
  }
  auto isRepeated = [&](int64_t axis) {
    return axis >= 0 && llvm::count(axes, axis) > 1;
  };
  if (ir::isGathered(axes) || std::ssize(axes) > ir::kMaxRank ||
      llvm::any_of(axes, isRepeated))
    return false;
  Value expanded = expand(tensor.value, groups);
  if (!expanded)
    return false;
  // Only the signature may have fixed a head size.
  AxisList shape(cast<ShapedType>(expanded.getType()).getShape());
  for (auto [size, axis] : llvm::zip_equal(shape, axes))
    if (matrix[1] != match.key && axis == axisOf(matrix[1], matrix))
      size = extentOf(factors.sizeOf({matrix[1]}));
  inputs.push_back(castTo(expanded, shape));
  inputAxes.push_back(axes);
  return true;
}

Value AttentionBuilder::addArgument(Value input, AxisList axes) {
  Type type = ir::getArgumentType(input.getType(), axes);
  inputs.push_back(input);
  inputAxes.push_back(std::move(axes));
  return scores.addArgument(type, builder.getLoc());
}

Value AttentionBuilder::sizeInCode(SizeFormula size) {
  if (std::optional<int64_t> constant = size.asConstant())
    return arith::ConstantIndexOp::create(inCode, *constant);
  return addArgument(
      getValueOrCreateConstantIndexOp(builder, builder.getLoc(),
                                      size.build(builder, builder.getLoc())),
      {});
}

Value AttentionBuilder::indexOf(int64_t factor) {
  const int64_t *found = llvm::find(match.rows, factor);
  bool isOfRow = found != match.rows.end();
  Int index(inCode, ir::IndexOp::create(
                        inCode, inCode.getIndexType(),
                        axisOf(isOfRow ? row : factor, {row, match.key}))
                        .getResult());
  if (!isOfRow)
    return index;
  index = index / sizeInCode(factors.sizeOf({found + 1, match.rows.end()}));
  return found == match.rows.begin()
             ? index
             : index % sizeInCode(factors.sizeOf({factor}));
}

/// The element for an argument of the matched code.
Value AttentionBuilder::read(const ElementCode::Argument &argument) {
  if (argument.isAccumulator)
    return scores.getArgument(0);
  if (!argument.value)
    return sizeInCode(argument.size);
  auto type = dyn_cast<RankedTensorType>(argument.value.getType());
  if (!type)
    return addArgument(argument.value, {});
  if (!argument.isGathered && addTensor(argument, {row, match.key}))
    return scores.addArgument(type.getElementType(), builder.getLoc());
  Value whole =
      addArgument(argument.value, AxisList(type.getRank(), ir::kGatheredAxis));
  if (argument.isGathered)
    return whole;
  SmallVector<Value> indices;
  for (const FactorList &list : argument.placement) {
    Int index = Int(inCode, 0).toIndex();
    for (int64_t factor : list)
      index = index * sizeInCode(factors.sizeOf({factor})) + indexOf(factor);
    indices.push_back(index);
  }
  return ir::ExtractOp::create(inCode, type.getElementType(), whole, indices);
}

/// Copies the ops that lead to the score.
bool AttentionBuilder::buildScores() {
  Value score = match.softmax.score;
  Type accumulator = code.getAccumulator().getType();
  inCode.createBlock(&scores, {}, accumulator, builder.getLoc());
  SetVector<Value> needed = findSources(score);
  if (!needed.contains(code.getAccumulator()) ||
      ir::elementBytes(stripFloatCasts(score).getType()) >
          ir::elementBytes(accumulator))
    return false;

  IRMapping mapping;
  auto isNeeded = [&](Value value) { return needed.contains(value); };
  for (Value argument : score.getParentBlock()->getArguments())
    if (isNeeded(argument))
      mapping.map(argument, read(*code.argumentOf(argument)));
  for (Operation &op : *score.getParentBlock()) {
    if (llvm::none_of(op.getResults(), isNeeded))
      continue;
    if (auto index = dyn_cast<ir::IndexOp>(op))
      mapping.map(index.getResult(), indexOf(index.getAxisAttr().getInt()));
    else
      inCode.clone(op, mapping);
  }
  ir::YieldOp::create(inCode,
                      ir::convertScalar(inCode, inCode.getLoc(),
                                        mapping.lookup(score), accumulator));
  for (Operation &op :
       llvm::make_early_inc_range(llvm::reverse(scores.front())))
    if (isOpTriviallyDead(&op))
      op.erase();
  return ir::expandedSize(scores) <= kMaxScoreCodeSize &&
         inputs.size() <= ir::AttentionOp::FirstOfScores + kMaxScoreInputs;
}

/// Gives the op's result one axis for each list of `placement`.
Value AttentionBuilder::reshapeResult(Value result,
                                      const AxisFactors &placement) {
  SmallVector<ReassociationIndices> joined;
  SmallVector<SmallVector<SizeFormula>> split(1);
  int64_t axis = 0;
  for (const FactorList &own : placement) {
    FactorList list = mergeRows(own);
    split.back().push_back(factors.sizeOf(list));
    if (list.empty())
      continue;
    // Without a factor for the queries, their axis of size 1 is the last but
    // one.
    size_t count =
        list.size() + (match.rows.empty() && list.back() == match.width);
    joined.emplace_back();
    for (; count > 0; --count)
      joined.back().push_back(axis++);
    split.emplace_back();
  }
  // Axes of size 1 at the end go with the one before them.
  SmallVector<SizeFormula> last = split.pop_back_val();
  split.back().append(last);
  if (std::ssize(joined) != axis)
    result = tensor::CollapseShapeOp::create(builder, result, joined);
  return expand(result, split);
}

/// Runs what the code of `last` does to the mean. Axis `i` of `means` is axis
/// `order[i]` of its result.
template <typename Op>
Value AttentionBuilder::finishInMap(Op last, Value means,
                                    ArrayRef<int64_t> order) {
  Region &rest = last->getRegion(0);
  Value mean = match.mean;
  SetVector<Value> needed;
  if (mean)
    needed = findSources(yieldedWith(mean), mean);
  needed.remove(mean);
  SmallVector<Value> reads = {means}, arguments;
  SmallVector<AxisList> axes = {AxisList(order)};
  for (auto [index, input, argument] :
       llvm::enumerate(last.getInputs(),
                       rest.getArguments().take_back(last.getInputs().size())))
    if (needed.contains(argument)) {
      reads.push_back(input);
      axes.emplace_back(last.getAxesOfInput(index));
      arguments.push_back(argument);
    }

  auto map = ir::MapOp::create(builder, last.getType(), reads, axes);
  Block &body = map.getBody().front();
  Builder inMap = Builder::atBlockEnd(map.getLoc(), &body);
  Value result = ir::convertScalar(inMap, map.getLoc(), body.getArgument(0),
                                   mean ? mean.getType()
                                        : last.getType().getElementType());
  if (mean) {
    IRMapping mapping;
    mapping.map(mean, result);
    mapping.map(arguments, body.getArguments().drop_front());
    for (Operation &op : rest.front())
      if (llvm::any_of(op.getResults(),
                       [&](Value value) { return needed.contains(value); }))
        inMap.clone(op, mapping);
    result = mapping.lookup(yieldedWith(mean));
  }
  ir::YieldOp::create(inMap, result);
  return map;
}

std::pair<ir::AttentionOp, Value> AttentionBuilder::run() {
  row = match.rows.size() == 1 ? match.rows.front()
                               : factors.add(factors.sizeOf(match.rows), true);
  // The op's result has the values' size last.
  AxisFactors placement = match.result.placement;
  AxisList order = llvm::to_vector(llvm::seq<int64_t>(std::ssize(placement)));
  if (!match.endsInWidth(placement)) {
    auto *own = llvm::find_if(placement, [&](const FactorList &list) {
      return !list.empty() && list.back() == match.width;
    });
    if (own == placement.end())
      return {};
    std::swap(order[own - placement.begin()], order.back());
    std::swap(*own, placement.back());
  }
  FactorList all = mergeRows(factors.join(placement));
  if (match.rows.empty())
    all.insert(all.end() - 1, row);
  batch = all;
  batch.pop_back();
  llvm::erase(batch, row);
  if (std::ssize(all) > ir::kMaxRank ||
      !addTensor(match.operands[0], {row, match.depth}) ||
      !addTensor(match.operands[1], {match.key, match.depth}) ||
      !addTensor(match.operands[2], {match.key, match.width}) || !buildScores())
    return {};

  AxisList shape;
  SmallVector<Value> sizes;
  for (int64_t factor : all) {
    SizeFormula size = factors.sizeOf({factor});
    shape.push_back(extentOf(size));
    if (!size.asConstant())
      sizes.push_back(getValueOrCreateConstantIndexOp(
          builder, builder.getLoc(), size.build(builder, builder.getLoc())));
  }
  auto wanted = cast<RankedTensorType>(match.result.value.getType());
  Type element = match.needsMap ? code.getAccumulator().getType()
                                : wanted.getElementType();
  int64_t queryAxis = llvm::find(all, row) - all.begin();
  auto isTf32 = [](ir::GemmOp gemm) {
    return gemm.getPrecision() == ir::Precision::Tf32;
  };
  auto op = ir::AttentionOp::create(
      builder, TypeRange(RankedTensorType::get(shape, element)), inputs, sizes,
      ir::getAxesAttr(builder.getContext(), inputAxes), match.weights,
      queryAxis == std::ssize(batch) ? IntegerAttr()
                                     : builder.getI64IntegerAttr(queryAxis),
      match.softmax.zeroIfMasked, isTf32(match.first) && isTf32(match.second),
      /*slices=*/false, ir::ScheduleAttr());
  op.getScores().takeBody(scores);
  Value result = reshapeResult(op.getResult(0), placement);
  if (!result)
    return {};
  if (!match.needsMap)
    return {op, castTo(result, wanted.getShape())};
  auto map = dyn_cast<ir::MapOp>(match.last);
  return {op, map ? finishInMap(map, result, order)
                  : finishInMap(match.second, result, order)};
}

} // namespace

std::pair<ir::AttentionOp, Value> buildAttention(AttentionMatch &match) {
  return AttentionBuilder(match).run();
}

} // namespace hetero::passes
