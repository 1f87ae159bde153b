// The types that callers pass, where kernels see others.

#ifndef HETERO_DIALECTS_HETERO_DECLAREDTYPE_H
#define HETERO_DIALECTS_HETERO_DECLAREDTYPE_H

#include "llvm/ADT/StringRef.h"

namespace hetero::ir {

/// On an argument or a result of a function: the `i1`, `i4`, unsigned or
/// complex type that its elements had before import made signless integers or
/// pairs of floats of them.
inline constexpr llvm::StringLiteral kDeclaredTypeAttrName = "hetero.declared";

} // namespace hetero::ir

#endif // HETERO_DIALECTS_HETERO_DECLAREDTYPE_H
