// The circular functions and their inverses, in f32 and f64, without branches.

#ifndef HETERO_PASSES_LEGALIZE_TRIGONOMETRY_H
#define HETERO_PASSES_LEGALIZE_TRIGONOMETRY_H

#include "passes/legalize/Number.h"

namespace hetero::passes {

/// The functions of one angle, which may be any finite number.
class Angle {
public:
  explicit Angle(const Number &x);

  Number sin() const;
  Number cos() const;
  Number tan() const;

private:
  struct Reduced;
  Angle(const Number &x, const Reduced &reduced);

  Number x;
  /// With |x| = n * pi / 2 + r, these are the low bits of n, sin(r) and cos(r).
  Number quadrant, sine, cosine;
};

Number atan2(const Number &y, const Number &x);
Number atan(const Number &x);
Number asin(const Number &x);
Number acos(const Number &x);

} // namespace hetero::passes

#endif // HETERO_PASSES_LEGALIZE_TRIGONOMETRY_H
