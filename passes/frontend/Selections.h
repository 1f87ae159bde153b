// Recognises the bodies of reductions that choose one element, as arg-max does.

#ifndef HETERO_PASSES_FRONTEND_SELECTIONS_H
#define HETERO_PASSES_FRONTEND_SELECTIONS_H

#include "mlir/IR/Builders.h"

namespace hetero::passes {

/// One accumulator of a reduction's body, the value that may replace it, and
/// the value that the body yields for it.
struct Replacement {
  mlir::Value accumulator, term, next;
};

/// Which element a body chooses. The *key* is the value that is compared, and
/// the *payload* is what comes with it, usually its index.
struct Selection {
  enum class Tie : uint8_t { First, Last, LeastPayload };

  bool isMax = true;
  Tie tie = Tie::First;
  bool prefersNan = false; ///< Otherwise a key that is NaN is passed over.

  /// The body's rule, if it has one of these. `payload` may be null.
  static std::optional<Selection> match(const Replacement &key,
                                        const Replacement *payload);

  /// Whether the element with `key` at `position` wins over the other one. The
  /// answer does not depend on which of the two came first.
  mlir::Value buildWins(mlir::ImplicitLocOpBuilder &builder, mlir::Value key,
                        mlir::Value position, mlir::Value otherKey,
                        mlir::Value otherPosition) const;
};

} // namespace hetero::passes

#endif // HETERO_PASSES_FRONTEND_SELECTIONS_H
