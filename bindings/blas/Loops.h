// Products in plain C++ on the calling thread. They need no compiler, memory or
// lock, so they serve the smallest calls, and any that all else has failed.

#ifndef HETERO_BINDINGS_BLAS_LOOPS_H
#define HETERO_BINDINGS_BLAS_LOOPS_H

#include "bindings/blas/Product.h"

#include <algorithm>

namespace hetero::blas {

/// `C = beta C`
template <typename T>
void scaleResult(const BlasProduct<T> &product) {
  if (product.beta == T{1})
    return;
  for (std::int64_t column = 0; column < product.n; ++column) {
    T *values = &product.c(0, column);
    if (product.beta == T{0})
      std::fill_n(values, product.m, T{0});
    else
      for (std::int64_t row = 0; row < product.m; ++row)
        values[row] *= product.beta;
  }
}

/// A few rows of A, over part of K, copied so that their products with B run on
/// vectors whichever way A lies. Real and imaginary parts are kept apart.
///
/// Beyond a matrix's edge the last row or column is repeated. Zeros there would
/// raise the floating-point "invalid" flag on meeting an infinity.
template <typename T>
class Panel {
public:
  static constexpr int kParts = kPartsOf<T>;
  static constexpr std::int64_t kRows = 32 / sizeof(PartOf<T>);
  static constexpr std::int64_t kColumns = 4 / kParts;
  static constexpr std::int64_t kDepth = 128 / kParts;

  Panel(const BlasProduct<T> &product, std::int64_t firstRow,
        std::int64_t firstK)
      : product(product), firstRow(firstRow), firstK(firstK),
        rows(std::min(kRows, product.m - firstRow)),
        depth(std::min(kDepth, product.k - firstK)) {
    for (std::int64_t k = 0; k < depth; ++k)
      for (std::int64_t row = 0; row < kRows; ++row) {
        T a = product.a(firstRow + std::min(row, rows - 1), firstK + k);
        values[k][0][row] = std::real(a);
        if constexpr (kParts == 2)
          values[k][1][row] = imaginaryPart(a, product.a);
      }
  }

  /// Adds its share to kColumns columns of C.
  void accumulate(std::int64_t firstColumn) const {
    std::int64_t columns = std::min(kColumns, product.n - firstColumn);
    const T *b[kColumns];
    for (std::int64_t column = 0; column < kColumns; ++column)
      b[column] =
          &product.b(firstK, firstColumn + std::min(column, columns - 1));

    Column sums[kColumns][kParts] = {};
    std::int64_t stride = product.b.rowStride();
    for (std::int64_t k = 0; k < depth; ++k)
      for (std::int64_t column = 0; column < kColumns; ++column)
        addProduct(sums[column], values[k], b[column][k * stride]);

    for (std::int64_t column = 0; column < columns; ++column) {
      T *c = &product.c(firstRow, firstColumn + column);
      for (std::int64_t row = 0; row < rows; ++row)
        if constexpr (kParts == 1)
          c[row] += product.alpha * sums[column][0][row];
        else
          c[row] +=
              product.alpha * T(sums[column][0][row], sums[column][1][row]);
    }
  }

private:
  using Column [[gnu::vector_size(32)]] = PartOf<T>;

  static PartOf<T> imaginaryPart(T element, const BlasMatrix<const T> &of) {
    return of.isConjugated ? -std::imag(element) : std::imag(element);
  }

  void addProduct(Column *sum, const Column *a, T b) const {
    sum[0] += a[0] * std::real(b);
    if constexpr (kParts == 2) {
      PartOf<T> imaginary = imaginaryPart(b, product.b);
      sum[0] -= a[1] * imaginary;
      sum[1] += a[1] * std::real(b) + a[0] * imaginary;
    }
  }

  const BlasProduct<T> &product;
  std::int64_t firstRow, firstK, rows, depth;
  Column values[kDepth][kParts];
};

template <typename T>
void multiplyInLoops(const BlasProduct<T> &product) {
  scaleResult(product);
  for (std::int64_t k = 0; k < product.k; k += Panel<T>::kDepth)
    for (std::int64_t row = 0; row < product.m; row += Panel<T>::kRows) {
      Panel<T> panel(product, row, k);
      for (std::int64_t column = 0; column < product.n;
           column += Panel<T>::kColumns)
        panel.accumulate(column);
    }
}

} // namespace hetero::blas

#endif // HETERO_BINDINGS_BLAS_LOOPS_H
