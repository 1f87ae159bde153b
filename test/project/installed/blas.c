// Calls BLAS as a program with no xerbla does: once rightly, and once not.

#include <stdio.h>

void cblas_dgemm(int layout, int transA, int transB, int m, int n, int k,
                 double alpha, const double *a, int lda, const double *b,
                 int ldb, double beta, double *c, int ldc);

int main(void) {
  double a[] = {1, 2}, b[] = {3, 4}, c = 0;
  cblas_dgemm(101, 111, 111, 1, 1, 2, 1, a, 2, b, 1, 0, &c, 1);
  cblas_dgemm(101, 111, 111, 1, 1, -2, 1, a, 2, b, 1, 0, &c, 1);
  printf("c = %g\n", c);
  return 0;
}
