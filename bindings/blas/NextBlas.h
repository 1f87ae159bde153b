// The BLAS that the program would have called without this library.

#ifndef HETERO_BINDINGS_BLAS_NEXTBLAS_H
#define HETERO_BINDINGS_BLAS_NEXTBLAS_H

#include "bindings/blas/Product.h"

#include <cstddef>

namespace hetero::blas {

template <typename T>
class NextBlas {
public:
  /// Null if there is none, or if it is what has called us. The first call
  /// looks for it, given the address of the code that asked for a product.
  static const NextBlas *find(const void *caller);

  /// The Fortran routines conjugate only what they also transpose.
  static bool takes(const BlasProduct<T> &product) {
    return (product.a.isTransposed || !product.a.isConjugated) &&
           (product.b.isTransposed || !product.b.isConjugated);
  }
  void multiply(const BlasProduct<T> &product) const;

  /// Its time for a small product on one thread, over that of the plain loops.
  /// A tuned BLAS has about 0.3, and the reference BLAS about 5.
  double slowness = 0;

private:
  using Gemm = void(const char *transA, const char *transB, const int *m,
                    const int *n, const int *k, const T *alpha, const T *a,
                    const int *lda, const T *b, const int *ldb, const T *beta,
                    T *c, const int *ldc, std::size_t transALength,
                    std::size_t transBLength);
  void measure();

  Gemm *gemm = nullptr;
};

} // namespace hetero::blas

#endif // HETERO_BINDINGS_BLAS_NEXTBLAS_H
