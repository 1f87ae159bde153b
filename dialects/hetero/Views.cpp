#include "dialects/hetero/Views.h"

#include "dialects/hetero/HeteroOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace hetero::ir {
namespace {

/// For a dynamic size about which nothing is said.
constexpr int64_t kTypicalSize = 2048;

OpOperand *findReturn(Value tensor) {
  for (OpOperand &use : tensor.getUses())
    if (isa<func::ReturnOp>(use.getOwner()))
      return &use;
  return nullptr;
}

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
  if (auto map = tensor.getDefiningOp<MapOp>())
    for (auto [index, input] : llvm::enumerate(map.getInputs())) {
      ArrayRef<int64_t> axes = map.getAxesOfInput(index);
      if (const int64_t *found = llvm::find(axes, axis); found != axes.end())
        return {{input, found - axes.begin()}};
    }
  return std::nullopt;
}

std::optional<SizeSource> traceSlices(GemmOp gemm) {
  auto function = gemm->getParentOfType<func::FuncOp>();
  auto number = gemm->getAttrOfType<IntegerAttr>(kSlicesAttrName);
  if (!function || !number || number.getValue().uge(function.getNumArguments()))
    return std::nullopt;
  return traceSize(function.getArgument(number.getInt()));
}

} // namespace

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
  return op && !isa<arith::ConstantOp>(op) && !findReturn(tensor);
}

ViewAttr viewOf(Value tensor) {
  auto type = cast<RankedTensorType>(tensor.getType());
  ViewAttr stated = statedView(tensor);
  bool temporary = isTemporary(tensor);
  if (stated && !temporary)
    return stated;
  int64_t unit =
      stated && stated.getUnit() >= 0 ? stated.getUnit() : type.getRank() - 1;
  bool whole = unit >= 0 && !type.isDynamicDim(unit) &&
               type.getDimSize(unit) * elementBytes(type) % kVectorBytes == 0;
  bool aligned = whole || temporary || type.getRank() <= 1;
  return ViewAttr::get(tensor.getContext(), unit, aligned, whole, {});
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

std::optional<SizeSource> traceSize(Value tensor, int64_t axis) {
  auto type = dyn_cast<RankedTensorType>(tensor.getType());
  if (!type || axis < 0 || axis >= type.getRank())
    return std::nullopt;
  std::tie(tensor, axis) = findFirstAxis(tensor, axis);
  type = cast<RankedTensorType>(tensor.getType());
  if (!type.isDynamicDim(axis))
    return SizeSource{.constant = type.getDimSize(axis)};
  if (auto argument = dyn_cast<BlockArgument>(tensor))
    return SizeSource{.argument = argument, .axis = axis};
  if (auto gemm = tensor.getDefiningOp<GemmOp>())
    return traceSlices(gemm);
  // Maps, kernels and launches end their operands with the dynamic sizes of all
  // their results.
  auto result = cast<OpResult>(tensor);
  OperandRange operands = result.getOwner()->getOperands();
  size_t count =
      countDynamicSizes(TypeRange(result.getOwner()->getResultTypes())
                            .drop_front(result.getResultNumber()));
  if (operands.size() < count)
    return std::nullopt;
  return traceSize(operands.take_back(count)[type.getDynamicDimIndex(axis)]);
}

std::optional<SizeSource> traceSize(Value size) {
  if (std::optional<int64_t> constant = getConstantIntValue(size))
    return SizeSource{.constant = *constant};
  if (auto argument = dyn_cast<BlockArgument>(size);
      argument && findMostSlices(argument))
    return SizeSource{.argument = argument};
  if (auto dim = size.getDefiningOp<tensor::DimOp>())
    if (std::optional<int64_t> axis = dim.getConstantIndex())
      return traceSize(dim.getSource(), *axis);
  return std::nullopt;
}

int64_t expectedSize(Value tensor, int64_t axis) {
  std::optional<SizeSource> source = traceSize(tensor, axis);
  if (!source)
    return kTypicalSize;
  if (!source->argument)
    return source->constant;
  if (std::optional<int64_t> most = findMostSlices(source->argument))
    return *most;
  DenseI64ArrayAttr sizes = viewOf(source->argument).getExpect();
  return sizes && source->axis < sizes.size() ? sizes[source->axis]
                                              : kTypicalSize;
}

FailureOr<SmallVector<Value>> createDynamicSizes(OpBuilder &builder,
                                                 Value tensor) {
  auto type = cast<RankedTensorType>(tensor.getType());
  Location loc = tensor.getLoc();
  SmallVector<Value> sizes;
  for (int64_t axis = 0; axis < type.getRank(); ++axis) {
    if (!type.isDynamicDim(axis))
      continue;
    std::optional<SizeSource> source = traceSize(tensor, axis);
    if (!source)
      return emitError(loc) << "the size of axis " << axis
                            << " is neither a constant nor an argument's size";
    if (source->argument && findMostSlices(source->argument))
      sizes.push_back(source->argument);
    else if (source->argument)
      sizes.push_back(
          tensor::DimOp::create(builder, loc, source->argument, source->axis));
    else
      sizes.push_back(
          arith::ConstantIndexOp::create(builder, loc, source->constant));
  }
  return sizes;
}

} // namespace hetero::ir
