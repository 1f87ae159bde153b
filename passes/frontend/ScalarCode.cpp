#include "passes/frontend/ScalarCode.h"

#include "passes/frontend/Cleanup.h"
#include "passes/frontend/Sizes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace hetero::passes {

bool isSamePosition(Value input, ArrayRef<int64_t> axes, Value result) {
  RankedTensorType type = tensorTypeOf(result);
  if (!isa<RankedTensorType>(input.getType()) ||
      std::ssize(axes) != type.getRank())
    return false;
  return llvm::all_of(llvm::seq(type.getRank()), [&](int64_t axis) {
    return axes[axis] == axis ||
           (axes[axis] == ir::kBroadcastAxis && type.getDimSize(axis) == 1);
  });
}

ScalarCode::ScalarCode(Location loc) : loc(loc), codeBuilder(loc.getContext()) {
  codeBuilder.createBlock(&region);
}

Type ScalarCode::getStorageType(Type element) {
  if (element.isIndex())
    return IntegerType::get(element.getContext(), 64);
  if (element.isSignlessInteger(1))
    return IntegerType::get(element.getContext(), 8);
  return element;
}

Value ScalarCode::read(Value input, ArrayRef<int64_t> axes) {
  auto constant = input.getDefiningOp<arith::ConstantOp>();
  if (constant && !isa<ShapedType>(input.getType()))
    return codeBuilder.clone(*constant)->getResult(0);
  SmallVectorImpl<size_t> &known = places[input];
  for (size_t index : known)
    if (llvm::equal(inputAxes[index], axes))
      return region.getArgument(firstInput + index);
  known.push_back(inputs.size());
  inputs.push_back(input);
  inputAxes.emplace_back(axes);
  return region.addArgument(getElementTypeOrSelf(input), loc);
}

Value ScalarCode::readAs(Type element, Value input, ArrayRef<int64_t> axes) {
  return ir::convertScalar(codeBuilder, loc, read(input, axes), element);
}

Value ScalarCode::position(int64_t axis) {
  if (axis == ir::kBroadcastAxis)
    return arith::ConstantIndexOp::create(codeBuilder, loc, 0);
  return ir::IndexOp::create(codeBuilder, loc, codeBuilder.getIndexType(),
                             axis);
}

Value ScalarCode::addAccumulator(Type type) {
  firstInput = 1;
  return region.addArgument(type, loc);
}

Value ScalarCode::append(Block &code, ValueRange arguments,
                         ArrayRef<int64_t> axes) {
  IRMapping mapping;
  mapping.map(code.getArguments(), arguments);
  for (Operation &op : code.without_terminator()) {
    if (auto index = dyn_cast<ir::IndexOp>(op))
      mapping.map(index.getResult(), position(axes[index.getAxis()]));
    else
      codeBuilder.clone(op, mapping);
  }
  return mapping.lookup(code.getTerminator()->getOperand(0));
}

void ScalarCode::finish(Value value) {
  ir::YieldOp::create(codeBuilder, loc, value);
  eraseDeadOps(region.front());

  size_t kept = 0;
  for (size_t index : llvm::seq(inputs.size())) {
    if (region.getArgument(firstInput + index).use_empty())
      continue;
    inputs[kept] = inputs[index];
    inputAxes[kept++] = inputAxes[index];
  }
  inputs.truncate(kept);
  inputAxes.truncate(kept);
  BitVector unused(region.getNumArguments());
  for (BlockArgument argument : region.getArguments().drop_front(firstInput))
    unused[argument.getArgNumber()] = argument.use_empty();
  region.front().eraseArguments(unused);
}

ir::MapOp ScalarCode::finishMap(OpBuilder &builder, Value value,
                                ArrayRef<OpFoldResult> sizes) {
  Type element = getStorageType(value.getType());
  finish(ir::convertScalar(codeBuilder, loc, value, element,
                           /*isUnsigned=*/true));

  auto [shape, dynamicSizes] = decomposeMixedValues(sizes);
  auto type = RankedTensorType::get(shape, element);
  bool inputsGiveSizes =
      llvm::all_of(llvm::seq(type.getRank()), [&](int64_t axis) {
        return !type.isDynamicDim(axis) ||
               llvm::any_of(inputAxes, [&](const Axes &axes) {
                 return llvm::is_contained(axes, axis);
               });
      });
  if (inputsGiveSizes)
    dynamicSizes.clear();
  auto map =
      ir::MapOp::create(builder, loc, type, inputs, inputAxes, dynamicSizes);
  map.getBody().takeBody(region);
  return map;
}

void ScalarCode::finishEpilogue(ir::GemmOp gemm, Value value) {
  finish(value);
  gemm.getInputsMutable().assign(inputs);
  gemm.setInputAxesAttr(ir::getAxesAttr(gemm.getContext(), inputAxes));
  gemm.getEpilogue().takeBody(region);
}

} // namespace hetero::passes
