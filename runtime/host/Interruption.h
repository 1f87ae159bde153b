// How the threads of one host kernel learn that its caller wants it to end.

#ifndef HETERO_RUNTIME_HOST_INTERRUPTION_H
#define HETERO_RUNTIME_HOST_INTERRUPTION_H

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <exception>
#include <mutex>
#include <pthread.h>

namespace hetero::runtime::host {

/// Only the *caller*, the thread that makes this, runs the check of its
/// `InterruptScope`. The other threads read the outcome.
class Interruption {
public:
  Interruption();

  /// For any thread, as often as it likes.
  bool isDue();

  /// Each thread that takes blocks calls these two. The caller stays in the
  /// second for as long as it may be needed to check for the others.
  void enter() { ++working; }
  void leave();

  /// Throws what the check threw, if anything.
  void rethrow() const;

private:
  [[nodiscard]] bool isChecker() const;

  const pthread_t caller = pthread_self();
  const bool hasCheck;
  const std::int64_t startMilliseconds;
  std::atomic<bool> hasThrown = false;
  std::exception_ptr error;

  std::atomic<int> working = 0;
  std::mutex mutex;
  std::condition_variable allHaveLeft;
};

} // namespace hetero::runtime::host

#endif // HETERO_RUNTIME_HOST_INTERRUPTION_H
