// The ops of a program's matrix products and convolutions.

#include "compiler/builder/ProgramEmitter.h"
#include "passes/frontend/Constants.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"

using namespace mlir;

namespace hetero::compiler {

using Kind = ExprNode::Kind;
using runtime::isUnsigned;

static ir::Precision toIr(Gemm::Precision precision) {
  return precision == Gemm::Precision::Tf32   ? ir::Precision::Tf32
         : precision == Gemm::Precision::F32x ? ir::Precision::F32x
                                              : ir::Precision::Exact;
}

/// Whether `root` is the sum of `product`, converted as the op would by itself.
/// The op knows no unsigned sum, no saturation and no type below a byte.
static bool isPlainSum(const ExprNode &root, const ExprNode &product,
                       Type accumulator) {
  const ExprNode &value = root.kind == Kind::Epilogue ? root.operand(0) : root;
  if (&value != &product &&
      (value.kind != Kind::Cast || &value.operand(0) != &product))
    return false;
  if (runtime::isFloat(root.type))
    return !isUnsigned(product.type);
  return accumulator.isInteger() && root.type != ElementType::Bool &&
         root.type != ElementType::I4;
}

/// `alpha * sum + beta * C` for integers, in 64 bits, where the op has only 32.
Value ProgramEmitter::scaleWholeSum(passes::ScalarCode &code,
                                    const ExprNode &product, Value sum) {
  const auto &form = std::get<ProductForm>(product.details);
  ImplicitLocOpBuilder in(builder.getLoc(), code.builder());
  bool isReal = sum.getType().isF64();
  auto widen = [&](Value value) {
    return ir::convertScalar(in, in.getLoc(), value,
                             isReal ? sum.getType() : in.getI64Type());
  };
  auto timesOperand = [&](size_t index, Value value) -> Value {
    Value factor = widen(code.read(numberOf(product.operand(index))));
    if (isReal)
      return arith::MulFOp::create(in, factor, widen(value));
    return arith::MulIOp::create(in, factor, widen(value));
  };
  if (form.hasAlpha)
    sum = timesOperand(2, sum);
  if (!form.hasC)
    return sum;
  size_t last = product.operands.size() - 1;
  Value addend = timesOperand(
      last - 1, code.read(tensorOf(product.operand(last)),
                          passes::identityAxes(std::ssize(product.shape))));
  if (isReal)
    return arith::AddFOp::create(in, sum, addend);
  return arith::AddIOp::create(in, widen(sum), addend);
}

/// `root` is the product itself, or the last node of its epilogue.
Value ProgramEmitter::emitProduct(const ExprNode &product,
                                  const ExprNode &root) {
  const auto &form = std::get<ProductForm>(product.details);
  const Accumulation &accumulation = form.accumulation;
  Value a = tensorOf(product.operand(0)), b = tensorOf(product.operand(1));
  RankedTensorType type = typeOf(root);
  std::optional<passes::LimbProducts> limbs;
  ir::GemmOp op;
  if (accumulation.isInF64) {
    op = limbs.emplace(builder, a, b, accumulation.limbs, type.getShape())
             .last();
    op.getResult().setType(type);
  } else {
    op = ir::GemmOp::create(builder, type, a, b);
    op.setUnsignedA(isUnsigned(product.operand(0).type));
    op.setUnsignedB(isUnsigned(product.operand(1).type));
    op.setPrecision(toIr(form.precision));
  }

  // What the epilogue reads must come before the op.
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPoint(op);
  size_t last = product.operands.size() - 1;
  if (form.hasEnds)
    op.getEndsMutable().assign(tensorOf(product.operand(2)));
  if (form.hasAlpha && !accumulation.scalesInEpilogue)
    op.getAlphaMutable().assign(numberOf(product.operand(2)));
  if (form.hasC && !accumulation.scalesInEpilogue) {
    op.getBetaMutable().assign(numberOf(product.operand(last - 1)));
    op.getCMutable().assign(tensorOf(product.operand(last)));
  }
  bool scalesHere =
      accumulation.scalesInEpilogue && (form.hasAlpha || form.hasC);
  bool hasLimbs = accumulation.limbs[0].count * accumulation.limbs[1].count > 1;
  if (!scalesHere && !hasLimbs &&
      isPlainSum(root, product, op.getAccumulatorType()))
    return op;

  passes::ScalarCode code(builder.getLoc());
  Value sum = code.addAccumulator(op.getAccumulatorType());
  if (limbs)
    sum = accumulation.givesI64 ? limbs->joinInI64(code, sum)
                                : limbs->joinInF64(code, sum);
  if (scalesHere)
    sum = scaleWholeSum(code, product, sum);
  code.finishEpilogue(op, emitElement(code, root, &product, sum));
  return op;
}

/// One `linalg.generic`, since no named op has groups in every layout. Its
/// loops are the result's axes, then the channels of a group, then the window.
Value ProgramEmitter::emitConvolution(const ExprNode &node) {
  const auto &form = std::get<ConvolutionForm>(node.details);
  auto axes = static_cast<unsigned>(form.strides.size());
  unsigned rank = axes + 3, loops = rank + 1 + axes;
  auto loop = [&](unsigned number) { return builder.getAffineDimExpr(number); };
  unsigned firstPlace = form.channelsLast ? 1 : 3;
  unsigned group = form.channelsLast ? 1 + axes : 1;
  SmallVector<AffineExpr> ofImage = {loop(0)}, ofWeights;
  for (unsigned axis : llvm::seq(axes)) {
    ofWeights.push_back(loop(rank + 1 + axis));
    ofImage.push_back(loop(firstPlace + axis) * form.strides[axis] +
                      ofWeights.back() * form.dilations[axis]);
  }
  ofImage.insert(ofImage.begin() + group, {loop(group), loop(rank)});
  if (form.channelsLast)
    ofWeights.append({loop(rank), loop(group), loop(group + 1)});
  else
    ofWeights.insert(ofWeights.begin(),
                     {loop(group), loop(group + 1), loop(rank)});
  MLIRContext *context = builder.getContext();
  context->loadDialect<linalg::LinalgDialect>();
  SmallVector<AffineMap> maps = {
      AffineMap::get(loops, 0, ofImage, context),
      AffineMap::get(loops, 0, ofWeights, context),
      builder.getMultiDimIdentityMap(loops).getMajorSubMap(rank)};
  SmallVector<utils::IteratorType> iterators(rank,
                                             utils::IteratorType::parallel);
  iterators.resize(loops, utils::IteratorType::reduction);

  Type sum = typeOf(node).getElementType();
  auto addProduct = [&](OpBuilder &body, Location loc, ValueRange x) {
    ImplicitLocOpBuilder in(loc, body);
    auto factor = [&](size_t index) {
      return ir::convertScalar(in, loc, x[index], sum,
                               isUnsigned(node.operand(index).type));
    };
    Value a = factor(0), b = factor(1), next;
    if (sum.isInteger())
      next = arith::AddIOp::create(in, x[2], arith::MulIOp::create(in, a, b));
    else
      next = arith::AddFOp::create(in, x[2], arith::MulFOp::create(in, a, b));
    linalg::YieldOp::create(in, next);
  };
  SmallVector<Value> inputs = {tensorOf(node.operand(0)),
                               tensorOf(node.operand(1))};
  Value zeros =
      passes::createZeros(builder, builder.getLoc(), sum, sizesOf(node.shape));
  return linalg::GenericOp::create(builder, zeros.getType(), inputs, zeros,
                                   maps, iterators, addProduct)
      .getResult(0);
}

} // namespace hetero::compiler
