#include "blas/Dispatch.h"

#include "blas/Loops.h"
#include "blas/Router.h"
#include "hetero/Error.h"

#include <atomic>
#include <bit>
#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <pthread.h>

namespace hetero::blas {
namespace {

struct Settings {
  static const char *variable(const char *name) {
    const char *value = std::getenv(name);
    return value ? value : "";
  }
  const char *device = variable("HETERO_BLAS_DEVICE");
  bool isVerbose = std::string_view(variable("HETERO_BLAS_VERBOSE")) == "1";
};

const Settings &settings() {
  static const Settings values;
  return values;
}

/// Gives a call the process's router, and looks after it across `fork`.
///
/// A child has none of its parent's threads or driver state, so it starts
/// afresh, on the host. If another thread was inside a call at the fork, any
/// lock of the runtime or the compiler may be held for ever, and the child has
/// only the loops.
class Visit {
public:
  Visit() {
    [[maybe_unused]] static int once = pthread_atfork(nullptr, nullptr, forked);
    ++visitors;
  }
  Visit(const Visit &) = delete;
  ~Visit() { --visitors; }

  /// It is never destroyed, since calls may come from any static destructor.
  [[nodiscard]] Router *router() const {
    if (wasInterrupted)
      return nullptr;
    std::scoped_lock lock(mutex);
    if (!current)
      current = new Router(settings().device, /*mayUseDrivers=*/!isChild);
    return current;
  }

private:
  static void forked() {
    wasInterrupted = wasInterrupted || visitors > 0;
    isChild = true;
    current = nullptr;
  }

  static inline std::atomic<int> visitors = 0;
  static inline bool isChild = false, wasInterrupted = false;
  static inline std::mutex mutex;
  static inline Router *current = nullptr;
};

/// Mirrors the classes of docs/runtime.md. A mismatch costs time, nothing else.
template <typename T>
ArgumentClass classOf(const Product<T> &product) {
  auto range = [](std::uint64_t size) -> int {
    return std::bit_width((size - 1) | 7);
  };
  auto layout = [](const auto &matrix, std::int64_t rows,
                   std::int64_t columns) {
    auto start = reinterpret_cast<std::uintptr_t>(matrix.data);
    bool isAligned = (start | matrix.leading * sizeof(T)) % 16 == 0;
    bool isWhole = (matrix.isTransposed ? columns : rows) * sizeof(T) % 16 == 0;
    return 3 * matrix.isTransposed + (isAligned ? 1 + isWhole : 0);
  };
  return {sizeof(T),
          range(product.m),
          range(product.n),
          range(product.k),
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
const char *tryKernels(const Product<T> &product, const Work &work) {
  Visit visit;
  for (auto choose : {&Router::chooseDevice, &Router::chooseHost}) {
    Engine *engine = nullptr;
    try {
      if (Router *router = visit.router())
        engine = (router->*choose)(work, classOf(product));
      if (engine) {
        engine->multiply(product);
        return engine->device.name().c_str();
      }
    } catch (const std::exception &failure) {
      if (engine && willRecur(failure))
        visit.router()->retire(*engine);
      if (settings().isVerbose)
        std::fprintf(stderr, "hetero-blas: falling back: %s\n", failure.what());
    }
  }
  return nullptr;
}

/// Gives the name of the place where it ran.
template <typename T>
const char *compute(const Product<T> &product) {
  if (product.m == 0 || product.n == 0)
    return "none";
  if (product.k == 0 || product.alpha == 0) {
    scaleResult(product);
    return "none";
  }
  Work work{static_cast<double>(product.m), static_cast<double>(product.n),
            static_cast<double>(product.k), sizeof(T)};
  if (*settings().device != '\0' || secondsInLoops(work) > kHostLaunchSeconds)
    if (const char *device = tryKernels(product, work))
      return device;
  multiplyInLoops(product);
  return "loops";
}

} // namespace

template <typename T>
void dispatch(const char *routine, const Product<T> &product) noexcept {
  const char *place = compute(product);
  if (settings().isVerbose)
    std::fprintf(stderr,
                 "hetero-blas: %s %" PRId64 "x%" PRId64 "x%" PRId64 " %s\n",
                 routine, product.m, product.n, product.k, place);
}

template void dispatch(const char *, const Product<float> &) noexcept;
template void dispatch(const char *, const Product<double> &) noexcept;

} // namespace hetero::blas
