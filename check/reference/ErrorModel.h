// How far a correct device's sum of products may be from the true one.
//
// The textbook bound, K u sum|a b|, is useless for deep products: at K = 10^6
// in f32 it is forty times the result. Each addition errs in proportion to the
// partial sum, though, so this bound rests on the *peak* of the partial sums,
// and on whether their errors can pile up or must mostly cancel.

#ifndef HETERO_CHECK_REFERENCE_ERRORMODEL_H
#define HETERO_CHECK_REFERENCE_ERRORMODEL_H

#include "check/reference/Formats.h"
#include "check/reference/Graph.h"

namespace hetero::reference {

/// The error is `perPeak * peak + perDrift * drift + floor`.
struct ErrorModel {
  double perPeak = 0;
  double perDrift = 0;
  double floor = 0;

  ErrorModel &operator+=(const ErrorModel &other) {
    perPeak += other.perPeak;
    perDrift += other.perDrift;
    floor += other.floor;
    return *this;
  }

  /// `walk` is how far a sum of terms with random signs gets at most. What the
  /// peak has beyond that is drift: terms of one sign, whose errors may be too.
  double bound(double peak, double walk) const {
    return (perPeak * peak) + (perDrift * std::max(0.0, peak - walk)) + floor;
  }
};

/// K additions that round to nearest.
inline ErrorModel roundedSums(ElementType type, std::int64_t depth) {
  auto k = static_cast<double>(depth);
  double unit = roundoffOf(type);
  return {2 * (std::sqrt(k) + 1) * unit, k * unit, k * minNormalOf(type)};
}

/// Everything that a device may do to this product.
inline ErrorModel deviceErrors(const Product &product, ElementType a,
                               ElementType b) {
  ErrorModel errors = roundedSums(product.accumulatorType, product.k());
  bool isNarrow = bytesOf(a) <= 2 && bytesOf(b) <= 2;
  bool isSoftmax = product.precision == Precision::Softmax;
  if (isSoftmax)
    errors.perPeak += 2 * roundoffOf(bytesOf(a) == 1 ? b : a);
  bool isExact = isSoftmax || product.precision == Precision::Exact;
  if (product.accumulatorType != ElementType::F32 || (!isNarrow && isExact))
    return errors;

  // Tensor cores truncate: twice the error, and towards zero once for each
  // instruction, which covers 16 narrow terms or 8 wide ones.
  errors += errors;
  double unit = roundoffOf(ElementType::F32);
  errors.perPeak +=
      static_cast<double>(product.k()) * unit / (isNarrow ? 8 : 4);
  // Both operands lose their bits after the tenth, or after about the 22nd.
  if (!isExact)
    errors.perPeak +=
        powerOfTwo(product.precision == Precision::Tf32 ? -9 : -20);
  // Hopper adds fp8 products in 14 bits, 128 or so between two f32 additions.
  if (bytesOf(a) == 1 && bytesOf(b) == 1)
    errors += {powerOfTwo(-9), powerOfTwo(-7)};
  return errors;
}

} // namespace hetero::reference

#endif // HETERO_CHECK_REFERENCE_ERRORMODEL_H
