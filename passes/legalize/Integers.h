// Integer ops that a back end lacks, or that LLVM leaves undefined for some
// operands.

#ifndef HETERO_PASSES_LEGALIZE_INTEGERS_H
#define HETERO_PASSES_LEGALIZE_INTEGERS_H

#include "passes/legalize/Number.h"

namespace hetero::passes {

/// The low and the high half of the product of two unsigned integers.
std::pair<Number, Number> multiplyUnsigned(const Number &a, const Number &b);

/// If `op` takes an i1 as a number, rewrites it to use i8. In SPIR-V an i1 is a
/// boolean, which has only logic, equality and selection. May erase `op`.
void widenBooleans(Emitter &emitter, mlir::Operation *op);

/// If `op` is a division, a shift or an op with two results, rewrites it into
/// ops that every back end has and that are defined for all operands. May erase
/// `op`.
void expandIntegerOp(Emitter &emitter, mlir::Operation *op);

} // namespace hetero::passes

#endif // HETERO_PASSES_LEGALIZE_INTEGERS_H
