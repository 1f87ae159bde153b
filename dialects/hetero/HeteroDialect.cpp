// Registers the dialect, and checks the attributes that it puts on other ops.

#include "dialects/hetero/DeclaredType.h"
#include "dialects/hetero/HeteroOps.h"
#include "dialects/hetero/ScheduleFields.h"
#include "dialects/hetero/Signature.h"
#include "dialects/hetero/SizeChecks.h"
#include "dialects/hetero/StridedView.h"
#include "dialects/hetero/Views.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Interfaces/FunctionInterfaces.h"

using namespace mlir;

#include "dialects/hetero/HeteroDialect.cpp.inc"

namespace hetero::ir {
namespace {

LogicalResult verifyView(Operation *op, Attribute attribute, Type type) {
  auto view = dyn_cast<ViewAttr>(attribute);
  if (!view)
    return op->emitOpError()
           << "needs a #hetero.view as its '" << kViewAttrName << "'";
  if (!isa_and_present<RankedTensorType, MemRefType>(type))
    return op->emitOpError()
           << "has a '" << kViewAttrName << "' on something that is no tensor";
  int64_t rank = cast<ShapedType>(type).getRank();
  if (view.getUnit() >= rank)
    return op->emitOpError() << "has a view with unit = " << view.getUnit()
                             << " on a tensor of rank " << rank;
  if (view.getExpect() && view.getExpect().size() != rank)
    return op->emitOpError()
           << "has a view that expects " << view.getExpect().size()
           << " sizes on a tensor of rank " << rank;
  return success();
}

LogicalResult verifyUpdates(FunctionOpInterface function, Attribute attribute) {
  auto number = dyn_cast<IntegerAttr>(attribute);
  if (number && number.getValue().ult(function.getNumArguments()) &&
      isa<ShapedType>(
          function.getArgumentTypes()[number.getValue().getZExtValue()]))
    return success();
  return function.emitOpError() << "needs the number of a tensor argument as '"
                                << kUpdatesAttrName << "'";
}

LogicalResult verifySlices(Operation *op, Attribute attribute) {
  auto number = dyn_cast<IntegerAttr>(attribute);
  if (number && number.getType().isSignlessInteger(64) && number.getInt() >= 0)
    return success();
  return op->emitOpError() << "needs an i64 that is not negative as its '"
                           << kSlicesAttrName << "'";
}

LogicalResult verifyDeclaredType(Operation *op, Attribute attribute,
                                 Type stored) {
  auto declared = dyn_cast<TypeAttr>(attribute);
  Type type = declared ? declared.getValue() : Type();
  auto pairs = dyn_cast<RankedTensorType>(stored);
  if (auto number = dyn_cast_if_present<ComplexType>(type)) {
    if (pairs && pairs.getRank() > 0 && pairs.getShape().back() == 2 &&
        pairs.getElementType() == number.getElementType() &&
        isa<Float32Type, Float64Type>(pairs.getElementType()))
      return success();
  } else if (type && type.isUnsignedInteger()) {
    if (getElementTypeOrSelf(stored).isInteger(type.getIntOrFloatBitWidth()) &&
        isElementType(getElementTypeOrSelf(stored)))
      return success();
  } else if (type && (type.isInteger(1) || type.isInteger(4)) &&
             (pairs ? pairs.getElementType() : stored).isInteger(8)) {
    return success();
  }
  return op->emitOpError() << "cannot pass " << attribute << " as " << stored
                           << "; i1 and i4 lie in bytes, and complex numbers "
                              "in pairs of f32 or f64";
}

LogicalResult refuse(Operation *op, NamedAttribute attribute, StringRef place) {
  return op->emitOpError() << "cannot have the attribute '"
                           << attribute.getName().getValue() << "'" << place;
}

} // namespace

void HeteroDialect::initialize() {
  registerAttributes();
  addOperations<
#define GET_OP_LIST
#include "dialects/hetero/HeteroOps.cpp.inc"
      >();
}

LogicalResult
HeteroDialect::verifyOperationAttribute(Operation *op,
                                        NamedAttribute attribute) {
  StringRef name = attribute.getName();
  Attribute value = attribute.getValue();
  if (name == kViewAttrName)
    return verifyView(op, value,
                      op->getNumResults() == 1 ? op->getResult(0).getType()
                                               : Type());
  if (name == kTargetAttrName) {
    if (isa<TargetAttr>(value))
      return success();
    return op->emitOpError()
           << "needs a #hetero.target as its '" << name << "'";
  }
  if (name == kSlicesAttrName && isa<AttentionOp, GemmOp, FusedOp>(op))
    return verifySlices(op, value);
  if (auto list = dyn_cast<ArrayAttr>(value);
      name == kStatedFieldsAttrName && list &&
      llvm::all_of(list, llvm::IsaPred<StringAttr>))
    return success();
  if (!isa<FunctionOpInterface>(op))
    return refuse(op, attribute, "");
  if (name == kSignatureAttrName)
    return FunctionSignature::fromAttribute(value,
                                            [&] { return op->emitOpError(); });
  if (name == kSizeChecksAttrName)
    return readSizeChecks(cast<FunctionOpInterface>(op));
  if (name == kAssertionsAttrName)
    return readAssertions(cast<FunctionOpInterface>(op));
  if (name != kNoWorkspaceAttrName)
    return refuse(op, attribute, "");
  if (!isa<UnitAttr>(value))
    return op->emitOpError() << "takes no value for '" << name << "'";
  return success();
}

LogicalResult
HeteroDialect::verifyRegionArgAttribute(Operation *op, unsigned, unsigned index,
                                        NamedAttribute attribute) {
  auto function = dyn_cast<FunctionOpInterface>(op);
  if (function && attribute.getName() == kSlicesAttrName &&
      function.getArgumentTypes()[index].isIndex())
    return verifySlices(op, attribute.getValue());
  if (function && attribute.getName() == kStridedAttrName)
    return success();
  if (function && attribute.getName() == kDeclaredTypeAttrName)
    return verifyDeclaredType(op, attribute.getValue(),
                              function.getArgumentTypes()[index]);
  if (!function || attribute.getName() != kViewAttrName)
    return refuse(op, attribute, " on an argument");
  return verifyView(op, attribute.getValue(),
                    function.getArgumentTypes()[index]);
}

LogicalResult HeteroDialect::verifyRegionResultAttribute(
    Operation *op, unsigned, unsigned index, NamedAttribute attribute) {
  auto function = dyn_cast<FunctionOpInterface>(op);
  if (function && attribute.getName() == kUpdatesAttrName)
    return verifyUpdates(function, attribute.getValue());
  if (function && attribute.getName() == kStridedAttrName)
    return success();
  if (function && attribute.getName() == kDeclaredTypeAttrName)
    return verifyDeclaredType(op, attribute.getValue(),
                              function.getResultTypes()[index]);
  if (!function || attribute.getName() != kViewAttrName)
    return refuse(op, attribute, " on a result");
  return verifyView(op, attribute.getValue(), function.getResultTypes()[index]);
}

} // namespace hetero::ir
