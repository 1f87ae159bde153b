// Between the runtime's element types and MLIR's.

#ifndef HETERO_COMPILER_SOURCE_ELEMENTTYPES_H
#define HETERO_COMPILER_SOURCE_ELEMENTTYPES_H

#include "runtime/support/Elements.h"

#include "mlir/IR/BuiltinTypes.h"

namespace hetero::compiler {

/// For a real type, as it is stored: U8, Bool and I4 all give the signless
/// `i8`.
inline mlir::Type toMlirType(mlir::MLIRContext *context, ElementType type) {
  switch (type) {
  case ElementType::F64:
    return mlir::Float64Type::get(context);
  case ElementType::F32:
    return mlir::Float32Type::get(context);
  case ElementType::F16:
    return mlir::Float16Type::get(context);
  case ElementType::BF16:
    return mlir::BFloat16Type::get(context);
  case ElementType::E4M3:
    return mlir::Float8E4M3FNType::get(context);
  case ElementType::E5M2:
    return mlir::Float8E5M2Type::get(context);
  default:
    return mlir::IntegerType::get(context, 8 * runtime::bytesOf(type));
  }
}

/// For `ui8`, and the types that `ir::isElementType` accepts.
inline ElementType toElementType(mlir::Type type) {
  using enum ElementType;
  for (ElementType each : {F64, F32, F16, BF16, E4M3, E5M2, I8, I16, I32, I64})
    if (toMlirType(type.getContext(), each) == type)
      return each;
  return U8;
}

} // namespace hetero::compiler

#endif // HETERO_COMPILER_SOURCE_ELEMENTTYPES_H
