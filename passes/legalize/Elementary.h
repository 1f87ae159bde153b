// Elementary functions in f32 and f64, from fma, division and integer ops.

#ifndef HETERO_PASSES_LEGALIZE_ELEMENTARY_H
#define HETERO_PASSES_LEGALIZE_ELEMENTARY_H

#include "passes/legalize/Number.h"

namespace hetero::passes {

/// None of them branches: the threads of a warp would diverge, and the
/// elements of an epilogue could no longer be interleaved or vectorised.
class Elementary {
public:
  /// With `nvidia`, scalar f32 uses the special function unit.
  explicit Elementary(bool nvidia) : nvidia(nvidia) {}

  Number exp(const Number &x) const;
  Number tanh(const Number &x) const;
  Number erf(const Number &x) const;
  static Number exp2(const Number &x);
  static Number log(const Number &x);
  static Number log2(const Number &x);
  static Number log10(const Number &x);
  static Number pow(const Number &x, const Number &y);

  bool usesHardware(mlir::Type type) const { return nvidia && type.isF32(); }
  /// `a / (1 + exp(y))` and `1 + tanh(x)`, the hearts of SiLU and GELU, in a
  /// handful of instructions. Only for a type that `usesHardware`.
  static Number logistic(const Number &a, const Number &y);
  static Number onePlusTanh(const Number &x);

private:
  bool nvidia;
};

} // namespace hetero::passes

#endif // HETERO_PASSES_LEGALIZE_ELEMENTARY_H
