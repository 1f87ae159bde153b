// Arithmetic in twice the precision of f32 or f64.

#ifndef HETERO_PASSES_LEGALIZE_PAIR_H
#define HETERO_PASSES_LEGALIZE_PAIR_H

#include "passes/legalize/Number.h"

namespace hetero::passes {

/// A constant to twice the precision of f64.
struct WideNumber {
  double high, low;

  /// The same constant, with a high part that the type of `x` holds exactly.
  WideNumber splitFor(const Number &x) const {
    if (!x.isSingle())
      return *this;
    double rounded = static_cast<float>(high);
    return {rounded, high - rounded};
  }
};

/// The unevaluated sum of two floats, which has twice their precision.
struct Pair {
  Number high, low;

  static Pair of(const Number &x) { return {x, x.like(0)}; }
  static Pair of(WideNumber constant, const Number &like) {
    WideNumber parts = constant.splitFor(like);
    return {like.like(parts.high), like.like(parts.low)};
  }
  /// `a + b` exactly, by Knuth's method.
  static Pair sum(const Number &a, const Number &b) {
    Number sum = a + b;
    Number taken = sum - a;
    return {sum, (a - (sum - taken)) + (b - taken)};
  }
  /// The same in half the steps, where `a` is zero or no smaller than `b`.
  static Pair orderedSum(const Number &a, const Number &b) {
    Number sum = a + b;
    return {sum, b - (sum - a)};
  }
  /// `a * b` exactly.
  static Pair product(const Number &a, const Number &b) {
    Number product = a * b;
    return {product, cancellingFma(a, b, -product)};
  }

  Pair operator+(const Pair &other) const {
    Pair highs = sum(high, other.high);
    return {highs.high, highs.low + (low + other.low)};
  }
  Pair operator*(const Pair &other) const {
    Pair highs = product(high, other.high);
    return {highs.high, fma(high, other.low, fma(low, other.high, highs.low))};
  }
  Number rounded() const { return high + low; }
};

} // namespace hetero::passes

#endif // HETERO_PASSES_LEGALIZE_PAIR_H
