#include "bindings/blas/Dispatch.h"

#include "bindings/blas/Loops.h"
#include "bindings/blas/NextBlas.h"
#include "bindings/blas/Router.h"
#include "hetero/Error.h"

#include <atomic>
#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <pthread.h>

namespace hetero::blas {
namespace {

struct Settings {
  std::string_view device;
  bool isVerbose = false;
};

const Settings &settings() {
  auto variable = [](const char *name) -> std::string_view {
    const char *value = std::getenv(name);
    return value ? value : "";
  };
  static constinit Settings values;
  // Unlike the guard of a static object, this is safe across a fork.
  static std::once_flag once;
  std::call_once(once, [&] {
    values = {variable("HETERO_BLAS_DEVICE"),
              variable("HETERO_BLAS_VERBOSE") == "1"};
  });
  return values;
}

std::atomic<Router *> currentRouter = nullptr;
bool hasInheritedDrivers = false;

/// A child has none of its parent's threads or driver state, and the router's
/// locks may be held, so it starts afresh, on the host.
[[gnu::constructor]] void watchForks() {
  pthread_atfork(nullptr, nullptr, [] {
    hasInheritedDrivers |= currentRouter.exchange(nullptr) != nullptr;
  });
}

/// It is never destroyed, since calls may come from any static destructor.
Router &router() {
  Router *current = currentRouter;
  if (current)
    return *current;
  auto made = std::make_unique<Router>(std::string(settings().device),
                                       /*mayUseDrivers=*/!hasInheritedDrivers);
  return currentRouter.compare_exchange_strong(current, made.get())
             ? *made.release()
             : *current;
}

/// Mirrors the layouts of docs/runtime.md. A mismatch costs time, nothing else.
template <typename T>
VariantKey classOf(const BlasProduct<T> &product) {
  auto layout = [](const auto &matrix, std::int64_t rows,
                   std::int64_t columns) {
    auto start = reinterpret_cast<std::uintptr_t>(matrix.data);
    bool isAligned = (start | matrix.leading * sizeof(T)) % 16 == 0;
    bool isWhole = (matrix.isTransposed ? columns : rows) * sizeof(T) % 16 == 0;
    return 6 * matrix.isConjugated + 3 * matrix.isTransposed +
           (isAligned ? 1 + isWhole : 0);
  };
  return {static_cast<int>(elementTypeOf<T>()),
          layout(product.a, product.m, product.k),
          layout(product.b, product.k, product.n),
          layout(product.c, product.m, product.n)};
}

/// Whether the error lies with the device, and not with this one call.
bool willRecur(const std::exception &failure) {
  using enum Error::Code;
  const auto *error = dynamic_cast<const Error *>(&failure);
  return error && error->code() != InvalidArgument &&
         error->code() != OutOfMemory;
}

/// Gives the name of the device that computed the product, or null.
template <typename T>
const char *tryKernels(const BlasProduct<T> &product, const Work &work) {
  auto load = [&](Engine &engine) { return engine.loadCached(product); };
  for (auto choose : {&Router::chooseDevice, &Router::chooseHost}) {
    Engine *engine = nullptr;
    try {
      engine = (router().*choose)(work, classOf(product), load);
      if (engine) {
        engine->multiply(product);
        return engine->device.name().c_str();
      }
    } catch (const std::exception &failure) {
      if (engine && willRecur(failure))
        router().retire(*engine);
      if (settings().isVerbose)
        std::fprintf(stderr, "hetero-blas: falling back: %s\n", failure.what());
    }
  }
  return nullptr;
}

/// Gives the name of the place where it ran.
template <typename T>
const char *compute(const BlasProduct<T> &product, const void *caller) {
  if (product.m == 0 || product.n == 0)
    return "none";
  if (product.k == 0 || product.alpha == T{0}) {
    scaleResult(product);
    return "none";
  }
  Work work{static_cast<double>(product.m), static_cast<double>(product.n),
            static_cast<double>(product.k), sizeof(PartOf<T>), kPartsOf<T>};
  std::string_view forced = settings().device;
  const NextBlas<T> *next = forced == "loops" || !NextBlas<T>::takes(product)
                                ? nullptr
                                : NextBlas<T>::find(caller);
  if (next)
    work.nextSlowness = next->slowness;
  if (forced.empty() ? secondsInLoops(work) > kHostLaunchSeconds
                     : forced != "loops")
    if (const char *device = tryKernels(product, work))
      return device;
  if (next && prefersNext(work)) {
    next->multiply(product);
    return "next";
  }
  multiplyInLoops(product);
  return "loops";
}

} // namespace

template <typename T>
void dispatch(const char *routine, const BlasProduct<T> &product,
              const void *caller) noexcept {
  const char *place = compute(product, caller);
  if (settings().isVerbose)
    std::fprintf(stderr,
                 "hetero-blas: %s %" PRId64 "x%" PRId64 "x%" PRId64 " %s\n",
                 routine, product.m, product.n, product.k, place);
}

template void dispatch(const char *, const BlasProduct<float> &,
                       const void *) noexcept;
template void dispatch(const char *, const BlasProduct<double> &,
                       const void *) noexcept;
template void dispatch(const char *, const BlasProduct<std::complex<float>> &,
                       const void *) noexcept;
template void dispatch(const char *, const BlasProduct<std::complex<double>> &,
                       const void *) noexcept;

} // namespace hetero::blas
