// The library's functions, as any program that uses a BLAS declares them.

#ifndef HETERO_TEST_BINDINGS_BLAS_BLAS_H
#define HETERO_TEST_BINDINGS_BLAS_BLAS_H

enum { RowMajor = 101, ColMajor, NoTrans = 111, Trans, ConjTrans, ConjNoTrans };

template <typename T>
using FortranGemm = void(const char *transA, const char *transB, const int *m,
                         const int *n, const int *k, const T *alpha, const T *a,
                         const int *lda, const T *b, const int *ldb,
                         const T *beta, T *c, const int *ldc);
template <typename T>
using CblasGemm = void(int layout, int transA, int transB, int m, int n, int k,
                       T alpha, const T *a, int lda, const T *b, int ldb,
                       T beta, T *c, int ldc);

extern "C" {
FortranGemm<float> sgemm_;
FortranGemm<double> dgemm_;
CblasGemm<float> cblas_sgemm;
CblasGemm<double> cblas_dgemm;
void cblas_zgemm(int layout, int transA, int transB, int m, int n, int k,
                 const void *alpha, const void *a, int lda, const void *b,
                 int ldb, const void *beta, void *c, int ldc);
}

#endif // HETERO_TEST_BINDINGS_BLAS_BLAS_H
