// Changes the types of a module in place, for the rewrites that come before its
// import. Their ops need not verify until they are done.

#ifndef HETERO_PASSES_FRONTEND_RETYPE_H
#define HETERO_PASSES_FRONTEND_RETYPE_H

#include "mlir/IR/BuiltinOps.h"

namespace hetero::passes {

/// Records the element type of each argument and result of a public function
/// whose type `willChange`, in `kDeclaredTypeAttrName`.
void declareTypes(mlir::ModuleOp module,
                  llvm::function_ref<bool(mlir::Type)> willChange);

/// Converts the types of all values, functions and globals, and the values of
/// the constants whose types change.
void retype(mlir::ModuleOp module,
            llvm::function_ref<mlir::Type(mlir::Type)> convertType,
            llvm::function_ref<mlir::TypedAttr(mlir::TypedAttr)> convertValue);

} // namespace hetero::passes

#endif // HETERO_PASSES_FRONTEND_RETYPE_H
