// Casts to and from the floats that are narrower than f32, and the rounding
// modes of `arith.truncf`.

#ifndef HETERO_PASSES_LEGALIZE_NARROWCASTS_H
#define HETERO_PASSES_LEGALIZE_NARROWCASTS_H

#include "passes/legalize/Number.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

namespace hetero::passes {

/// Whether `type` is f16, bf16, e4m3 or e5m2, or a vector of one of them.
bool isNarrowFloat(mlir::Type type);

/// If `op` computes on narrow floats, replaces it by the same op in f32
/// between `arith.extf` and `arith.truncf`.
void widenToF32(Emitter &emitter, mlir::Operation *op);

/// `x` as an f32, by integer code.
Number decodeNarrow(const Number &x);
/// The f32 `x` rounded to nearest even in `type`, by integer code.
Number encodeNarrow(const Number &x, mlir::FloatType type);

/// `x` in the narrower `type`, rounded as `mode` says, by casts that round to
/// nearest even. Those are all that every device has.
Number truncateWithMode(const Number &x, mlir::FloatType type,
                        mlir::arith::RoundingMode mode);

// Rounding to nearest twice, first to f32, is wrong when the first rounding
// lands on a tie of the second. These keep the last bit set if anything was
// lost, so a tie stays a tie only if it was one.

/// The f64 `x` as an f32 that rounds to any narrow float as `x` does.
Number roundDoubleToOdd(const Number &x);
/// The same for an integer.
Number roundIntegerToOdd(const Number &x, bool isSigned);

} // namespace hetero::passes

#endif // HETERO_PASSES_LEGALIZE_NARROWCASTS_H
