// Exponentials, logarithms and the functions that are built on them, in f32 and
// f64, from fma, division and integer ops.

#ifndef HETERO_PASSES_LEGALIZE_ELEMENTARY_H
#define HETERO_PASSES_LEGALIZE_ELEMENTARY_H

#include "passes/legalize/Activations.h"
#include "passes/legalize/Number.h"

namespace hetero::passes {

/// None of them branches: the threads of a warp would diverge, and the
/// elements of an epilogue could no longer be interleaved or vectorised.
class Elementary {
public:
  /// With `nvidia`, scalar f32 uses the special function unit.
  explicit Elementary(bool nvidia) : nvidia(nvidia) {}

  Number exp(const Number &x) const;
  /// For the `afn` flag. In f32 it is good to 3 ulp, but gives 0 for 2^-126.5
  /// and less, and infinity from 2^127.5 on.
  Number quickExp2(const Number &x) const;
  Number tanh(const Number &x) const;
  Number erf(const Number &x) const;
  static Number erfc(const Number &x);
  static Number exp2(const Number &x);
  static Number expm1(const Number &x);
  static Number log(const Number &x);
  static Number log2(const Number &x);
  static Number log10(const Number &x);
  static Number log1p(const Number &x);
  static Number pow(const Number &x, const Number &y);
  static Number powInteger(const Number &x, const Number &n);
  static Number cbrt(const Number &x);
  static Number sinh(const Number &x);
  static Number cosh(const Number &x);
  static Number asinh(const Number &x);
  static Number acosh(const Number &x);
  static Number atanh(const Number &x);

  Number activate(ActivationMatch::Kind kind, const Number &x) const;

  bool usesHardware(mlir::Type type) const { return nvidia && type.isF32(); }
  /// `a / (1 + exp(y))` and `1 + tanh(x)`, the hearts of sigmoids and gates, in
  /// a handful of instructions. Only for a type that `usesHardware`.
  static Number logistic(const Number &a, const Number &y);
  static Number onePlusTanh(const Number &x);

private:
  Number silu(const Number &x) const;
  Number gelu(const Number &x) const;
  Number geluErf(const Number &x) const;
  Number withoutMinusInfinity(const Number &x) const;

  bool nvidia;
};

} // namespace hetero::passes

#endif // HETERO_PASSES_LEGALIZE_ELEMENTARY_H
