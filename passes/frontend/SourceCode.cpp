#include "passes/frontend/SourceCode.h"

#include "passes/frontend/Importable.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Affine/Utils.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;

namespace hetero::passes {

OpFoldResult ImportContext::lookupSize(OpFoldResult size) const {
  auto old = dyn_cast<Value>(size);
  return old ? getAsOpFoldResult(lookup(old)) : size;
}

LogicalResult ImportContext::checkSizes(Operation *op,
                                        ArrayRef<OpFoldResult> sizes) const {
  for (OpFoldResult size : sizes) {
    auto value = dyn_cast<Value>(size);
    std::optional<int64_t> known = value ? classes.formulaOf(value).asConstant()
                                         : getConstantIntValue(size);
    if (known.value_or(0) < 0)
      return refuse(op) << ": it has a size of " << known.value_or(0);
  }
  return success();
}

bool hasPlainDivisors(AffineMap map) {
  bool arePlain = true;
  for (AffineExpr expression : map.getResults())
    expression.walk([&](AffineExpr part) {
      auto binary = dyn_cast<AffineBinaryOpExpr>(part);
      if (!binary || part.getKind() == AffineExprKind::Add ||
          part.getKind() == AffineExprKind::Mul)
        return;
      auto divisor = dyn_cast<AffineConstantExpr>(binary.getRHS());
      arePlain &= divisor && divisor.getValue() > 0;
    });
  return arePlain;
}

bool isIndexingOp(Operation *op) {
  if (auto apply = dyn_cast<affine::AffineApplyOp>(op))
    return hasPlainDivisors(apply.getAffineMap());
  if (auto dim = dyn_cast<tensor::DimOp>(op)) {
    int64_t axis = dim.getConstantIndex().value_or(-1);
    return axis >= 0 && axis < rankOf(dim.getSource());
  }
  return isa<tensor::ExtractOp>(op);
}

Value evaluateAffine(OpBuilder &builder, Location loc, AffineExpr expression,
                     ValueRange dims, ValueRange symbols) {
  return affine::expandAffineExpr(builder, loc, expression, dims, symbols);
}

Value SourceCode::lookup(Value old) {
  if (!mapping.contains(old))
    mapping.map(old, code.readAs(old.getType(), context.lookup(old), {}));
  return mapping.lookup(old);
}

void SourceCode::copy(Operation *op) {
  Location loc = op->getLoc();
  auto lookupAll = [&](ValueRange olds) {
    return llvm::map_to_vector(olds, [&](Value old) { return lookup(old); });
  };
  if (auto extract = dyn_cast<tensor::ExtractOp>(op)) {
    Value element = code.gatherInside(context.lookup(extract.getTensor()),
                                      lookupAll(extract.getIndices()));
    map(extract,
        ir::convertScalar(code.builder(), loc, element, extract.getType()));
  } else if (auto dim = dyn_cast<tensor::DimOp>(op)) {
    OpFoldResult size = context.sizes.buildSize(
        context.builder,
        {context.lookup(dim.getSource()), *dim.getConstantIndex()});
    map(dim,
        code.read(getValueOrCreateConstantIndexOp(context.builder, loc, size)));
  } else if (auto apply = dyn_cast<affine::AffineApplyOp>(op)) {
    map(apply,
        evaluateAffine(code.builder(), loc, apply.getAffineMap().getResult(0),
                       lookupAll(apply.getDimOperands()),
                       lookupAll(apply.getSymbolOperands())));
  } else {
    lookupAll(op->getOperands());
    code.builder().clone(*op, mapping);
  }
}

} // namespace hetero::passes
