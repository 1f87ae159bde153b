// The figures are what `hetero-expand-math` and `hetero-expand-narrow-floats`
// make of each op for SPIR-V, rounded.

#include "dialects/hetero/CodeSize.h"

#include "dialects/hetero/ScalarOps.h"

#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/OpDefinition.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace hetero::ir {
namespace {

/// An address, a guard and the access.
constexpr int64_t kLoadSize = 8;

/// Narrow floats are widened before each op, and rounded after it.
int64_t sizeOfCast(Type type) {
  type = getElementTypeOrSelf(type);
  if (!isa<FloatType>(type) || type.getIntOrFloatBitWidth() >= 32)
    return 0;
  return type.isBF16() ? 6 : 20;
}

} // namespace

int64_t codeSize(Operation *op) {
  if (op->hasTrait<OpTrait::ConstantLike>() ||
      op->hasTrait<OpTrait::IsTerminator>())
    return 0;
  const ScalarOp *listed = findScalarOp(op->getName().getStringRef());
  if (!listed)
    return 1;
  int64_t size = listed->instructions;
  for (Type type : op->getOperandTypes())
    size += sizeOfCast(type);
  for (Type type : op->getResultTypes())
    size += sizeOfCast(type);
  return size;
}

int64_t codeSize(Region &code) {
  int64_t size = code.empty() ? 0 : kLoadSize * code.getNumArguments();
  for (Operation &op : code.getOps())
    size += codeSize(&op);
  return size;
}

} // namespace hetero::ir
