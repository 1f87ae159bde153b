// The sums of one matrix product, each with its bounds.

#ifndef HETERO_CHECK_REFERENCE_SUMS_H
#define HETERO_CHECK_REFERENCE_SUMS_H

#include "check/reference/ErrorModel.h"
#include "check/reference/HostProduct.h"
#include "check/reference/Intervals.h"

namespace hetero::reference {

/// Computes a product's sums elsewhere, from operands laid out as `Rows`, or
/// declines to.
using Multiplier = std::function<std::optional<Array>(
    const Product &, const Array &a, const Array &b)>;

class Sums {
public:
  /// Throws if the multiplier disagrees with the host on a sample.
  Sums(const Product &product, const Bounds &boundsOfA, const Bounds &boundsOfB,
       const Multiplier &multiplier);

  /// Calls `use(index, count)` for each row of the tile, with that row's bounds
  /// in `target`. A tile is at most kRunLength wide. In a grouped product
  /// its batch is its group, or the number of groups if it is in none.
  void
  forEachRow(const Tile &tile, Register &target,
             const std::function<void(std::int64_t, std::int64_t)> &use) const;

private:
  /// An operand that an earlier op computed is known only within a radius.
  struct Operand {
    Operand(const Factor &factor, const Bounds &bounds);
    Rows middle;
    std::vector<double> norms;
    std::vector<double> radii; ///< The norm of each row's radii.
  };

  void sample();
  void checkSample(std::int64_t index, Dot dot, double norm) const;
  void bound(std::int64_t rowOfA, std::int64_t rowOfB,
             std::span<const double> sums, Register &target) const;
  void boundInI64(std::int64_t rowOfA, std::int64_t rowOfB, std::int64_t count,
                  Register &target) const;
  void setZeros(std::int64_t count, Register &target) const;

  const Product &product;
  bool wraps;
  Operand a;
  Operand b;
  std::optional<Array> computed;
  ErrorModel errors;
  /// These are fractions of |a| |b|, which no partial sum can exceed.
  double peakFraction;
  double walkFraction;
};

} // namespace hetero::reference

#endif // HETERO_CHECK_REFERENCE_SUMS_H
