#include "passes/frontend/UnsignedTypes.h"

#include "passes/frontend/Retype.h"

#include "mlir/IR/DialectResourceBlobManager.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace hetero::passes {
namespace {

bool isUnsigned(Type type) {
  auto integer = dyn_cast<IntegerType>(getElementTypeOrSelf(type));
  return integer && integer.isUnsigned() &&
         llvm::is_contained({8U, 16U, 32U, 64U}, integer.getWidth());
}

Type withoutSign(Type type) {
  if (!isUnsigned(type))
    return type;
  Type signless = IntegerType::get(
      type.getContext(), getElementTypeOrSelf(type).getIntOrFloatBitWidth());
  auto shaped = dyn_cast<ShapedType>(type);
  return shaped ? shaped.clone(signless) : signless;
}

TypedAttr withSameBits(TypedAttr value) {
  Type type = withoutSign(value.getType());
  if (auto resource = dyn_cast<DenseResourceElementsAttr>(value))
    return DenseResourceElementsAttr::get(cast<ShapedType>(type),
                                          resource.getRawHandle());
  if (auto dense = dyn_cast<DenseElementsAttr>(value))
    return dense.bitcast(getElementTypeOrSelf(type));
  return value;
}

} // namespace

void dropUnsignedTypes(ModuleOp module) {
  declareTypes(module, isUnsigned);
  retype(module, withoutSign, withSameBits);
  module.walk([](UnrealizedConversionCastOp cast) {
    if (!llvm::equal(cast.getOperandTypes(), cast.getResultTypes()))
      return;
    cast->replaceAllUsesWith(cast.getOperands());
    cast.erase();
  });
}

} // namespace hetero::passes
