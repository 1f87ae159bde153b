#include "dialects/hetero/Views.h"

#include "dialects/hetero/HeteroOps.h"
#include "dialects/hetero/StridedView.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace hetero::ir {
namespace {

/// For a dynamic size about which nothing is said.
constexpr int64_t kTypicalSize = 2048;

ViewAttr statedView(Value tensor) {
  auto function = tensor.getParentRegion()->getParentOfType<func::FuncOp>();
  if (!function)
    return {};
  if (auto argument = dyn_cast<BlockArgument>(tensor)) {
    if (argument.getOwner() != &function.front())
      return {};
    return function.getArgAttrOfType<ViewAttr>(argument.getArgNumber(),
                                               kViewAttrName);
  }
  if (OpOperand *use = findReturn(tensor))
    return function.getResultAttrOfType<ViewAttr>(use->getOperandNumber(),
                                                  kViewAttrName);
  return tensor.getDefiningOp()->getAttrOfType<ViewAttr>(kViewAttrName);
}

/// The axis of an operand from which `tensor` has its size along `axis`.
std::optional<std::pair<Value, int64_t>> findAxisBefore(Value tensor,
                                                        int64_t axis) {
  if (auto fused = tensor.getDefiningOp<FusedOp>())
    return {
        {fused.getReturned()[cast<OpResult>(tensor).getResultNumber()], axis}};
  if (auto gemm = tensor.getDefiningOp<GemmOp>()) {
    Role role = gemm.getRolesOfResult()[axis];
    for (auto [operand, roles] : {std::pair(gemm.getA(), gemm.getRolesOfA()),
                                  std::pair(gemm.getB(), gemm.getRolesOfB())})
      if (const Role *found = llvm::find(roles, role); found != roles.end())
        return {{operand, found - roles.begin()}};
  }
  if (auto reduce = tensor.getDefiningOp<ReduceOp>())
    return {{reduce.getInputs().front(), reduce.getKeptAxes()[axis]}};
  if (auto map = tensor.getDefiningOp<MapOp>())
    for (auto [index, input] : llvm::enumerate(map.getInputs())) {
      ArrayRef<int64_t> axes = map.getAxesOfInput(index);
      if (const int64_t *found = llvm::find(axes, axis); found != axes.end())
        return {{input, found - axes.begin()}};
    }
  if (auto insert = tensor.getDefiningOp<tensor::InsertSliceOp>())
    return {{insert.getDest(), axis}};
  if (Operation *op = tensor.getDefiningOp(); isReshapeOp(op))
    if (std::optional<int64_t> own = findKeptAxis(op, axis))
      return {{op->getOperand(0), *own}};
  return std::nullopt;
}

SizeFormula formulaOfSlices(GemmOp gemm) {
  auto function = gemm->getParentOfType<func::FuncOp>();
  auto number = gemm->getAttrOfType<IntegerAttr>(kSlicesAttrName);
  if (!function || !number || number.getValue().uge(function.getNumArguments()))
    return {};
  return SizeFormula::ofScalar(function.getArgument(number.getInt()));
}

/// For a dynamic axis that has the size of no other tensor's axis.
SizeFormula formulaOfNewAxis(Value tensor, int64_t axis) {
  if (auto argument = dyn_cast<BlockArgument>(tensor))
    return isa<func::FuncOp>(argument.getOwner()->getParentOp())
               ? SizeFormula::ofAxis(argument, axis)
               : SizeFormula();
  Operation *op = tensor.getDefiningOp();
  auto type = cast<RankedTensorType>(tensor.getType());
  if (auto gemm = dyn_cast<GemmOp>(op))
    return formulaOfSlices(gemm);
  if (auto collapse = dyn_cast<tensor::CollapseShapeOp>(op))
    return productOf(
        op->getContext(),
        llvm::map_to_vector(
            collapse.getReassociationIndices()[axis],
            [&](int64_t own) { return formulaOf(collapse.getSrc(), own); }));
  // Maps, kernels, launches and expansions end their operands with the
  // dynamic sizes of all their results. A slice has its steps after them.
  auto slice = dyn_cast<tensor::ExtractSliceOp>(op);
  OperandRange operands = slice ? slice.getSizes() : op->getOperands();
  size_t count = countDynamicSizes(
      TypeRange(op->getResultTypes())
          .drop_front(cast<OpResult>(tensor).getResultNumber()));
  if (operands.size() < count)
    return {};
  return formulaOf(operands.take_back(count)[type.getDynamicDimIndex(axis)]);
}

/// `near` is any value of the function.
BlockArgument argumentOf(Value near, int64_t number) {
  return near.getParentRegion()->getParentOfType<func::FuncOp>().getArgument(
      number);
}

std::optional<SizeSource> describe(SizeFormula formula, Value near) {
  if (std::optional<int64_t> constant = formula.asConstant())
    return SizeSource{.constant = *constant};
  if (auto source = formula.asArgument()) {
    BlockArgument argument = argumentOf(near, source->first);
    if (source->second >= 0 || findMostSlices(argument))
      return SizeSource{.argument = argument,
                        .axis = std::max<int64_t>(source->second, 0)};
  }
  if (!formula)
    return std::nullopt;
  return SizeSource{.formula = formula};
}

/// For a tensor that owns its memory, and has padded rows or not.
ViewAttr defaultView(Value tensor, ViewAttr stated, bool isPadded) {
  auto type = cast<RankedTensorType>(tensor.getType());
  int64_t unit =
      stated && stated.getUnit() >= 0 ? stated.getUnit() : type.getRank() - 1;
  bool whole = unit >= 0 && !type.isDynamicDim(unit) &&
               type.getDimSize(unit) * elementBytes(type) % kVectorBytes == 0;
  bool aligned = whole || isPadded || type.getRank() <= 1;
  return ViewAttr::get(tensor.getContext(), unit, aligned, whole, {});
}

ViewAttr viewOfBase(Value base) {
  ViewAttr stated = statedView(base);
  bool isPadded = isTemporary(base);
  return stated && !isPadded ? stated : defaultView(base, stated, isPadded);
}

/// What follows for `view` from the layout of its base, at any sizes.
ViewAttr deriveView(const StridedView &view, ViewAttr base) {
  MLIRContext *context = base.getContext();
  int64_t unit = -1;
  for (auto [index, axis] : llvm::enumerate(view.axes))
    if (axis.along >= 0 && axis.along == base.getUnit() &&
        axis.step.equals(1) &&
        (unit < 0 || !axis.size.equals(1) || view.axes[unit].size.equals(1)))
      unit = static_cast<int64_t>(index);
  if (unit < 0 || !base.getAligned())
    return ViewAttr::get(context, unit, false, false, {});

  SizeFormula vector = SizeFormula::ofConstant(
      context,
      std::max<int64_t>(kVectorBytes / elementBytes(view.base.getType()), 1));
  SizeFormula line = formulaOf(view.base, base.getUnit());
  auto fillsVectors = [&](SizeFormula count) {
    return count.isMultipleOf(vector) ||
           (base.getWhole() && count.isMultipleOf(line));
  };
  bool aligned = fillsVectors(view.offsets[base.getUnit()]);
  for (const StridedView::Axis &axis : view.axes)
    if (&axis != &view.axes[unit] && !axis.size.equals(1))
      aligned &= axis.step.isNonNegative() &&
                 (axis.along != base.getUnit() || fillsVectors(axis.step));
  return ViewAttr::get(context, unit, aligned,
                       aligned && fillsVectors(view.axes[unit].size), {});
}

} // namespace

OpOperand *findReturn(Value tensor) {
  for (OpOperand &use : tensor.getUses())
    if (isa<func::ReturnOp>(use.getOwner()))
      return &use;
  return nullptr;
}

void addSlicesArgument(Operation *gemm, int64_t most) {
  auto function = gemm->getParentOfType<func::FuncOp>();
  Builder builder(gemm->getContext());
  unsigned number = function.getNumArguments();
  // It fails only for a function whose type cannot be changed.
  (void)function.insertArgument(
      number, builder.getIndexType(),
      builder.getDictionaryAttr(builder.getNamedAttr(
          kSlicesAttrName, builder.getI64IntegerAttr(most))),
      gemm->getLoc());
  gemm->setAttr(kSlicesAttrName, builder.getI64IntegerAttr(number));
}

std::optional<int64_t> findMostSlices(BlockArgument argument) {
  auto function = dyn_cast<func::FuncOp>(argument.getOwner()->getParentOp());
  if (!function || !argument.getOwner()->isEntryBlock())
    return std::nullopt;
  auto most = function.getArgAttrOfType<IntegerAttr>(argument.getArgNumber(),
                                                     kSlicesAttrName);
  return most ? std::optional(most.getInt()) : std::nullopt;
}

int64_t elementBytes(Type type) {
  return llvm::divideCeil(getElementTypeOrSelf(type).getIntOrFloatBitWidth(),
                          8);
}

size_t countDynamicSizes(TypeRange types) {
  size_t count = 0;
  for (Type type : types)
    if (auto tensor = dyn_cast<RankedTensorType>(type))
      count += tensor.getNumDynamicDims();
  return count;
}

bool isTemporary(Value tensor) {
  Operation *op = tensor.getDefiningOp();
  if (!op || isa<arith::ConstantOp>(op) || isViewOp(op) || findReturn(tensor) ||
      locate(tensor).base != tensor)
    return false;
  int64_t rank = cast<RankedTensorType>(tensor.getType()).getRank();
  return rank < 2 || findJoinedAxes(tensor) >> (rank - 2) == 0;
}

ViewAttr viewOf(Value tensor) {
  StridedView view = locate(tensor);
  if (view.base == tensor)
    return viewOfBase(tensor);
  return deriveView(view, view.isOfCopy
                              ? defaultView(view.base, {}, /*isPadded=*/false)
                              : viewOfBase(view.base));
}

std::pair<Value, int64_t> findFirstAxis(Value tensor, int64_t axis) {
  while (cast<ShapedType>(tensor.getType()).isDynamicDim(axis)) {
    auto before = findAxisBefore(tensor, axis);
    if (!before)
      break;
    std::tie(tensor, axis) = *before;
  }
  return {tensor, axis};
}

SizeFormula formulaOf(Value tensor, int64_t axis) {
  auto type = dyn_cast<RankedTensorType>(tensor.getType());
  if (!type || axis < 0 || axis >= type.getRank())
    return {};
  std::tie(tensor, axis) = findFirstAxis(tensor, axis);
  type = cast<RankedTensorType>(tensor.getType());
  return type.isDynamicDim(axis)
             ? formulaOfNewAxis(tensor, axis)
             : SizeFormula::ofConstant(type.getContext(),
                                       type.getDimSize(axis));
}

SizeFormula formulaOf(OpFoldResult number) {
  if (std::optional<int64_t> constant = getConstantIntValue(number))
    return SizeFormula::ofConstant(number.getContext(), *constant);
  return ScalarTracer().trace(
      cast<Value>(number),
      [](Value tensor, int64_t axis) { return formulaOf(tensor, axis); });
}

SmallVector<SizeFormula> formulasOf(Value tensor) {
  return llvm::map_to_vector(
      llvm::seq(cast<RankedTensorType>(tensor.getType()).getRank()),
      [&](int64_t axis) { return formulaOf(tensor, axis); });
}

std::optional<SizeSource> traceSize(Value tensor, int64_t axis) {
  return describe(formulaOf(tensor, axis), tensor);
}

std::optional<SizeSource> traceSize(Value size) {
  return describe(formulaOf(size), size);
}

int64_t expectedSize(Value tensor, int64_t axis) {
  SizeFormula formula = formulaOf(tensor, axis);
  if (std::optional<int64_t> constant = formula.asConstant())
    return *constant;
  SizeFormula expected = formula.substitute([&](int64_t input, int64_t own) {
    BlockArgument argument = argumentOf(tensor, input);
    DenseI64ArrayAttr sizes =
        own < 0 ? nullptr : viewOfBase(argument).getExpect();
    return SizeFormula::ofConstant(
        tensor.getContext(),
        sizes && own < sizes.size()
            ? sizes[own]
            : findMostSlices(argument).value_or(kTypicalSize));
  });
  return std::clamp<int64_t>(expected.asConstant().value_or(kTypicalSize), 0,
                             INT32_MAX);
}

FailureOr<SmallVector<Value>> createDynamicSizes(OpBuilder &builder,
                                                 Value tensor) {
  auto type = cast<RankedTensorType>(tensor.getType());
  Location loc = tensor.getLoc();
  SmallVector<Value> sizes;
  for (int64_t axis = 0; axis < type.getRank(); ++axis) {
    if (!type.isDynamicDim(axis))
      continue;
    SizeFormula formula = formulaOf(tensor, axis);
    if (!describe(formula, tensor))
      return emitError(loc) << "the size of axis " << axis
                            << " does not follow from the arguments' sizes";
    sizes.push_back(getValueOrCreateConstantIndexOp(
        builder, loc, formula.build(builder, loc)));
  }
  return sizes;
}

} // namespace hetero::ir
