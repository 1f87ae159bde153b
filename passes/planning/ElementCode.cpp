#include "passes/planning/ElementCode.h"

#include "dialects/hetero/StridedView.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace hetero::passes {
namespace {

using ir::SizeFormula;

/// Of maps and reshapes, one behind another.
constexpr int kMaxDepth = 24;
/// Of the ops that are copied, before equal ones are merged.
constexpr int64_t kMaxOps = 1024;

AxisFactors follow(ArrayRef<int64_t> axes, const AxisFactors &placement) {
  AxisFactors own;
  for (int64_t axis : axes)
    own.push_back(axis < 0 ? FactorList() : placement[axis]);
  return own;
}

/// A scalar constant, a cast of one, or the one element of a constant tensor.
TypedAttr findConstant(Value value) {
  TypedAttr constant;
  if (matchPattern(value, m_Constant(&constant))) {
    auto splat = dyn_cast<SplatElementsAttr>(constant);
    return splat ? splat.getSplatValue<TypedAttr>() : constant;
  }
  Operation *op = value.getDefiningOp();
  SmallVector<OpFoldResult> folded;
  if (!isa_and_present<CastOpInterface>(op) ||
      isa<ShapedType>(value.getType()) ||
      !matchPattern(op->getOperand(0), m_Constant(&constant)) ||
      failed(op->fold({constant}, folded)) || folded.size() != 1)
    return {};
  return dyn_cast_if_present<TypedAttr>(dyn_cast<Attribute>(folded.front()));
}

/// Sees through the gathers that only move elements. An exporter writes a
/// broadcast of run-time sizes as one, with `size == 1 ? 0 : i` for an index.
class GatherTracer {
public:
  GatherTracer(ir::MapOp map, const AxisFactors &placement,
               IndexFactors &factors)
      : map(map), placement(placement), factors(factors) {}

  std::optional<PlacedValue> trace(ir::ExtractOp extract) {
    PlacedValue source{inputOf(extract.getTensor())};
    for (auto [axis, index] : llvm::enumerate(extract.getIndices())) {
      std::optional<FactorList> list = traceIndex(index);
      if (!list || !factors.sizeOf(*list).equals(factors.sizeOf(
                       source.value, static_cast<int64_t>(axis))))
        return std::nullopt;
      source.placement.push_back(*list);
    }
    return source;
  }

private:
  Value inputOf(Value argument) {
    return map.getInputs()[cast<BlockArgument>(argument).getArgNumber()];
  }

  SizeFormula traceNumber(Value number) {
    if (APInt constant; matchPattern(number, m_ConstantInt(&constant)))
      return SizeFormula::ofConstant(map.getContext(), constant.getSExtValue());
    Operation *op = number.getDefiningOp();
    if (!op)
      return inputOf(number).getType().isIndex()
                 ? factors.valueOf(inputOf(number))
                 : SizeFormula();
    if (!isa<arith::AddIOp, arith::MulIOp>(op) || --budget < 0)
      return {};
    return SizeFormula::apply(
        isa<arith::AddIOp>(op) ? "+" : "*",
        {traceNumber(op->getOperand(0)), traceNumber(op->getOperand(1))});
  }

  /// Where the size is 1, the index is 0 in either case.
  std::optional<FactorList> traceBroadcast(arith::SelectOp select) {
    auto test = select.getCondition().getDefiningOp<arith::CmpIOp>();
    std::optional<FactorList> list = traceIndex(select.getFalseValue());
    if (list && test && test.getPredicate() == arith::CmpIPredicate::eq &&
        matchPattern(test.getRhs(), m_One()) &&
        matchPattern(select.getTrueValue(), m_Zero()) &&
        traceNumber(test.getLhs()).equals(factors.sizeOf(*list)))
      return list;
    return std::nullopt;
  }

  std::optional<FactorList> traceIndex(Value index) {
    Operation *op = index.getDefiningOp();
    if (matchPattern(index, m_Zero()))
      return FactorList();
    if (auto position = dyn_cast_if_present<ir::IndexOp>(op))
      return placement[position.getAxis()];
    if (auto select = dyn_cast_if_present<arith::SelectOp>(op))
      return traceBroadcast(select);
    if (!isa_and_present<arith::DivUIOp, arith::RemUIOp>(op))
      return std::nullopt;
    std::optional<FactorList> outer = traceIndex(op->getOperand(0));
    if (!outer)
      return std::nullopt;
    auto inner = factors.splitOff(*outer, traceNumber(op->getOperand(1)));
    return inner && isa<arith::DivUIOp>(op) ? outer : inner;
  }

  ir::MapOp map;
  const AxisFactors &placement;
  IndexFactors &factors;
  int64_t budget = kMaxOps;
};

} // namespace

bool addsUp(ir::MapOp map) {
  return llvm::any_of(llvm::seq(map.getInputs().size()), [&](size_t input) {
    return llvm::is_contained(map.getAxesOfInput(input), ir::kSummedAxis);
  });
}

std::optional<PlacedValue> findCopied(const PlacedValue &element,
                                      IndexFactors &factors) {
  Operation *op = element.value.getDefiningOp();
  if (ir::isReshapeOp(op)) {
    Value source = op->getOperand(0);
    if (auto placement = factors.cross(op, source, element.placement))
      return PlacedValue{source, *placement};
  }
  auto map = dyn_cast_if_present<ir::MapOp>(op);
  if (!map || map.getSchedule() || addsUp(map))
    return std::nullopt;
  Value yielded = map.getBody().front().getTerminator()->getOperand(0);
  if (auto extract = yielded.getDefiningOp<ir::ExtractOp>())
    return GatherTracer(map, element.placement, factors).trace(extract);
  auto argument = dyn_cast<BlockArgument>(yielded);
  if (!argument)
    return std::nullopt;
  unsigned input = argument.getArgNumber();
  return PlacedValue{map.getInputs()[input],
                     follow(map.getAxesOfInput(input), element.placement)};
}

ElementCode::ElementCode(IndexFactors &factors, int64_t key, Location loc)
    : factors(factors), key(key), builder(loc, loc.getContext()),
      budget(kMaxOps) {
  builder.setInsertionPointToEnd(&block);
}

const ElementCode::Argument *ElementCode::argumentOf(Value value) const {
  auto argument = dyn_cast_if_present<BlockArgument>(value);
  return argument ? &arguments[argument.getArgNumber()] : nullptr;
}

Value ElementCode::argumentFor(const Argument &wanted, Type type) {
  auto facts = [](const Argument &x) {
    return std::tuple(x.value, x.placement, x.isGathered, x.isAccumulator,
                      x.size.term());
  };
  for (auto [number, argument] : llvm::enumerate(arguments))
    if (facts(argument) == facts(wanted))
      return block.getArgument(number);
  arguments.push_back(wanted);
  return block.addArgument(type, builder.getLoc());
}

/// Gives the first value of the code that equals `value`, whose op is new.
Value ElementCode::merge(Value value) {
  Operation *op = value.getDefiningOp();
  if (!op || op->getNumResults() != 1)
    return value;
  for (Operation &earlier : llvm::make_range(block.begin(), op->getIterator()))
    if (OperationEquivalence::isEquivalentTo(
            &earlier, op, OperationEquivalence::exactValueMatch, nullptr,
            OperationEquivalence::IgnoreLocations))
      return earlier.getResult(0);
  return value;
}

Value ElementCode::indexAlong(const FactorList &list) {
  Value index;
  for (int64_t factor : factors.flatten(list)) {
    Value own =
        merge(ir::IndexOp::create(builder, builder.getIndexType(), factor));
    if (index) {
      Value size = argumentFor({.size = factors.sizeOf({factor})},
                               builder.getIndexType());
      index = merge(arith::MulIOp::create(builder, index, size));
    }
    index = index ? merge(arith::AddIOp::create(builder, index, own)) : own;
  }
  return index ? index : merge(arith::ConstantIndexOp::create(builder, 0));
}

/// `mapping` has the accumulator of an epilogue, and may have other arguments.
template <typename Op>
Value ElementCode::inlineCode(Op op, IRMapping &mapping,
                              const AxisFactors &placement, int depth) {
  Block &code = op->getRegion(0).front();
  for (auto [index, input, argument] :
       llvm::enumerate(op.getInputs(),
                       code.getArguments().take_back(op.getInputs().size()))) {
    if (mapping.contains(argument))
      continue;
    ArrayRef<int64_t> axes = op.getAxesOfInput(index);
    Value element =
        ir::isGathered(axes)
            ? argumentFor({{input}, /*isGathered=*/true}, argument.getType())
            : compute({input, follow(axes, placement)}, depth + 1);
    if (!element)
      return {};
    mapping.map(argument, element);
  }
  for (Operation &inner : code.without_terminator()) {
    if (--budget < 0)
      return {};
    if (auto index = dyn_cast<ir::IndexOp>(inner)) {
      mapping.map(index.getResult(), indexAlong(placement[index.getAxis()]));
      continue;
    }
    Operation *copy = builder.clone(inner, mapping);
    // Folding undoes the bytes that booleans are stored as.
    SmallVector<Value> results;
    if (failed(builder.tryFold(copy, results)) || results.empty())
      results = copy->getResults();
    for (auto [old, result] : llvm::zip(inner.getResults(), results))
      mapping.map(old, merge(result));
  }
  return mapping.lookup(code.getTerminator()->getOperand(0));
}

Value ElementCode::inlineMap(ir::MapOp map, const AxisFactors &placement,
                             int depth) {
  // A value for each row is computed once where it is, if that is any work.
  auto isSlow = [](Operation &op) {
    return isa<math::MathDialect>(op.getDialect());
  };
  if (map.getSchedule() || addsUp(map) ||
      (!dependsOn(placement, key) &&
       llvm::any_of(map.getBody().front(), isSlow)))
    return {};
  IRMapping mapping;
  return inlineCode(map, mapping, placement, depth);
}

Value ElementCode::inlineGemm(ir::GemmOp gemm, const AxisFactors &placement,
                              int depth) {
  bool hasKeys = false;
  for (auto [role, list] : llvm::zip(gemm.getRolesOfResult(), placement))
    hasKeys |= role != ir::Role::Batch && list == FactorList{key};
  Type type = gemm.getAccumulatorType();
  if (!hasKeys || gemm.getSchedule() || gemm.getBeta() || gemm.getSlices() ||
      gemm.getPlanes() || gemm.getEnds() || !isa<FloatType>(type) ||
      (gemm.getAlpha() && !matchPattern(gemm.getAlpha(), m_Constant())) ||
      (gemm.getAlpha() && matchPattern(gemm.getAlpha(), m_AnyZeroFloat())) ||
      (accumulator && argumentOf(accumulator)->value != gemm))
    return {};
  Value sum = argumentFor({{gemm, placement}, false, true}, type);
  if (accumulator && accumulator != sum)
    return {};
  accumulator = sum;
  if (Value alpha = gemm.getAlpha())
    sum = merge(arith::MulFOp::create(builder, sum, compute({alpha}, depth)));
  if (gemm.getC()) {
    Value c = compute({gemm.getC(), placement}, depth + 1);
    if (!c)
      return {};
    c = merge(ir::convertScalar(builder, builder.getLoc(), c, type));
    sum = merge(arith::AddFOp::create(builder, sum, c));
  }
  if (gemm.getEpilogue().empty())
    return merge(ir::convertScalar(builder, builder.getLoc(), sum,
                                   gemm.getType().getElementType()));
  IRMapping mapping;
  mapping.map(gemm.getEpilogue().getArgument(0), sum);
  return inlineCode(gemm, mapping, placement, depth);
}

Value ElementCode::compute(const PlacedValue &given, int depth) {
  PlacedValue element = {given.value, factors.flatten(given.placement)};
  if (auto found = std::ranges::find(known, element,
                                     &std::pair<PlacedValue, Value>::first);
      found != known.end())
    return found->second;

  TypedAttr constant = findConstant(element.value);
  Value value;
  if (constant && !isa<ShapedType>(constant.getType())) {
    value = merge(arith::ConstantOp::create(builder, constant));
  } else if (depth < kMaxDepth) {
    if (std::optional<PlacedValue> copied = findCopied(element, factors))
      value = compute(*copied, depth + 1);
    else if (auto map = element.value.getDefiningOp<ir::MapOp>())
      value = inlineMap(map, element.placement, depth);
    else if (auto gemm = element.value.getDefiningOp<ir::GemmOp>())
      value = inlineGemm(gemm, element.placement, depth);
  }
  if (budget < 0)
    return {};
  if (!value)
    value = argumentFor({element}, getElementTypeOrSelf(element.value));
  return known.emplace_back(element, value).second;
}

Value ElementCode::compute(const PlacedValue &element) {
  return compute(element, 0);
}

IRMapping ElementCode::computeWith(BlockArgument argument, Value element,
                                   const AxisFactors &placement) {
  IRMapping mapping;
  mapping.map(argument, merge(ir::convertScalar(builder, builder.getLoc(),
                                                element, argument.getType())));
  Operation *op = argument.getOwner()->getParentOp();
  if (auto map = dyn_cast<ir::MapOp>(op))
    inlineCode(map, mapping, placement, 0);
  else
    inlineCode(cast<ir::GemmOp>(op), mapping, placement, 0);
  return mapping;
}

} // namespace hetero::passes
