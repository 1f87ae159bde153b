#include "compiler/builder/ProgramEmitter.h"

#include "compiler/builder/EmitExpr.h"
#include "compiler/source/ElementTypes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;

namespace hetero::compiler {

using Kind = ExprNode::Kind;
using runtime::refuse;

ProgramEmitter::ProgramEmitter(Block *body)
    : builder(ImplicitLocOpBuilder::atBlockEnd(body->getParentOp()->getLoc(),
                                               body)) {}

RankedTensorType ProgramEmitter::typeOf(const ExprNode &node) {
  auto shape = llvm::map_to_vector(node.shape, [](const Dim &size) {
    return size.value().value_or(ShapedType::kDynamic);
  });
  return RankedTensorType::get(shape,
                               toMlirType(builder.getContext(), node.type));
}

void ProgramEmitter::addArgument(const ExprNode &input) {
  RankedTensorType type = typeOf(input);
  Value argument = builder.getBlock()->addArgument(
      input.kind == Kind::Number ? type.getElementType() : type,
      builder.getLoc());
  values[&input] = argument;
  for (auto [axis, size] : llvm::enumerate(input.shape))
    if (isName(size))
      namedAxes.try_emplace(size.str(), argument, axis);
}

void ProgramEmitter::assertSizes(const ExprNode &input) {
  for (auto [axis, size] : llvm::enumerate(input.shape)) {
    std::pair<Value, int64_t> own(values.at(&input), axis);
    if (size.value() || (isName(size) && namedAxes.at(size.str()) == own))
      continue;
    Value actual = tensor::DimOp::create(builder, own.first, own.second);
    Value isRight = arith::CmpIOp::create(builder, arith::CmpIPredicate::eq,
                                          actual, valueOf(size));
    cf::AssertOp::create(builder, isRight,
                         runtime::concat("axis ", axis, " of '", input.name,
                                         "' must have the size ", size.str()));
  }
}

Value ProgramEmitter::valueOfFactor(const DimPolynomial &size,
                                    const std::string &factor) {
  if (auto found = size.quotients.find(factor); found != size.quotients.end()) {
    Value dividend = valueOf(found->second.first);
    return arith::FloorDivSIOp::create(builder, dividend,
                                       valueOf(found->second.second));
  }
  auto named = namedAxes.find(factor);
  if (named == namedAxes.end())
    refuse("the program uses the size ", factor,
           ", but none of its inputs has an axis of that size");
  return tensor::DimOp::create(builder, named->second.first,
                               named->second.second);
}

Value ProgramEmitter::valueOf(const Dim &size) {
  Value &sum = sizes[size.str()];
  if (sum)
    return sum;
  if (std::optional<int64_t> number = size.value())
    return sum = arith::ConstantIndexOp::create(builder, *number);
  const DimPolynomial &polynomial = DimPolynomial::of(size);
  for (const auto &[factors, coefficient] : polynomial.terms) {
    Value term =
        coefficient == 1 && !factors.empty() ? Value() : valueOf(coefficient);
    for (const std::string &factor : factors) {
      Value next = valueOfFactor(polynomial, factor);
      term = term ? arith::MulIOp::create(builder, term, next) : next;
    }
    sum = sum ? arith::AddIOp::create(builder, sum, term) : term;
  }
  return sum;
}

SmallVector<OpFoldResult> ProgramEmitter::sizesOf(ArrayRef<Dim> shape) {
  return llvm::map_to_vector(shape, [&](const Dim &size) -> OpFoldResult {
    if (std::optional<int64_t> number = size.value())
      return builder.getIndexAttr(*number);
    return valueOf(size);
  });
}

/// What the function has for a node that code does not compute, or else null.
Value ProgramEmitter::outsideValue(const ExprNode &leaf) {
  if (leaf.kind == Kind::Size)
    return builder.createOrFold<arith::IndexCastOp>(
        builder.getI64Type(), valueOf(leaf.sizes.front()));
  Value value = values.lookup(&leaf);
  if (!value && (leaf.kind == Kind::Input || leaf.kind == Kind::Number))
    refuse("the program uses the input '", leaf.name, "' of another program");
  if (leaf.kind == Kind::Partial)
    refuse("the program uses an argument of a combiner outside its reduction");
  return value;
}

/// For a free node of rank 0.
Value ProgramEmitter::numberOf(const ExprNode &node) {
  auto read = [&](const ExprNode &leaf, ArrayRef<int64_t>) {
    return outsideValue(leaf);
  };
  auto position = [&](int64_t) { return valueOf(0); };
  return emitExpr(builder, node, {read, position});
}

Value ProgramEmitter::tensorOf(const ExprNode &node) {
  if (!node.isFree && node.kind != Kind::Rearrange)
    return outsideValue(node);
  if (Value known = copies.lookup(&node))
    return known;
  Value map = emitMap(node);
  return copies[&node] = map;
}

/// `sum` is the element of `product`, if the code is its epilogue.
Value ProgramEmitter::emitElement(passes::ScalarCode &code,
                                  const ExprNode &root, const ExprNode *product,
                                  Value sum) {
  auto read = [&](const ExprNode &node, ArrayRef<int64_t> axes) {
    if (&node == product)
      return sum;
    Value outside = outsideValue(node);
    return outside ? code.read(outside, axes) : Value();
  };
  auto position = [&](int64_t axis) { return code.position(axis); };
  auto gather = [&](const ExprNode &table, ValueRange indices) {
    return code.gather(tensorOf(table), indices);
  };
  return emitExpr(code.builder(), root, {read, position, gather});
}

Value ProgramEmitter::emitMap(const ExprNode &root) {
  passes::ScalarCode code(builder.getLoc());
  Value element = emitElement(code, root);
  return code.finishMap(builder, element, sizesOf(root.shape));
}

Value ProgramEmitter::emitRoot(const ExprNode &root) {
  if (const ExprNode *product = plan.products.lookup(&root))
    return emitProduct(*product, root);
  switch (root.kind) {
  case Kind::Input:
    return outsideValue(root);
  case Kind::Table:
    return emitTable(root);
  case Kind::Convolution:
    return emitConvolution(root);
  case Kind::Reshape:
    return emitReshape(root);
  case Kind::Slice:
    return emitSlice(root);
  case Kind::Concatenation:
    return emitConcatenation(root);
  case Kind::Padding:
    return emitPadding(root);
  case Kind::Reduction:
    return emitReduction(root);
  case Kind::Reduced:
    return tensorOf(root.operand(0)).getDefiningOp()->getResult(root.integer);
  default:
    return emitMap(root);
  }
}

SmallVector<Value> ProgramEmitter::emit(const std::vector<Expr> &outputs) {
  plan = planEmission(outputs);
  for (const ExprNode *root : plan.roots) {
    Value tensor = emitRoot(*root);
    values[root] = tensor;
  }
  return llvm::map_to_vector(outputs, [&](const Expr &output) {
    return tensorOf(ExprNode::of(output));
  });
}

} // namespace hetero::compiler
