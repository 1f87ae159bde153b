#include "passes/frontend/Sizes.h"

#include "dialects/hetero/StridedView.h"
#include "dialects/hetero/Views.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;

namespace hetero::passes {

int64_t rankOf(Value value) {
  auto type = dyn_cast<RankedTensorType>(value.getType());
  return type ? type.getRank() : 0;
}

SmallVector<TensorAxis> findAxes(ir::GemmOp gemm, ir::Role role) {
  SmallVector<TensorAxis> axes;
  auto search = [&](Value operand, ArrayRef<ir::Role> roles) {
    if (const auto *found = llvm::find(roles, role); found != roles.end())
      axes.emplace_back(operand, found - roles.begin());
  };
  search(gemm.getA(), gemm.getRolesOfA());
  search(gemm.getB(), gemm.getRolesOfB());
  return axes;
}

/// Appends the axes of a map's or an epilogue's inputs that follow `axis`.
template <typename Op>
static void appendInputAxes(Op op, int64_t axis,
                            SmallVectorImpl<TensorAxis> &axes) {
  for (auto [index, input] : llvm::enumerate(op.getInputs()))
    for (auto [own, followed] : llvm::enumerate(op.getAxesOfInput(index)))
      if (followed == axis)
        axes.emplace_back(input, own);
}

SmallVector<TensorAxis> findSourceAxes(TensorAxis of) {
  auto [tensor, axis] = of;
  SmallVector<TensorAxis> axes;
  if (auto map = tensor.getDefiningOp<ir::MapOp>())
    appendInputAxes(map, axis, axes);
  if (auto reduce = tensor.getDefiningOp<ir::ReduceOp>();
      reduce && reduce.getKeptAxes()[axis] >= 0) {
    for (Value input : reduce.getInputs())
      axes.emplace_back(input, reduce.getKeptAxes()[axis]);
    for (Value init : reduce.getInits())
      if (rankOf(init) > 0)
        axes.emplace_back(init, axis);
  }
  if (auto gemm = tensor.getDefiningOp<ir::GemmOp>()) {
    axes = findAxes(gemm, gemm.getRolesOfResult()[axis]);
    if (gemm.getC())
      axes.emplace_back(gemm.getC(), axis);
    appendInputAxes(gemm, axis, axes);
  }
  if (Operation *op = tensor.getDefiningOp(); ir::isReshapeOp(op))
    if (std::optional<int64_t> own = ir::findKeptAxis(op, axis))
      axes.emplace_back(op->getOperand(0), *own);
  return axes;
}

Value findSizeOperand(ir::MapOp map, int64_t axis) {
  if (map.getSizes().empty() || !map.getType().isDynamicDim(axis))
    return {};
  return map.getSizes()[map.getType().getDynamicDimIndex(axis)];
}

/// Moves a dynamic size from a view's operands to its attribute.
static SmallVector<int64_t> moveToAttribute(MutableOperandRange operands,
                                            ArrayRef<int64_t> sizes,
                                            size_t index, int64_t size) {
  SmallVector<int64_t> result(sizes);
  size_t left = index;
  for (int64_t &own : result)
    if (ShapedType::isDynamic(own) && left-- == 0)
      own = size;
  operands.erase(index);
  return result;
}

void setStaticSize(TensorAxis of, int64_t size) {
  auto [tensor, axis] = of;
  RankedTensorType type = tensorTypeOf(tensor);
  auto map = tensor.getDefiningOp<ir::MapOp>();
  if (map && findSizeOperand(map, axis))
    map.getSizesMutable().erase(type.getDynamicDimIndex(axis));
  if (type.isDynamicDim(axis)) {
    size_t index = type.getDynamicDimIndex(axis);
    if (auto op = tensor.getDefiningOp<tensor::ExpandShapeOp>())
      op.setStaticOutputShape(moveToAttribute(
          op.getOutputShapeMutable(), op.getStaticOutputShape(), index, size));
    if (auto op = tensor.getDefiningOp<tensor::ExtractSliceOp>())
      op.setStaticSizes(moveToAttribute(op.getSizesMutable(),
                                        op.getStaticSizes(), index, size));
  }
  SmallVector<int64_t> shape(type.getShape());
  shape[axis] = size;
  tensor.setType(type.clone(shape));
}

/// Follows first source axes back to one that is static or has no source.
TensorAxis SizeTracer::findOrigin(TensorAxis of) {
  SmallVector<TensorAxis> path;
  while (tensorTypeOf(of.first).isDynamicDim(of.second)) {
    SmallVector<TensorAxis> sources;
    if (auto known = origins.find(of); known != origins.end())
      sources = {known->second};
    else
      sources = findSourceAxes(of);
    if (sources.empty())
      break;
    path.push_back(std::exchange(of, sources.front()));
  }
  for (TensorAxis passed : path)
    origins[passed] = of;
  return of;
}

OpFoldResult SizeTracer::buildSize(OpBuilder &builder, TensorAxis of) {
  auto [tensor, axis] = findOrigin(of);
  if (RankedTensorType type = tensorTypeOf(tensor); !type.isDynamicDim(axis))
    return builder.getIndexAttr(type.getDimSize(axis));
  if (auto map = tensor.getDefiningOp<ir::MapOp>())
    return getAsOpFoldResult(findSizeOperand(map, axis));
  if (ir::isViewOp(tensor.getDefiningOp()))
    if (ir::SizeFormula formula = ir::formulaOf(tensor, axis))
      return formula.build(builder, tensor.getLoc());
  return tensor::DimOp::create(builder, tensor.getLoc(), tensor, axis)
      .getResult();
}

SmallVector<OpFoldResult> SizeTracer::buildSizes(OpBuilder &builder,
                                                 Value tensor) {
  return llvm::map_to_vector(llvm::seq(rankOf(tensor)), [&](int64_t axis) {
    return buildSize(builder, {tensor, axis});
  });
}

void SizeTracer::forget(Value tensor) {
  for (int64_t axis : llvm::seq(rankOf(tensor)))
    origins.erase({tensor, axis});
}

} // namespace hetero::passes
