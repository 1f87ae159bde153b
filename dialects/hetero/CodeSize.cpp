#include "dialects/hetero/CodeSize.h"

#include "dialects/hetero/HeteroOps.h"
#include "dialects/hetero/ScalarOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace hetero::ir {
namespace {

/// An address, a guard and the access.
constexpr int64_t kLoadSize = 8;

int64_t sizeOfFunction(Operation *op) {
  // Each index takes a comparison and a multiplication by its stride.
  if (auto extract = dyn_cast<ExtractOp>(op))
    return 4 * std::ssize(extract.getIndices());
  if (isa<math::PowFOp, math::FPowIOp>(op))
    return 160;
  if (isa<math::LogOp, math::Log2Op, math::Log10Op>(op))
    return 100;
  if (isa<math::ExpOp, math::Exp2Op, math::TanhOp, math::ErfOp>(op))
    return 50;
  if (isa<math::RoundOp, arith::MaximumFOp, arith::MinimumFOp, arith::FPToSIOp,
          arith::FPToUIOp, arith::DivSIOp, arith::DivUIOp, arith::RemSIOp,
          arith::RemUIOp, arith::CeilDivSIOp, arith::CeilDivUIOp,
          arith::FloorDivSIOp>(op))
    return 10;
  return 1;
}

/// Narrow floats are widened before each op, and rounded after it.
int64_t sizeOfCast(Type type) {
  type = getElementTypeOrSelf(type);
  if (!isa<FloatType>(type) || type.getIntOrFloatBitWidth() >= 32)
    return 0;
  return type.isBF16() ? 6 : 20;
}

int64_t sizeOfCode(Region &code, function_ref<int64_t(Operation *)> sizeOfOp) {
  int64_t size = code.empty() ? 0 : kLoadSize * code.getNumArguments();
  for (Operation &op : code.getOps())
    size += sizeOfOp(&op);
  return size;
}

} // namespace

int64_t codeSize(Operation *op) {
  if (op->hasTrait<OpTrait::ConstantLike>() ||
      op->hasTrait<OpTrait::IsTerminator>())
    return 0;
  int64_t size = sizeOfFunction(op);
  if (!isa_and_present<arith::ArithDialect, math::MathDialect>(
          op->getDialect()))
    return size;
  for (Type type : op->getOperandTypes())
    size += sizeOfCast(type);
  for (Type type : op->getResultTypes())
    size += sizeOfCast(type);
  return size;
}

int64_t codeSize(Region &code) {
  return sizeOfCode(code, [](Operation *op) { return codeSize(op); });
}

int64_t expandedSize(Operation *op) {
  const ScalarOp *listed = findScalarOp(op->getName().getStringRef());
  int64_t more = listed ? listed->instructions - sizeOfFunction(op) : 0;
  return codeSize(op) + std::max<int64_t>(more, 0);
}

int64_t expandedSize(Region &code) {
  return sizeOfCode(code, [](Operation *op) { return expandedSize(op); });
}

} // namespace hetero::ir
