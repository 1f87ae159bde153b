// A GEMM of small integers, whose result is exact, with NaN between the columns
// or rows of each matrix.

#ifndef HETERO_TEST_BINDINGS_BLAS_PROBLEM_H
#define HETERO_TEST_BINDINGS_BLAS_PROBLEM_H

#include "test/bindings/blas/Blas.h"

#include <algorithm>
#include <cmath>
#include <random>
#include <vector>

namespace hetero::test {

struct Shape {
  int m, n, k;
  int layout = ColMajor, transA = NoTrans, transB = NoTrans;
};

template <typename T>
struct Operand {
  Operand(int rows, int columns, int layout, int trans, unsigned seed)
      : runsDown((layout == ColMajor) ==
                 (trans == NoTrans || trans == ConjNoTrans)),
        leading((runsDown ? rows : columns) + 1),
        values(leading * (runsDown ? columns : rows), NAN) {
    std::minstd_rand random(seed);
    for (int row = 0; row < rows; ++row)
      for (int column = 0; column < columns; ++column)
        (*this)(row, column) = static_cast<int>(random() % 9) - 4;
  }

  T &operator()(int row, int column) {
    return values[runsDown ? row + column * leading : row * leading + column];
  }
  bool operator==(const Operand &other) const {
    return std::ranges::equal(values, other.values, [](T x, T y) {
      return x == y || (std::isnan(x) && std::isnan(y));
    });
  }

  bool runsDown;
  int leading;
  std::vector<T> values;
};

template <typename T>
struct Problem : Shape {
  T alpha = 2, beta = -3;
  Operand<T> a{m, k, layout, transA, 1};
  Operand<T> b{k, n, layout, transB, 2};
  Operand<T> c{m, n, layout, NoTrans, 3};

  Operand<T> expected() {
    Operand<T> result = c;
    for (int row = 0; row < m; ++row)
      for (int column = 0; column < n; ++column) {
        T sum = 0;
        for (int i = 0; i < k && alpha != 0; ++i)
          sum += a(row, i) * b(i, column);
        result(row, column) = (k == 0 ? 0 : alpha * sum) +
                              (beta == 0 ? 0 : beta * c(row, column));
      }
    return result;
  }

  void run() {
    CblasGemm<T> *gemm = nullptr;
    if constexpr (sizeof(T) == sizeof(float))
      gemm = cblas_sgemm;
    else
      gemm = cblas_dgemm;
    gemm(layout, transA, transB, m, n, k, alpha, a.values.data(), a.leading,
         b.values.data(), b.leading, beta, c.values.data(), c.leading);
  }

  bool comesOutRight() {
    Operand<T> wanted = expected();
    run();
    return c == wanted;
  }
};

} // namespace hetero::test

#endif // HETERO_TEST_BINDINGS_BLAS_PROBLEM_H
