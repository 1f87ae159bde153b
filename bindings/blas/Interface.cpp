// The entry points of BLAS and CBLAS, and their rules for arguments.

#include "bindings/blas/Dispatch.h"
#include "hetero/Export.h"

#include <algorithm>
#include <cstdio>
#include <cstring>

// These are the program's, or its other BLAS's, if either has them. Defining
// them here would replace them for every routine when the library is preloaded.
extern "C" {
[[gnu::weak]] HETERO_API void xerbla_(const char *routine, const int *position,
                                      std::size_t routineLength);
[[gnu::weak]] HETERO_API void cblas_xerbla(int position, const char *routine,
                                           const char *format, ...);
/// While this is set, Netlib's `cblas_xerbla` exchanges the positions of M and
/// N, and of lda and ldb, to undo what Netlib's row-major GEMM does to them.
[[gnu::weak]] HETERO_API extern int RowMajorStrg;
}

namespace hetero::blas {
namespace {

using Complex = std::complex<float>;
using DoubleComplex = std::complex<double>;

// The values of CBLAS_LAYOUT and CBLAS_TRANSPOSE. The last is OpenBLAS's.
enum : int { RowMajor = 101, ColMajor };
enum : int { NoTrans = 111, Trans, ConjTrans, ConjNoTrans };

bool transposes(int trans) { return trans == Trans || trans == ConjTrans; }

/// The arguments of CBLAS, in order, and the code that passed them.
template <typename T>
struct CblasCall {
  int layout, transA, transB, m, n, k;
  T alpha;
  const T *a;
  int lda;
  const T *b;
  int ldb;
  T beta;
  T *c;
  int ldc;
  const void *caller;
};

/// The position of the first invalid argument, counted from 1, or 0.
template <typename T>
int firstInvalid(const CblasCall<T> &call) {
  auto isTranspose = [](int value) {
    return value >= NoTrans && value <= ConjNoTrans;
  };
  auto covers = [&](int leading, int trans, int rows, int columns) {
    bool runsDown = (call.layout == ColMajor) != transposes(trans);
    return leading >= std::max(runsDown ? rows : columns, 1);
  };
  const std::pair<int, bool> checks[] = {
      {1, call.layout == RowMajor || call.layout == ColMajor},
      {2, isTranspose(call.transA)},
      {3, isTranspose(call.transB)},
      {4, call.m >= 0},
      {5, call.n >= 0},
      {6, call.k >= 0},
      {9, covers(call.lda, call.transA, call.m, call.k)},
      {11, covers(call.ldb, call.transB, call.k, call.n)},
      {14, covers(call.ldc, NoTrans, call.m, call.n)}};
  for (auto [position, isValid] : checks)
    if (!isValid)
      return position;
  return 0;
}

/// A row-major C is the column-major Cᵀ = Bᵀ Aᵀ.
template <typename T>
BlasProduct<T> productOf(const CblasCall<T> &call) {
  // Conjugating a real matrix does nothing.
  auto matrix = [](const T *data, int leading, int trans) {
    return BlasMatrix<const T>{data, leading, transposes(trans),
                               kPartsOf<T> == 2 && trans >= ConjTrans};
  };
  BlasMatrix<const T> a = matrix(call.a, call.lda, call.transA);
  BlasMatrix<const T> b = matrix(call.b, call.ldb, call.transB);
  BlasMatrix<T> c{call.c, call.ldc};
  if (call.layout == RowMajor)
    return {call.n, call.m, call.k, call.alpha, b, a, call.beta, c};
  return {call.m, call.n, call.k, call.alpha, a, b, call.beta, c};
}

void reportToBlas(const char *routine, int position) {
  if (xerbla_)
    xerbla_(routine, &position, std::strlen(routine));
  else
    std::fprintf(stderr,
                 " ** On entry to %s parameter number %2d had an illegal "
                 "value\n",
                 routine, position);
}

void reportToCblas(const char *routine, int position) {
  if (!cblas_xerbla)
    return reportToBlas(routine, position);
  if (&RowMajorStrg)
    RowMajorStrg = 0;
  cblas_xerbla(position, routine, "");
}

template <typename T>
void cblasGemm(const char *routine, const CblasCall<T> &call) {
  if (int position = firstInvalid(call))
    return reportToCblas(routine, position);
  dispatch(routine, productOf(call), call.caller);
}

/// `name` is as Fortran spells it, which pads it to six letters.
template <typename T>
void fortranGemm(const char *routine, const char *name,
                 const CblasCall<T> &call) {
  if (int position = firstInvalid(call))
    return reportToBlas(name, position - 1); // It has no layout argument.
  dispatch(routine, productOf(call), call.caller);
}

int transposeFrom(char letter) {
  switch (letter) {
  case 'N':
  case 'n':
    return NoTrans;
  case 'T':
  case 't':
    return Trans;
  case 'C':
  case 'c':
    return ConjTrans;
  default:
    return 0;
  }
}

} // namespace

// Fortran also passes the lengths of the two strings, which C callers often
// leave out, and which nothing here needs.
extern "C" {

HETERO_API void sgemm_(const char *transA, const char *transB, const int *m,
                       const int *n, const int *k, const float *alpha,
                       const float *a, const int *lda, const float *b,
                       const int *ldb, const float *beta, float *c,
                       const int *ldc) {
  fortranGemm<float>(__func__, "SGEMM ",
                     {ColMajor, transposeFrom(*transA), transposeFrom(*transB),
                      *m, *n, *k, *alpha, a, *lda, b, *ldb, *beta, c, *ldc,
                      __builtin_return_address(0)});
}

HETERO_API void dgemm_(const char *transA, const char *transB, const int *m,
                       const int *n, const int *k, const double *alpha,
                       const double *a, const int *lda, const double *b,
                       const int *ldb, const double *beta, double *c,
                       const int *ldc) {
  fortranGemm<double>(__func__, "DGEMM ",
                      {ColMajor, transposeFrom(*transA), transposeFrom(*transB),
                       *m, *n, *k, *alpha, a, *lda, b, *ldb, *beta, c, *ldc,
                       __builtin_return_address(0)});
}

HETERO_API void cgemm_(const char *transA, const char *transB, const int *m,
                       const int *n, const int *k, const Complex *alpha,
                       const Complex *a, const int *lda, const Complex *b,
                       const int *ldb, const Complex *beta, Complex *c,
                       const int *ldc) {
  fortranGemm<Complex>(__func__, "CGEMM ",
                       {ColMajor, transposeFrom(*transA),
                        transposeFrom(*transB), *m, *n, *k, *alpha, a, *lda, b,
                        *ldb, *beta, c, *ldc, __builtin_return_address(0)});
}

HETERO_API void zgemm_(const char *transA, const char *transB, const int *m,
                       const int *n, const int *k, const DoubleComplex *alpha,
                       const DoubleComplex *a, const int *lda,
                       const DoubleComplex *b, const int *ldb,
                       const DoubleComplex *beta, DoubleComplex *c,
                       const int *ldc) {
  fortranGemm<DoubleComplex>(
      __func__, "ZGEMM ",
      {ColMajor, transposeFrom(*transA), transposeFrom(*transB), *m, *n, *k,
       *alpha, a, *lda, b, *ldb, *beta, c, *ldc, __builtin_return_address(0)});
}

HETERO_API void cblas_sgemm(int layout, int transA, int transB, int m, int n,
                            int k, float alpha, const float *a, int lda,
                            const float *b, int ldb, float beta, float *c,
                            int ldc) {
  cblasGemm<float>(__func__, {layout, transA, transB, m, n, k, alpha, a, lda, b,
                              ldb, beta, c, ldc, __builtin_return_address(0)});
}

HETERO_API void cblas_dgemm(int layout, int transA, int transB, int m, int n,
                            int k, double alpha, const double *a, int lda,
                            const double *b, int ldb, double beta, double *c,
                            int ldc) {
  cblasGemm<double>(__func__,
                    {layout, transA, transB, m, n, k, alpha, a, lda, b, ldb,
                     beta, c, ldc, __builtin_return_address(0)});
}

HETERO_API void cblas_cgemm(int layout, int transA, int transB, int m, int n,
                            int k, const Complex *alpha, const Complex *a,
                            int lda, const Complex *b, int ldb,
                            const Complex *beta, Complex *c, int ldc) {
  cblasGemm<Complex>(__func__,
                     {layout, transA, transB, m, n, k, *alpha, a, lda, b, ldb,
                      *beta, c, ldc, __builtin_return_address(0)});
}

HETERO_API void cblas_zgemm(int layout, int transA, int transB, int m, int n,
                            int k, const DoubleComplex *alpha,
                            const DoubleComplex *a, int lda,
                            const DoubleComplex *b, int ldb,
                            const DoubleComplex *beta, DoubleComplex *c,
                            int ldc) {
  cblasGemm<DoubleComplex>(__func__,
                           {layout, transA, transB, m, n, k, *alpha, a, lda, b,
                            ldb, *beta, c, ldc, __builtin_return_address(0)});
}

} // extern "C"

} // namespace hetero::blas
