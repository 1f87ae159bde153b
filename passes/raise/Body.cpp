#include "passes/raise/Body.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace hetero::raise {
namespace {

Field makeEmpty(Output &output, ArrayRef<Var> axes, Type type) {
  SmallVector<OpFoldResult> sizes =
      llvm::map_to_vector(axes, [&](Var axis) { return output.sizeOf(axis); });
  return {tensor::EmptyOp::create(output.builder, sizes, type), Vars(axes)};
}

} // namespace

Type Field::elementType() const { return getElementTypeOrSelf(tensor); }

Vars unite(ArrayRef<Var> x, ArrayRef<Var> y) {
  Vars both(x);
  llvm::append_range(both, y);
  llvm::sort(both);
  both.erase(llvm::unique(both), both.end());
  return both;
}

Body::Body(Output &output)
    : builder(output.builder.getLoc(), output.builder.getContext()),
      output(output) {
  builder.setInsertionPointToEnd(block.get());
}

Value Body::read(const Field &field) {
  if (!isa<TensorType>(field.tensor.getType()))
    return field.tensor;
  for (auto [input, element] : llvm::zip(inputs, block->getArguments()))
    if (input.tensor == field.tensor && input.axes == field.axes)
      return element;
  inputs.push_back(field);
  used = unite(used, field.axes);
  return block->addArgument(field.elementType(), builder.getLoc());
}

Value Body::position(Var axis) {
  used = unite(used, axis);
  Value &index = positions[axis];
  if (!index)
    index = linalg::IndexOp::create(builder, 0);
  return index;
}

Value Body::test(const Polynomials &constraints) {
  Value all;
  for (const IndexPolynomial &constraint : constraints) {
    Value value = output.build(builder, constraint,
                               [&](Var axis) { return position(axis); });
    Value holds =
        arith::CmpIOp::create(builder, arith::CmpIPredicate::sge, value,
                              constant(builder.getIndexType(), 0));
    all = all ? arith::AndIOp::create(builder, all, holds) : holds;
  }
  return all ? all : constant(builder.getI1Type(), 1);
}

Value Body::gather(Value tensor, ValueRange indices) {
  return tensor::ExtractOp::create(builder, tensor, indices);
}

Value Body::constant(Type type, double number) {
  TypedAttr value;
  if (isa<FloatType>(type))
    value = builder.getFloatAttr(type, number);
  else
    value = builder.getIntegerAttr(type, static_cast<int64_t>(number));
  return arith::ConstantOp::create(builder, value);
}

/// The block has an argument for `out` already.
Field Body::build(Value value, const Field &out, ArrayRef<Var> summed) {
  Vars loops = out.axes;
  llvm::append_range(loops, summed);
  auto loopOf = [&](Var axis) {
    return static_cast<unsigned>(llvm::find(loops, axis) - loops.begin());
  };
  for (auto &[axis, index] : positions)
    index.getDefiningOp<linalg::IndexOp>().setDim(loopOf(axis));
  linalg::YieldOp::create(builder, value);

  SmallVector<Value> tensors;
  SmallVector<AffineMap> maps;
  inputs.push_back(out);
  for (const Field &field : inputs) {
    tensors.push_back(field.tensor);
    maps.push_back(AffineMap::getMultiDimMapWithTargets(
        loops.size(), llvm::map_to_vector(field.axes, loopOf),
        builder.getContext()));
  }
  tensors.pop_back();
  SmallVector<utils::IteratorType> iterators(out.axes.size(),
                                             utils::IteratorType::parallel);
  iterators.resize(loops.size(), utils::IteratorType::reduction);
  auto generic =
      linalg::GenericOp::create(output.builder, out.tensor.getType(), tensors,
                                out.tensor, maps, iterators);
  generic.getRegion().push_back(block.release());
  return {generic.getResult(0), out.axes};
}

Field Body::finish(Value value) {
  if (auto constant = value.getDefiningOp<arith::ConstantOp>())
    return {output.builder.clone(*constant)->getResult(0)};
  if (value.getParentBlock() != block.get())
    return {value};
  if (inputs.size() == 1 && positions.empty() && value == block->getArgument(0))
    return inputs.front();
  return finish(value, used);
}

Field Body::finish(Value value, ArrayRef<Var> axes) {
  for (auto [input, element] : llvm::zip(inputs, block->getArguments()))
    if (element == value && ArrayRef(input.axes) == axes)
      return input;
  Field out = makeEmpty(output, axes, value.getType());
  if (value.getParentBlock() != block.get())
    return {
        linalg::FillOp::create(output.builder, value, out.tensor).getResult(0),
        out.axes};
  block->addArgument(value.getType(), builder.getLoc());
  return build(value, out, {});
}

Field Body::reduce(Field start, ArrayRef<Var> summed,
                   function_ref<Value(Value)> step) {
  // The accumulator must be the last argument, and `step` may add others.
  Value placeholder = constant(start.elementType(), 0);
  Value next = step(placeholder);
  // Only an operand can give a loop its size.
  for (Var axis : summed)
    if (llvm::none_of(inputs, [&](const Field &input) {
          return llvm::is_contained(input.axes, axis);
        }))
      read(makeEmpty(output, axis, builder.getI8Type()));
  placeholder.replaceAllUsesWith(
      block->addArgument(start.elementType(), builder.getLoc()));
  placeholder.getDefiningOp()->erase();

  Vars kept = unite(used, start.axes);
  llvm::erase_if(kept,
                 [&](Var axis) { return llvm::is_contained(summed, axis); });
  if (kept.size() != start.axes.size() || kept.empty())
    start = broadcast(output, start, kept);
  return build(next, start, summed);
}

Field broadcast(Output &output, const Field &field, ArrayRef<Var> axes) {
  Body body(output);
  return body.finish(body.read(field), axes);
}

} // namespace hetero::raise
