// What each scalar op must give, from the C library's `long double` functions
// and 128-bit integers.

#ifndef HETERO_TEST_DEVICE_MATH_ORACLE_H
#define HETERO_TEST_DEVICE_MATH_ORACLE_H

#include "dialects/hetero/ScalarOps.h"
#include "test/device/math/Scalars.h"

namespace hetero::test {

/// One result of an op, with one choice of types and attributes.
struct OpCase {
  const ir::ScalarOp *op;
  std::vector<Scalar> operands;
  Scalar result;
  /// MLIR that computes `%r$` from `%x$`, `%y$` and `%z$`. Each `$` stands for
  /// a number that makes the names unique.
  std::string text;
  /// A predicate, a rounding mode, or `#1` for the second result.
  std::string variant;
};

/// The one of the two that the result's type calls for. A real is not rounded,
/// unless the op is a cast.
struct Expected {
  Exact real = 0;
  Bits bits = 0;
};

/// Throws for an op that the oracle does not know, so that none goes unchecked.
std::vector<Expected> expectationsFor(const OpCase &use,
                                      const std::vector<Sample> &samples);

/// What a device is held to, beyond the list of ops.
struct Standard {
  bool isNvidia = false;
  /// OpenCL lets a GPU flush f32 subnormals and round divisions loosely.
  bool isIeee = true;
};

struct Verdict {
  double worstUlps = 0;
  /// Describes the worst result, if that is out of bounds.
  std::string fault;
};

Verdict judge(const OpCase &use, const std::vector<Sample> &samples,
              const Bits *results, Standard standard);

/// Such as `(1.5, -inf)`.
std::string describe(const OpCase &use, const Sample &sample);

} // namespace hetero::test

#endif // HETERO_TEST_DEVICE_MATH_ORACLE_H
