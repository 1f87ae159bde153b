#include "passes/frontend/Retype.h"

#include "dialects/hetero/DeclaredType.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MLProgram/IR/MLProgram.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace hetero::passes {

void declareTypes(ModuleOp module, function_ref<bool(Type)> willChange) {
  for (auto function : module.getOps<func::FuncOp>()) {
    if (!function.isPublic())
      continue;
    for (auto [index, type] : llvm::enumerate(function.getArgumentTypes()))
      if (willChange(type))
        function.setArgAttr(index, ir::kDeclaredTypeAttrName,
                            TypeAttr::get(getElementTypeOrSelf(type)));
    for (auto [index, type] : llvm::enumerate(function.getResultTypes()))
      if (willChange(type))
        function.setResultAttr(index, ir::kDeclaredTypeAttrName,
                               TypeAttr::get(getElementTypeOrSelf(type)));
  }
}

void retype(ModuleOp module, function_ref<Type(Type)> convertType,
            function_ref<TypedAttr(TypedAttr)> convertValue) {
  auto convertAll = [&](ValueRange values) {
    for (Value value : values)
      value.setType(convertType(value.getType()));
  };
  auto convertIfNeeded = [&](TypedAttr value) {
    return convertType(value.getType()) == value.getType()
               ? value
               : convertValue(value);
  };
  module.walk([&](Operation *op) {
    convertAll(op->getResults());
    for (Region &region : op->getRegions())
      for (Block &block : region)
        convertAll(block.getArguments());
    if (auto function = dyn_cast<func::FuncOp>(op)) {
      FunctionType type = function.getFunctionType();
      function.setType(
          type.clone(llvm::map_to_vector(type.getInputs(), convertType),
                     llvm::map_to_vector(type.getResults(), convertType)));
    } else if (auto constant = dyn_cast<arith::ConstantOp>(op)) {
      constant.setValueAttr(convertIfNeeded(constant.getValue()));
    } else if (auto global = dyn_cast<memref::GlobalOp>(op)) {
      global.setType(cast<MemRefType>(convertType(global.getType())));
      if (auto value =
              dyn_cast_if_present<TypedAttr>(global.getInitialValueAttr()))
        global.setInitialValueAttr(convertIfNeeded(value));
    } else if (auto exported = dyn_cast<ml_program::GlobalOp>(op)) {
      exported.setType(convertType(exported.getType()));
      if (auto value = dyn_cast_if_present<TypedAttr>(exported.getValueAttr()))
        exported.setValueAttr(convertIfNeeded(value));
    }
  });
}

} // namespace hetero::passes
