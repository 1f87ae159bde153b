// The `hetero` dialect and its attributes.

#ifndef HETERO_DIALECTS_HETERO_HETEROATTRS_H
#define HETERO_DIALECTS_HETERO_HETEROATTRS_H

#include "dialects/hetero/Schedule.h"
#include "dialects/hetero/Target.h"
#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/Dialect.h"

#include "dialects/hetero/HeteroDialect.h.inc"

#define GET_ATTRDEF_CLASSES
#include "dialects/hetero/HeteroAttrs.h.inc"

namespace hetero::ir {

inline constexpr llvm::StringLiteral kTargetAttrName = "hetero.target";
inline constexpr llvm::StringLiteral kViewAttrName = "hetero.view";
/// On a function: its schedules may not pack operands or split K.
inline constexpr llvm::StringLiteral kNoWorkspaceAttrName =
    "hetero.no_workspace";

/// The target of the module around `op`. Reports it at `op` if there is none.
mlir::FailureOr<Target> findTarget(mlir::Operation *op);

} // namespace hetero::ir

#endif // HETERO_DIALECTS_HETERO_HETEROATTRS_H
