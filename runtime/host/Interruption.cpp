#include "runtime/host/Interruption.h"

#include "hetero/Interrupt.h"

#include <ctime>

namespace hetero {
namespace {

constexpr std::int64_t kMillisecondsBetweenChecks = 200;

/// The check of this thread's outermost scope, and when it is next due. That
/// time outlasts a kernel, since a long launch may consist of short ones.
thread_local const std::function<void()> *currentCheck = nullptr;
thread_local std::int64_t nextCheck = 0;

/// This clock ticks every few milliseconds, and costs next to nothing.
std::int64_t milliseconds() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return now.tv_sec * 1000 + now.tv_nsec / 1'000'000;
}

} // namespace

InterruptScope::InterruptScope(std::function<void()> check)
    : check(std::move(check)) {
  if (currentCheck)
    return;
  currentCheck = &this->check;
  nextCheck = milliseconds() + kMillisecondsBetweenChecks;
}

InterruptScope::~InterruptScope() {
  if (currentCheck == &check)
    currentCheck = nullptr;
}

namespace runtime::host {

Interruption::Interruption()
    : hasCheck(currentCheck != nullptr), startMilliseconds(milliseconds()) {}

bool Interruption::isChecker() const {
  return hasCheck && pthread_equal(pthread_self(), caller) != 0;
}

bool Interruption::isDue() {
  if (hasThrown.load(std::memory_order_relaxed))
    return true;
  if (!isChecker() || milliseconds() < nextCheck)
    return false;
  nextCheck = milliseconds() + kMillisecondsBetweenChecks;
  try {
    (*currentCheck)();
  } catch (...) {
    error = std::current_exception();
    hasThrown = true;
  }
  return hasThrown;
}

void Interruption::leave() {
  if (--working == 0 && hasCheck) {
    std::scoped_lock lock(mutex);
    return allHaveLeft.notify_one();
  }
  // A kernel's blocks are alike, so after quick ones the rest soon end too.
  constexpr std::int64_t kQuickMilliseconds = 20;
  if (!isChecker() || milliseconds() - startMilliseconds < kQuickMilliseconds)
    return;
  std::unique_lock lock(mutex);
  while (!allHaveLeft.wait_for(lock,
                               std::chrono::milliseconds(kQuickMilliseconds),
                               [&] { return working == 0; }))
    isDue();
}

void Interruption::rethrow() const {
  if (error)
    std::rethrow_exception(error);
}

} // namespace runtime::host
} // namespace hetero
