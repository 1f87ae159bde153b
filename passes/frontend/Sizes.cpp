#include "passes/frontend/Sizes.h"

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

/// An axis of an operand that has the same size as the dynamic axis `of`.
static std::optional<TensorAxis> findSource(TensorAxis of) {
  auto [tensor, axis] = of;
  if (auto gemm = tensor.getDefiningOp<ir::GemmOp>())
    return findAxes(gemm, gemm.getRolesOfResult()[axis]).front();
  if (auto map = tensor.getDefiningOp<ir::MapOp>())
    for (auto [index, input] : llvm::enumerate(map.getInputs()))
      for (auto [own, followed] : llvm::enumerate(map.getAxesOfInput(index)))
        if (followed == axis)
          return TensorAxis(input, own);
  return std::nullopt;
}

OpFoldResult buildSize(OpBuilder &builder, TensorAxis of) {
  while (tensorTypeOf(of.first).isDynamicDim(of.second)) {
    if (std::optional<TensorAxis> source = findSource(of)) {
      of = *source;
      continue;
    }
    auto [tensor, axis] = of;
    if (auto map = tensor.getDefiningOp<ir::MapOp>())
      return getAsOpFoldResult(findSizeOperand(map, axis));
    return tensor::DimOp::create(builder, tensor.getLoc(), tensor, axis)
        .getResult();
  }
  return builder.getIndexAttr(tensorTypeOf(of.first).getDimSize(of.second));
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
