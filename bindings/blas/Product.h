// One call of GEMM, in a form that is the same for BLAS and CBLAS.

#ifndef HETERO_BINDINGS_BLAS_PRODUCT_H
#define HETERO_BINDINGS_BLAS_PRODUCT_H

#include <complex>
#include <cstdint>

namespace hetero::blas {

/// The type of the parts of a complex `T`, or `T` itself.
template <typename T>
using PartOf = decltype(std::real(T()));
template <typename T>
inline constexpr int kPartsOf = std::is_same_v<T, PartOf<T>> ? 1 : 2;

/// A column-major matrix, or the transpose of one.
template <typename T>
struct BlasMatrix {
  T *data;
  std::int64_t leading; ///< Elements from one stored column to the next.
  bool isTransposed = false;
  /// It stands for the conjugates of its elements. No real matrix does.
  bool isConjugated = false;

  [[nodiscard]] std::int64_t rowStride() const {
    return isTransposed ? leading : 1;
  }
  [[nodiscard]] std::int64_t columnStride() const {
    return isTransposed ? 1 : leading;
  }
  T &operator()(std::int64_t row, std::int64_t column) const {
    return data[row * rowStride() + column * columnStride()];
  }
};

/// `C = alpha A B + beta C`, where A is m x k and B is k x n. C is never
/// transposed, and is not read where beta is 0.
template <typename T>
struct BlasProduct {
  std::int64_t m, n, k;
  T alpha;
  BlasMatrix<const T> a, b;
  T beta;
  BlasMatrix<T> c;
};

} // namespace hetero::blas

#endif // HETERO_BINDINGS_BLAS_PRODUCT_H
