// A complex expression is a pair of real ones, so the programs that the builder
// emits hold no complex value. In memory the parts lie along one more axis.

#ifndef HETERO_COMPILER_BUILDER_COMPLEX_H
#define HETERO_COMPILER_BUILDER_COMPLEX_H

#include "compiler/builder/ExprNode.h"

namespace hetero::compiler {

inline bool isComplex(const Expr &x) { return runtime::isComplex(x.type()); }

/// The complex numbers whose parts lie along the last axis of `pairs`.
Expr fromPairs(const Expr &pairs);
/// The real tensor that has the parts of `x` along one more axis.
Expr toPairs(const Expr &x);

/// `linear` of each part of `x`.
Expr onParts(const Expr &x, llvm::function_ref<Expr(const Expr &)> linear);

/// `applyElementwise`, where the operands or the result are complex. `shape` is
/// the one that the operands broadcast to.
Expr applyToComplex(ExprNode::Kind kind, const std::vector<Expr> &operands,
                    ElementType type, const Dims &shape);

/// A product that is linear in each operand, from products of their parts.
Expr multiplyParts(const Expr &x, const Expr &y,
                   llvm::function_ref<Expr(const Expr &, const Expr &)> times);

} // namespace hetero::compiler

#endif // HETERO_COMPILER_BUILDER_COMPLEX_H
