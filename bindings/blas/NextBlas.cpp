#include "bindings/blas/NextBlas.h"

#include "bindings/blas/Loops.h"

#include <chrono>
#include <dlfcn.h>
#include <memory>
#include <mutex>

namespace hetero::blas {
namespace {

/// A BLAS may write `sgemm_` in terms of `cblas_sgemm`, which is ours again.
thread_local bool isInNextBlas = false;

Dl_info libraryOf(const void *address) {
  Dl_info library{};
  dladdr(address, &library);
  return library;
}

/// The Fortran routine is the one to call: Netlib's CBLAS would only pass the
/// product back to ours.
void *findRoutine(const char *name, const void *caller) {
  if (void *routine = dlsym(RTLD_NEXT, name))
    return routine;
  // A plugin, such as a Python module, has its BLAS in a scope of its own. This
  // handle is never closed, so that BLAS stays loaded.
  void *plugin = dlopen(libraryOf(caller).dli_fname, RTLD_LAZY | RTLD_NOLOAD);
  void *routine = plugin ? dlsym(plugin, name) : nullptr;
  bool isOurs = libraryOf(routine).dli_fbase ==
                libraryOf(reinterpret_cast<void *>(findRoutine)).dli_fbase;
  return isOurs ? nullptr : routine;
}

double secondsOf(const auto &work) {
  using Clock = std::chrono::steady_clock;
  Clock::time_point start = Clock::now();
  work();
  return std::chrono::duration<double>(Clock::now() - start).count();
}

} // namespace

template <typename T>
const NextBlas<T> *NextBlas<T>::find(const void *caller) {
  if (isInNextBlas)
    return nullptr;
  static constinit NextBlas next;
  // Unlike the guard of a static object, this is safe across a fork.
  static std::once_flag once;
  std::call_once(once, [&] {
    constexpr const char *kNames[2][2] = {{"sgemm_", "dgemm_"},
                                          {"cgemm_", "zgemm_"}};
    next.gemm = reinterpret_cast<Gemm *>(findRoutine(
        kNames[kPartsOf<T> - 1][std::is_same_v<PartOf<T>, double>], caller));
    if (next.gemm)
      next.measure();
  });
  return next.gemm ? &next : nullptr;
}

template <typename T>
void NextBlas<T>::multiply(const BlasProduct<T> &product) const {
  // All of these came as `int`.
  int m = product.m, n = product.n, k = product.k;
  int lda = product.a.leading, ldb = product.b.leading, ldc = product.c.leading;
  auto letterOf = [](const BlasMatrix<const T> &matrix) {
    return matrix.isConjugated ? "C" : matrix.isTransposed ? "T" : "N";
  };
  isInNextBlas = true;
  gemm(letterOf(product.a), letterOf(product.b), &m, &n, &k, &product.alpha,
       product.a.data, &lda, product.b.data, &ldb, &product.beta,
       product.c.data, &ldc, 1, 1);
  isInNextBlas = false;
}

/// The product is too small for a BLAS to use threads. With A transposed, the
/// reference BLAS takes dot products, which no compiler may vectorise, so how
/// it was built makes little difference.
template <typename T>
void NextBlas<T>::measure() {
  constexpr std::int64_t size = 48, rounds = 4;
  std::unique_ptr<T[]> zeros(new (std::nothrow) T[2 * size * size]());
  if (!zeros)
    return;
  BlasProduct<T> product{size,
                         size,
                         size,
                         1,
                         {&zeros[0], size, true},
                         {&zeros[0], size},
                         0,
                         {&zeros[size * size], size}};
  double theirs = 1e9, ours = 1e9;
  for (int round = 0; round < rounds; ++round) {
    theirs = std::min(theirs, secondsOf([&] { multiply(product); }));
    ours = std::min(ours, secondsOf([&] { multiplyInLoops(product); }));
  }
  slowness = theirs / std::max(ours, 1e-9);
}

template class NextBlas<float>;
template class NextBlas<double>;
template class NextBlas<std::complex<float>>;
template class NextBlas<std::complex<double>>;

} // namespace hetero::blas
