#include "runtime/support/Process.h"

#include "runtime/support/Errors.h"

#include <chrono>
#include <cstdlib>
#include <list>
#include <mutex>
#include <thread>
#include <unistd.h>

namespace hetero::runtime {
namespace {

using Clock = std::chrono::steady_clock;

/// The work may never end: the thread that exits may be the one that does it.
constexpr std::chrono::seconds kPatienceAtExit{10};

struct Awaited {
  ForkSafeMutex mutex;
  std::list<std::function<bool()> *> conditions;
};

/// Never destroyed, since objects in static storage leave it at any time.
Awaited &awaited() {
  DelayForks delay;
  static auto *awaited = new Awaited;
  return *awaited;
}

void awaitAll() {
  static const Clock::time_point deadline = Clock::now() + kPatienceAtExit;
  ignoringErrors([] {
    std::scoped_lock lock(awaited().mutex);
    for (std::function<bool()> *isDone : awaited().conditions)
      ignoringErrors([&] {
        while (Clock::now() < deadline && !(*isDone)())
          std::this_thread::sleep_for(std::chrono::microseconds(100));
      });
  });
}

/// Exit handlers run in reverse order, so ours follow the destructors of every
/// static object that is younger, such as those that a driver makes as it
/// compiles. Only the exiting thread's own objects are destroyed before all of
/// them, and the main thread's are destroyed at no other time.
void watchMainThread() {
  struct Watch {
    ~Watch() { awaitAll(); }
  };
  if (gettid() == getpid())
    thread_local Watch watch;
}

[[gnu::constructor]] void onLoad() { watchMainThread(); }

} // namespace

AwaitedAtExit::AwaitedAtExit(std::function<bool()> isDone)
    : isDone(std::move(isDone)) {
  std::scoped_lock lock(awaited().mutex);
  awaited().conditions.push_back(&this->isDone);
}

AwaitedAtExit::~AwaitedAtExit() {
  std::scoped_lock lock(awaited().mutex);
  awaited().conditions.remove(&isDone);
}

void AwaitedAtExit::waitBeforeOlderHandlers() { std::atexit(awaitAll); }

} // namespace hetero::runtime
