// Structured ops on complex numbers. A complex input is read twice, at 0 and at
// 1 along its new axis, and a complex result gets a loop q along that axis.
//
// A contraction also gets a reduction loop p over the parts of one factor, and
// so stays a single product (the "1m" method):
//
//   out[m, n] += x[m, k] * y[k, n]    becomes
//   out[m, n, q] += x[m, k, p] * block[p][q], where block = [ re(y) im(y)]
//                                                           [-im(y) re(y)]
//
// The GEMM then views x and out as real matrices with twice the columns. Four
// real products would do the same arithmetic, but would copy all three.

#include "passes/frontend/ComplexNumbers.h"
#include "passes/frontend/Importable.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace hetero::passes {
namespace {

using utils::IteratorType;

bool holdsComplex(Value value) {
  return isa<ComplexType>(getElementTypeOrSelf(value));
}

/// Writes the generic for some of an op's outputs: one complex, or all real.
class LoopSplitter {
public:
  explicit LoopSplitter(linalg::LinalgOp op)
      : op(op), old(*op.getBlock()), oldMaps(op.getIndexingMapsArray()),
        iterators(op.getIteratorTypesArray()), builder(op.getLoc(), op),
        code(op.getLoc(), op.getContext()) {
    code.createBlock(&region);
  }

  FailureOr<ValueRange> run(ArrayRef<OpOperand *> outs);

private:
  struct Operand {
    Value tensor;
    SmallVector<AffineExpr> indices;
  };

  unsigned addLoop(IteratorType type) {
    iterators.push_back(type);
    return iterators.size() - 1;
  }
  Value addOperand(Value tensor, ArrayRef<AffineExpr> indices, bool isOut);
  Value addOperand(OpOperand &source, AffineExpr part, bool isOut = false);
  /// What stands for a value of the old body. Complex ops stay for now.
  Value copy(Value value) const { return copies.lookupOrDefault(value); }
  Value isZero(unsigned loop);
  Value partAlong(Value number, unsigned loop);
  Value multiply(complex::MulOp product, OpOperand &out, unsigned q);
  FailureOr<Value> addTerm(OpOperand &out, Value sum, unsigned q);

  linalg::LinalgOp op;
  Block &old;
  SmallVector<AffineMap> oldMaps;
  SmallVector<IteratorType> iterators;
  ImplicitLocOpBuilder builder, code;
  Region region;
  SmallVector<Operand> inputs, outputs;
  IRMapping copies;
};

Value LoopSplitter::addOperand(Value tensor, ArrayRef<AffineExpr> indices,
                               bool isOut) {
  Type type = getElementTypeOrSelf(tensor);
  if (auto number = dyn_cast<ComplexType>(type))
    type = number.getElementType();
  unsigned place = inputs.size() + (isOut ? outputs.size() : 0);
  (isOut ? outputs : inputs).push_back({tensor, llvm::to_vector(indices)});
  return region.front().insertArgument(place, type, op.getLoc());
}

/// `part` is the index along the new axis, or null for a real operand.
Value LoopSplitter::addOperand(OpOperand &source, AffineExpr part, bool isOut) {
  auto indices =
      llvm::to_vector(oldMaps[source.getOperandNumber()].getResults());
  if (part)
    indices.push_back(part);
  return addOperand(source.get(), indices, isOut);
}

Value LoopSplitter::isZero(unsigned loop) {
  Value index = linalg::IndexOp::create(code, loop);
  return arith::CmpIOp::create(code, arith::CmpIPredicate::eq, index,
                               arith::ConstantIndexOp::create(code, 0));
}

/// The part of the old body's `number` that `loop` is at.
Value LoopSplitter::partAlong(Value number, unsigned loop) {
  if (auto argument = dyn_cast<BlockArgument>(number);
      argument && argument.getOwner() == &old) {
    OpOperand &source = op->getOpOperand(argument.getArgNumber());
    if (isa<ShapedType>(source.get().getType()))
      return addOperand(source, builder.getAffineDimExpr(loop));
  }
  Value whole = copy(number), real = complex::ReOp::create(code, whole);
  if (hasEqualParts(whole))
    return real;
  Value imaginary = complex::ImOp::create(code, whole);
  return arith::SelectOp::create(code, isZero(loop), real, imaginary);
}

Value LoopSplitter::multiply(complex::MulOp product, OpOperand &out,
                             unsigned q) {
  // The factor that varies along the result's last axis takes q, so that the
  // two merge. A vector takes it anyway, since it is the smaller to copy.
  Value x = product.getLhs(), y = product.getRhs();
  ArrayRef<AffineExpr> ofOut = oldMaps[out.getOperandNumber()].getResults();
  if (auto argument = dyn_cast<BlockArgument>(y);
      argument && argument.getOwner() == &old && ofOut.size() > 1 &&
      !llvm::is_contained(oldMaps[argument.getArgNumber()].getResults(),
                          ofOut.back()))
    std::swap(x, y);

  unsigned p = addLoop(IteratorType::reduction);
  size_t before = inputs.size();
  Value left = partAlong(x, p);
  // A loop takes its size from an operand.
  if (inputs.size() == before)
    addOperand(
        tensor::EmptyOp::create(builder, ArrayRef<int64_t>{2}, left.getType()),
        builder.getAffineDimExpr(p), /*isOut=*/false);
  Value real = complex::ReOp::create(code, copy(y));
  Value imaginary = complex::ImOp::create(code, copy(y));
  Value negated = arith::NegFOp::create(code, imaginary);
  Value isFirstColumn = isZero(q);
  Value top = arith::SelectOp::create(code, isFirstColumn, real, imaginary);
  Value bottom = arith::SelectOp::create(code, isFirstColumn, negated, real);
  Value right = arith::SelectOp::create(code, isZero(p), top, bottom);
  return arith::MulFOp::create(code, left, right);
}

/// For a reduction whose old body yields `sum`.
FailureOr<Value> LoopSplitter::addTerm(OpOperand &out, Value sum, unsigned q) {
  BlockArgument own = op.getMatchingBlockArgument(&out);
  Operation *add = sum.getDefiningOp();
  bool subtracts =
      isa_and_present<complex::SubOp>(add) && add->getOperand(0) == own;
  if (!own.hasOneUse() ||
      (!subtracts &&
       (!isa_and_present<complex::AddOp>(add) || *own.user_begin() != add)))
    return refuse(op) << ": a reduction to complex numbers must be a sum";
  Value term = add->getOperand(add->getOperand(0) == own ? 1 : 0);
  auto product = term.getDefiningOp<complex::MulOp>();
  Value part = product && product->getBlock() == &old
                   ? multiply(product, out, q)
                   : partAlong(term, q);
  Value partial = addOperand(out, builder.getAffineDimExpr(q), /*isOut=*/true);
  if (subtracts)
    return arith::SubFOp::create(code, partial, part).getResult();
  return arith::AddFOp::create(code, partial, part).getResult();
}

FailureOr<ValueRange> LoopSplitter::run(ArrayRef<OpOperand *> outs) {
  for (OpOperand &operand : op->getOpOperands()) {
    Value element = operand.get();
    if (holdsComplex(element) && isa<ShapedType>(element.getType())) {
      Value real = addOperand(operand, builder.getAffineConstantExpr(0));
      Value imaginary = addOperand(operand, builder.getAffineConstantExpr(1));
      element = complex::CreateOp::create(code, getElementTypeOrSelf(element),
                                          real, imaginary);
    } else if (isa<ShapedType>(element.getType())) {
      element = addOperand(operand, {}, llvm::is_contained(outs, &operand));
    }
    copies.map(old.getArgument(operand.getOperandNumber()), element);
  }
  for (Operation &scalar : old.without_terminator())
    code.clone(scalar, copies);

  SmallVector<Value> yielded;
  for (OpOperand *out : outs) {
    Value value = op.getMatchingYieldValue(out)->get();
    if (!holdsComplex(value)) {
      yielded.push_back(copy(value));
      continue;
    }
    bool reduces = op.getNumReductionLoops() != 0;
    unsigned q = addLoop(IteratorType::parallel);
    FailureOr<Value> part = reduces ? addTerm(*out, value, q)
                                    : FailureOr<Value>(partAlong(value, q));
    if (failed(part))
      return failure();
    if (!reduces)
      addOperand(*out, builder.getAffineDimExpr(q), /*isOut=*/true);
    yielded.push_back(*part);
  }
  linalg::YieldOp::create(code, yielded);

  SmallVector<AffineMap> maps;
  SmallVector<Value> tensors;
  for (const Operand &operand : llvm::concat<Operand>(inputs, outputs)) {
    maps.push_back(
        AffineMap::get(iterators.size(), 0, operand.indices, op.getContext()));
    tensors.push_back(operand.tensor);
  }
  ValueRange inits = ArrayRef(tensors).take_back(outputs.size());
  auto generic = linalg::GenericOp::create(
      builder, op->getNumResults() == 0 ? TypeRange() : TypeRange(inits),
      ArrayRef(tensors).take_front(inputs.size()), inits, maps, iterators);
  generic.getRegion().takeBody(region);
  return ValueRange(generic.getResults());
}

} // namespace

bool hasEqualParts(Value number) {
  if (auto constant = number.getDefiningOp<complex::ConstantOp>())
    return constant.getValue()[0] == constant.getValue()[1];
  auto pair = number.getDefiningOp<complex::CreateOp>();
  return pair && pair.getReal() == pair.getImaginary();
}

LogicalResult splitComplexLoops(Operation *source) {
  auto op = cast<linalg::LinalgOp>(source);
  SmallVector<SmallVector<OpOperand *>> groups;
  bool hasComplexOut = llvm::any_of(op.getDpsInits(), holdsComplex);
  for (OpOperand &out : op.getDpsInitsMutable()) {
    if (hasComplexOut || groups.empty())
      groups.emplace_back();
    groups.back().push_back(&out);
  }
  if (groups.size() > 1 &&
      (op.getNumReductionLoops() != 0 || op->getNumResults() == 0))
    return refuse(op) << ": with a complex result, only an elementwise op on "
                         "tensors can have several";
  SmallVector<Value> results;
  for (ArrayRef<OpOperand *> outs : groups) {
    FailureOr<ValueRange> made = LoopSplitter(op).run(outs);
    if (failed(made))
      return failure();
    llvm::append_range(results, *made);
  }
  op->replaceAllUsesWith(results);
  op->erase();
  return success();
}

} // namespace hetero::passes
