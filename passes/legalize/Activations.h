// Finds the named activations in scalar code.
//
// `silu`, `gelu` and `geluErf` write their textbook formulas in `arith` and
// `math`. Op by op, those cancel for negative x and give NaN for -inf, so each
// formula stands for the function as a whole. The compiler, the reference and
// the simulator all recognise them here.

#ifndef HETERO_PASSES_LEGALIZE_ACTIVATIONS_H
#define HETERO_PASSES_LEGALIZE_ACTIVATIONS_H

#include "mlir/IR/Operation.h"

#include <numbers>
#include <optional>

namespace hetero::passes {

struct ActivationMatch {
  enum class Kind : uint8_t {
    Silu,    ///< x / (1 + exp(-x))
    Gelu,    ///< 0.5 * x * (1 + tanh(x * fma(x * x, kCubic, kLinear)))
    GeluErf, ///< fma(0.5 * x, erf(x * kErfScale), 0.5 * x)
  };
  static constexpr double kLinear =
      std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  static constexpr double kCubic = kLinear * 0.044715;
  static constexpr double kErfScale = std::numbers::sqrt2 / 2;

  /// The activation whose formula, in f32 or f64, ends with `op`.
  static std::optional<ActivationMatch> endingWith(mlir::Operation *op);

  Kind kind;
  mlir::Value x;
};

/// The `x` of `1 + Function(x)`, or null if `sum` has another form. `Function`
/// is `math::ExpOp` or `math::TanhOp`.
template <typename Function>
mlir::Value matchOnePlus(mlir::Value sum);

} // namespace hetero::passes

#endif // HETERO_PASSES_LEGALIZE_ACTIVATIONS_H
