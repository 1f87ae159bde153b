#include "passes/frontend/Constants.h"

#include "passes/frontend/ScalarCode.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/IR/DialectResourceBlobManager.h"
#include "mlir/IR/Matchers.h"
#include "llvm/Support/CheckedArithmetic.h"

using namespace mlir;

namespace hetero::passes {

Value createFill(OpBuilder &builder, Location loc, Value scalar,
                 ArrayRef<OpFoldResult> sizes) {
  ScalarCode code(loc);
  return code.finishMap(builder, code.read(scalar), sizes);
}

Value createZeros(OpBuilder &builder, Location loc, Type element,
                  ArrayRef<OpFoldResult> sizes) {
  return createFill(
      builder, loc,
      arith::ConstantOp::create(builder, loc, builder.getZeroAttr(element)),
      sizes);
}

bool isZeros(Value tensor) {
  auto map = tensor.getDefiningOp<ir::MapOp>();
  if (!map)
    return false;
  Value value = map.getBody().front().getTerminator()->getOperand(0);
  return matchPattern(value, m_Zero()) || matchPattern(value, m_AnyZeroFloat());
}

static FailureOr<DenseElementsAttr>
readResource(Location loc, DenseResourceElementsAttr resource) {
  StringRef name = resource.getRawHandle().getKey();
  if (!resource.getRawHandle().getBlob())
    return emitError(loc) << "the file has no data for the resource '" << name
                          << "'";
  // A resource gives a whole byte to each boolean.
  ShapedType type = resource.getType();
  type = type.clone(ScalarCode::getStorageType(type.getElementType()));
  std::optional<int64_t> bytes = type.getElementTypeBitWidth() / 8;
  for (int64_t size : type.getShape())
    bytes = bytes ? llvm::checkedMul(*bytes, size) : bytes;
  ArrayRef<char> data = resource.getData();
  if (bytes != std::ssize(data))
    return emitError(loc) << "the resource '" << name << "' has " << data.size()
                          << " bytes, which is not the size of " << type;
  return DenseElementsAttr::getFromRawBuffer(type, data);
}

FailureOr<Value> importConstant(OpBuilder &builder, Location loc,
                                Attribute value) {
  auto dense = dyn_cast<DenseElementsAttr>(value);
  if (auto resource = dyn_cast<DenseResourceElementsAttr>(value)) {
    if (!resource.getRawHandle().getBlob() &&
        resource.getRawHandle().getKey().starts_with(kPooledPrefix))
      return arith::ConstantOp::create(builder, loc, resource).getResult();
    FailureOr<DenseElementsAttr> read = readResource(loc, resource);
    if (failed(read))
      return failure();
    dense = *read;
  }
  if (!dense)
    return emitError(loc)
           << "cannot import a constant that is not dense or dense_resource";

  Type element = dense.getElementType();
  SmallVector<OpFoldResult> sizes =
      getAsIndexOpFoldResult(builder.getContext(), dense.getType().getShape());
  if (dense.empty())
    return createZeros(builder, loc, element, sizes);
  if (dense.isSplat())
    return createFill(builder, loc,
                      arith::ConstantOp::create(
                          builder, loc, dense.getSplatValue<TypedAttr>()),
                      sizes);
  if (Type storage = ScalarCode::getStorageType(element); storage != element)
    dense = dense.mapValues(storage, [&](const APInt &number) {
      return number.zext(storage.getIntOrFloatBitWidth());
    });
  return arith::ConstantOp::create(builder, loc, dense).getResult();
}

} // namespace hetero::passes
