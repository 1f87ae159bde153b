#include "passes/frontend/Sizes.h"

#include "dialects/hetero/Views.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;

namespace hetero::passes {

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

Value findSizeOperand(ir::MapOp map, int64_t axis) {
  if (map.getSizes().empty() || !map.getType().isDynamicDim(axis))
    return {};
  return map.getSizes()[map.getType().getDynamicDimIndex(axis)];
}

OpFoldResult buildSize(OpBuilder &builder, TensorAxis of) {
  auto [tensor, axis] = ir::findFirstAxis(of.first, of.second);
  if (RankedTensorType type = tensorTypeOf(tensor); !type.isDynamicDim(axis))
    return builder.getIndexAttr(type.getDimSize(axis));
  if (auto map = tensor.getDefiningOp<ir::MapOp>())
    return getAsOpFoldResult(findSizeOperand(map, axis));
  return tensor::DimOp::create(builder, tensor.getLoc(), tensor, axis)
      .getResult();
}

SmallVector<OpFoldResult> buildSizes(OpBuilder &builder, Value tensor) {
  return llvm::map_to_vector(
      llvm::seq(tensorTypeOf(tensor).getRank()),
      [&](int64_t axis) { return buildSize(builder, {tensor, axis}); });
}

void setStaticSize(TensorAxis of, int64_t size) {
  auto [tensor, axis] = of;
  RankedTensorType type = tensorTypeOf(tensor);
  auto map = tensor.getDefiningOp<ir::MapOp>();
  if (map && findSizeOperand(map, axis))
    map.getSizesMutable().erase(type.getDynamicDimIndex(axis));
  SmallVector<int64_t> shape(type.getShape());
  shape[axis] = size;
  tensor.setType(type.clone(shape));
}

} // namespace hetero::passes
