// This calls libgomp's stable ABI, and uses no pragma, so that the library
// needs the same OpenMP runtime whichever compiler built it: Clang's pragmas
// need libomp, which few machines have.
//
// libgomp keeps a team for each thread that has started a parallel region, and
// does nothing about forks: in a child, the thread that forked waits for ever
// for its old team. Two rules avoid that.
//
// 1. A thread that has led a team for Hetero dismisses it before it forks. Both
//    processes start a new one when Hetero or the application next needs it.
//    Other threads' teams are left alone, since dismissing a team loses its
//    `threadprivate` variables.
// 2. After any other fork, even one before this library was loaded, the thread
//    that forked leads no team for Hetero.

#include "runtime/host/Team.h"

#include "runtime/support/FloatModes.h"
#include "runtime/support/Fork.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <dlfcn.h>
#include <future>
#include <latch>
#include <pthread.h>
#include <thread>
#include <unistd.h>

extern "C" {
void GOMP_parallel(void (*body)(void *), void *data, unsigned threads,
                   unsigned flags);
int omp_get_max_threads();
int omp_get_num_threads();
}

namespace hetero::runtime::host {
namespace {

/// libgomp's idle threads spin for milliseconds, unless it has more threads
/// than processors (see GOMP_SPINCOUNT in its manual). When another queue,
/// device or process wants a core, each spin starves a thread that has work,
/// and a launch of 0.1 ms takes 7. One sleeping team beside ours tips that
/// count, without changing the process's environment.
class SleepingTeam {
public:
  SleepingTeam()
      : leader([dismissal = dismissed.get_future()] {
          GOMP_parallel([](void *) {}, nullptr, 2, 0);
          dismissal.wait();
        }) {}
  ~SleepingTeam() { dismissed.set_value(); }

private:
  std::promise<void> dismissed;
  std::jthread leader;
};

/// With the sleeping team, a thread that waits at the end of a parallel region
/// sleeps almost at once, and waking it takes tens of microseconds. So the
/// threads first wait for each other here, for about as long as that would
/// cost.
struct Region {
  void (*body)(void *);
  void *data;
  std::atomic<int> finished = 0;
  /// Each thread passes this first and last. libgomp orders those points too,
  /// but in a way that ThreadSanitizer cannot see.
  std::atomic<int> gate = 0;

  static void run(void *self) {
    constexpr std::chrono::microseconds kPatience(100);
    auto &region = *static_cast<Region *>(self);
    region.gate.load(std::memory_order_acquire);
    region.body(region.data);
    ++region.finished;
    auto deadline = std::chrono::steady_clock::now() + kPatience;
    while (region.finished < omp_get_num_threads() &&
           std::chrono::steady_clock::now() < deadline)
      std::this_thread::yield();
    region.gate.fetch_add(1, std::memory_order_release);
  }
};

/// A forked child has no such thread to join.
struct DismissIfHere {
  void operator()(SleepingTeam *team) const {
    if (!birthplace.isInherited())
      delete team;
  }
  Birthplace birthplace;
};

/// libgomp ends the process if it cannot start a thread, as under a container's
/// limit on threads or memory. So this tries first.
bool canStartThreads(int count) {
  std::latch dismissal(1);
  std::vector<std::jthread> threads;
  threads.reserve(count);
  try {
    while (std::ssize(threads) < count)
      threads.emplace_back([&] { dismissal.wait(); });
  } catch (const std::exception &) { // NOLINT(bugprone-empty-catch)
  }
  dismissal.count_down();
  return std::ssize(threads) == count;
}

/// `omp_pause_resource_all`, which gives 0 once the caller's team has ended.
using Pause = int(int kind);
constexpr int kSoftPause = 1;

/// A process may hold several OpenMP runtimes, so this looks in the one that
/// runs our teams. Gives null for one that is older than OpenMP 5.0.
Pause *findPause() {
  Dl_info place{};
  dladdr(reinterpret_cast<void *>(GOMP_parallel), &place);
  void *library = dlopen(place.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
  return reinterpret_cast<Pause *>(dlsym(library, "omp_pause_resource_all"));
}

/// Whether this process came from a fork with no exec since. glibc counts forks
/// so that `pthread_once` can tell a parent's unfinished call from its own, and
/// marks a call in progress with 1 plus four times that count.
bool isForkedChild() {
  static pthread_once_t once = PTHREAD_ONCE_INIT, mark;
  pthread_once(&once, [] { mark = once; });
  return mark > 1 && mark % 4 == 1;
}

/// A child's main thread is the one that forked.
bool mainThreadMayHaveLostTeam = false;
/// Set once this thread has led a team for Hetero.
thread_local Pause *dismissTeam = nullptr;
thread_local bool wasTeamDismissed = false;

[[gnu::constructor]] void watchTeamAtForks() {
  mainThreadMayHaveLostTeam = isForkedChild();
  auto before = [] {
    // This fails inside a parallel region.
    wasTeamDismissed =
        dismissTeam && canLeadTeam() && dismissTeam(kSoftPause) == 0;
  };
  auto inChild = [] { mainThreadMayHaveLostTeam = !wasTeamDismissed; };
  pthread_atfork(before, nullptr, inChild);
}

} // namespace

int threadCount() { return std::max(omp_get_max_threads(), 1); }

bool canLeadTeam() {
  return !mainThreadMayHaveLostTeam || gettid() != getpid();
}

void runInTeam(void (*body)(void *), void *data, int threads) {
  // New threads inherit these modes, and go on to serve the application.
  ScopedFloatModes modes(FE_DFL_MODE);
  // All but the calling thread of its team, and the two that sleep.
  thread_local bool hasRoom = canStartThreads(threads + 1);
  if (!hasRoom)
    return body(data);
  // Like the team itself, it lasts as long as the calling thread.
  thread_local std::unique_ptr<SleepingTeam, DismissIfHere> sleepers(
      new SleepingTeam);
  thread_local Pause *pause = findPause();
  dismissTeam = pause;
  // The team keeps one size: libgomp ends the threads that a smaller one leaves
  // out, and would have to start them again.
  Region region{body, data};
  region.gate.store(0, std::memory_order_release);
  GOMP_parallel(Region::run, &region, threads, 0);
  region.gate.load(std::memory_order_acquire);
}

} // namespace hetero::runtime::host
