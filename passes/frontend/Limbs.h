// Sums of integer products that do not fit the i32 of `hetero.gemm`.
//
// f64 is exact up to 2^53. Where a sum could pass that, each factor is cut into
// groups of bits, its *limbs*, and each pair of limbs is one product in f64:
//
//   A B = (A1 * 2^16 + A0) B = (A1 B) * 2^16 + A0 B
//
// Elementwise code then shifts the products and adds them up as integers.

#ifndef HETERO_PASSES_FRONTEND_LIMBS_H
#define HETERO_PASSES_FRONTEND_LIMBS_H

#include "passes/frontend/ScalarCode.h"

#include <array>

namespace hetero::passes {

/// The values that a factor can have.
struct IntegerRange {
  int64_t least = 0, most = 0;

  static IntegerRange ofType(int bits, bool isUnsigned);
  /// With a sign bit if it has negative values.
  [[nodiscard]] int bits() const;
};

/// A factor may be the difference of two i32, as with a zero point.
inline constexpr int kMaxFactorBits = 33;

/// The longest K for which no sum can overflow i32.
int64_t longestSumInI32(IntegerRange a, IntegerRange b);

/// How a factor is cut. The highest limb keeps the sign.
struct Limbs {
  int count = 1;
  int bits = 0; ///< Of each limb, if there are several.
  bool isUnsigned = false;
};

struct LimbPlan {
  std::array<Limbs, 2> limbs; ///< Of A and of B.
  int64_t maxK = 0;           ///< The longest K for which the sums are exact.

  [[nodiscard]] int products() const { return limbs[0].count * limbs[1].count; }
};

/// The fewest products that are exact at a K of `k`, which is below 2^31.
LimbPlan chooseLimbs(IntegerRange a, IntegerRange b, int64_t k);

/// The GEMMs in f64 that make up one product.
class LimbProducts {
public:
  /// `a` and `b` hold integers or, if they are not cut, floats of any type.
  LimbProducts(mlir::ImplicitLocOpBuilder &builder, mlir::Value a,
               mlir::Value b, std::array<Limbs, 2> limbs,
               llvm::ArrayRef<int64_t> resultShape);

  /// The product of the highest limbs. It is built last, so that its epilogue
  /// can read the others.
  [[nodiscard]] ir::GemmOp last() const { return products.back().first; }

  /// The sum, wrapped to 64 bits. `highest` is the element of `last`.
  mlir::Value joinInI64(ScalarCode &code, mlir::Value highest) const;
  /// The sum of any size, rounded once.
  mlir::Value joinInF64(ScalarCode &code, mlir::Value highest) const;

private:
  llvm::SmallVector<std::pair<mlir::Value, int>>
  readAsIntegers(ScalarCode &code, mlir::Value highest) const;

  /// Each with the power of two that scales it.
  llvm::SmallVector<std::pair<ir::GemmOp, int>> products;
};

} // namespace hetero::passes

#endif // HETERO_PASSES_FRONTEND_LIMBS_H
