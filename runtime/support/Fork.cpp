#include "runtime/support/Fork.h"

#include "runtime/support/Errors.h"

#include <atomic>
#include <chrono>
#include <pthread.h>
#include <thread>

namespace hetero::runtime {
namespace {

/// Waits for `isOver` to hold, but no longer than a long compilation takes.
bool waitAroundFork(const auto &isOver) {
  using namespace std::chrono;
  for (auto deadline = steady_clock::now() + 10s; !isOver();
       std::this_thread::sleep_for(100us))
    if (steady_clock::now() > deadline)
      return false;
  return true;
}

/// Each side first counts itself and then looks at the other, so a thread that
/// begins to delay and one that begins to fork cannot miss each other.
std::atomic<int> delayingThreads = 0, forkingThreads = 0;
/// How often a thread has lost patience with a fork, and gone on.
std::atomic<unsigned> overruns = 0;
/// This process may have inherited a locked lock.
bool wasInterrupted = false;

struct ThreadAtFork {
  int delays = 0;
  /// Of the fork that this thread is making.
  bool foundOthersOutside = false;
  unsigned overrunsBefore = 0;
};
thread_local ThreadAtFork self;

void beforeFork() {
  self.overrunsBefore = overruns;
  ++forkingThreads;
  // Counting a delay lets other handlers on this thread call the runtime. If
  // there is one already, a driver is starting its linker, or a callback is
  // forking, and other threads may be waiting for this one.
  self.foundOthersOutside =
      self.delays++ > 0 ? delayingThreads == 1
                        : waitAroundFork([] { return delayingThreads == 0; });
}

void afterForkInParent() {
  --self.delays;
  --forkingThreads;
}

void afterForkInChild() {
  ++forkDepth;
  wasInterrupted |= !self.foundOthersOutside || overruns != self.overrunsBefore;
  delayingThreads = --self.delays > 0 ? 1 : 0;
  forkingThreads = 0;
}

[[gnu::constructor]] void watchForks() {
  pthread_atfork(beforeFork, afterForkInParent, afterForkInChild);
}

/// Counts this thread as delaying, unless another is forking.
bool tryToDelay() {
  ++delayingThreads;
  if (forkingThreads == 0)
    return true;
  --delayingThreads;
  return false;
}

} // namespace

unsigned forkDepth = 0;

void Birthplace::refuseInherited(std::string_view owner) {
  fail(Error::Code::Unsupported, owner,
       " dates from before this process was forked, and works only in the "
       "parent; use a new queue on the host, or start the process with exec "
       "(in Python, with the spawn method)");
}

void DelayForks::begin() {
  if (wasInterrupted)
    fail(Error::Code::Unsupported,
         "this process was forked while another thread was in the middle of a "
         "call to Hetero; start it with exec (in Python, with the spawn "
         "method)");
  if (self.delays++ > 0 || tryToDelay() || waitAroundFork(tryToDelay))
    return;
  ++delayingThreads;
  ++overruns;
}

void DelayForks::end() noexcept {
  if (--self.delays == 0)
    --delayingThreads;
}

} // namespace hetero::runtime
