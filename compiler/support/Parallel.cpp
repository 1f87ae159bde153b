#include "compiler/support/Parallel.h"

#include "runtime/support/Arithmetic.h"

#include "llvm/Support/Parallel.h"

#include <cfenv>
#include <exception>
#include <mutex>

#include <unistd.h>

namespace hetero::compiler {

/// LLVM starts its threads once, and a forked child would wait for them in
/// vain.
static bool hasThreads() {
  static const pid_t starter = ::getpid();
  return ::getpid() == starter;
}

std::int64_t usableCores() {
  return llvm::parallel::strategy.compute_thread_count();
}

void parallelFor(std::int64_t count, std::int64_t grain,
                 const std::function<void(std::int64_t, std::int64_t)> &body) {
  // LLVM runs a loop on one thread if it is inside another. So a single piece
  // stays on this thread, where the loops in it can be parallel.
  if (count <= grain || !hasThreads()) {
    for (std::int64_t begin = 0; begin < count; begin += grain)
      body(begin, std::min(count, begin + grain));
    return;
  }
  std::fenv_t mode;
  std::fegetenv(&mode);
  std::exception_ptr failure;
  std::mutex mutex;
  llvm::parallelFor(0, runtime::ceilDiv(count, grain), [&](std::size_t piece) {
    std::fesetenv(&mode);
    std::int64_t begin = static_cast<std::int64_t>(piece) * grain;
    try { // LLVM is built without exceptions.
      body(begin, std::min(count, begin + grain));
    } catch (...) {
      std::scoped_lock lock(mutex);
      failure = failure ? failure : std::current_exception();
    }
  });
  if (failure)
    std::rethrow_exception(failure);
}

} // namespace hetero::compiler
