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
  return region.addArgument(ir::getArgumentType(input.getType(), axes), loc);
}

Value ScalarCode::gather(Value tensor, ValueRange indices) {
  Value whole = read(tensor, Axes(indices.size(), ir::kGatheredAxis));
  if (indices.empty())
    return whole;
  return ir::ExtractOp::create(codeBuilder, loc, getElementTypeOrSelf(whole),
                               whole, indices);
}

/// The most ops of a map that a gather reads through, and of the code so far.
constexpr unsigned kMaxOpsReadThrough = 64;

/// Whether `map` is short, and computes on nothing but indices.
static bool onlyMovesElements(ir::MapOp map) {
  Block &body = map.getBody().front();
  auto isPlace = [](Type type) { return type.isIndex() || type.isInteger(1); };
  auto movesOrPlaces = [&](Operation &op) {
    return isa<ir::ExtractOp, arith::SelectOp, arith::ConstantOp>(op) ||
           (llvm::all_of(op.getOperandTypes(), isPlace) &&
            llvm::all_of(op.getResultTypes(), isPlace));
  };
  auto addsUp = [](DenseI64ArrayAttr axes) {
    return llvm::is_contained(axes.asArrayRef(), ir::kSummedAxis);
  };
  return !map.getSchedule() &&
         llvm::hasNItemsOrLess(body, kMaxOpsReadThrough) &&
         llvm::all_of(body.without_terminator(), movesOrPlaces) &&
         llvm::none_of(map.getInputAxes().getAsRange<DenseI64ArrayAttr>(),
                       addsUp);
}

Value ScalarCode::gatherInside(Value tensor, ValueRange indices) {
  auto map = tensor.getDefiningOp<ir::MapOp>();
  if (!map || !onlyMovesElements(map) ||
      !llvm::hasNItemsOrLess(region.front(), kMaxOpsReadThrough))
    return gather(tensor, indices);
  SmallVector<Value> arguments;
  for (auto [index, input] : llvm::enumerate(map.getInputs())) {
    ArrayRef<int64_t> axes = map.getAxesOfInput(index);
    if (axes.empty() || ir::isGathered(axes)) {
      arguments.push_back(read(input, axes));
      continue;
    }
    arguments.push_back(
        gather(input, llvm::map_to_vector(axes, [&](int64_t axis) {
                 return axis < 0 ? position(axis) : indices[axis];
               })));
  }
  return append(map.getBody().front(), arguments,
                [&](int64_t axis) { return indices[axis]; });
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
  return append(code, arguments,
                [&](int64_t axis) { return position(axes[axis]); });
}

Value ScalarCode::append(Block &code, ValueRange arguments,
                         function_ref<Value(int64_t)> positionOf) {
  IRMapping mapping;
  mapping.map(code.getArguments(), arguments);
  for (Operation &op : code.without_terminator()) {
    if (auto index = dyn_cast<ir::IndexOp>(op))
      mapping.map(index.getResult(), positionOf(index.getAxis()));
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
