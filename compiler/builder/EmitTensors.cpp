// The ops of a program's constants, views and reductions.

#include "compiler/builder/EmitExpr.h"
#include "compiler/builder/ProgramEmitter.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;

namespace hetero::compiler {

Value ProgramEmitter::emitTable(const ExprNode &node) {
  const auto &bytes = std::get<std::string>(node.details);
  return arith::ConstantOp::create(
      builder, DenseElementsAttr::getFromRawBuffer(
                   typeOf(node), ArrayRef(bytes.data(), bytes.size())));
}

Value ProgramEmitter::emitReshape(const ExprNode &node) {
  Value source = tensorOf(node.operand(0));
  auto numbers = llvm::map_to_vector(
      node.shape, [&](const Dim &size) { return valueOf(size); });
  Value shape = tensor::FromElementsOp::create(
      builder,
      RankedTensorType::get(std::ssize(numbers), builder.getIndexType()),
      numbers);
  return tensor::ReshapeOp::create(builder, typeOf(node), source, shape);
}

Value ProgramEmitter::emitSlice(const ExprNode &node) {
  Dims counts = node.shape;
  if (node.integer >= 0)
    counts.insert(counts.begin() + node.integer, 1);
  Value source = tensorOf(node.operand(0));
  SmallVector<OpFoldResult> offsets = sizesOf(node.sizes);
  return tensor::ExtractSliceOp::create(
      builder, typeOf(node), source, offsets, sizesOf(counts),
      getAsIndexOpFoldResult(builder.getContext(), node.axes));
}

Value ProgramEmitter::emitConcatenation(const ExprNode &node) {
  auto parts = llvm::map_to_vector(node.operands, [&](const Expr &part) {
    return tensorOf(ExprNode::of(part));
  });
  return tensor::ConcatOp::create(builder, node.integer, parts);
}

Value ProgramEmitter::emitPadding(const ExprNode &node) {
  Value source = tensorOf(node.operand(0)), filler = numberOf(node.operand(1));
  SmallVector<OpFoldResult> ends = sizesOf(node.sizes);
  size_t rank = node.shape.size();
  return tensor::PadOp::create(builder, Type(), source,
                               ArrayRef(ends).take_front(rank),
                               ArrayRef(ends).take_back(rank), filler);
}

Value ProgramEmitter::emitReduction(const ExprNode &node) {
  size_t count = node.operands.size() / 3;
  SmallVector<Value> inputs, identities, combined;
  for (size_t index : llvm::seq(count)) {
    inputs.push_back(tensorOf(node.operand(index)));
    identities.push_back(numberOf(node.operand(count + index)));
  }
  auto op = ir::ReduceOp::create(builder, inputs, identities, node.axes);
  op.setUnordered(true);
  Block *body = &op.getBody().front();
  OpBuilder code = OpBuilder::atBlockEnd(body);
  auto read = [&](const ExprNode &leaf, ArrayRef<int64_t>) {
    return leaf.kind == ExprNode::Kind::Partial
               ? body->getArgument(leaf.integer)
               : Value();
  };
  for (size_t index : llvm::seq(count))
    combined.push_back(
        emitExpr(code, node.operand(2 * count + index), {.read = read}));
  ir::YieldOp::create(code, builder.getLoc(), combined);
  return op.getResult(0);
}

} // namespace hetero::compiler
