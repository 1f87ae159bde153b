#include "Interpreter.h"

#include <atomic>
#include <csignal>
#include <mutex>
#include <shared_mutex>
#include <thread>
#include <unistd.h>
#include <utility>

namespace hetero::python {
namespace {

/// Shared by the threads that are inside Hetero without the GIL.
std::shared_mutex *calls = new std::shared_mutex;
/// Held by the one thread that is between the hooks of a fork.
std::mutex *forking = new std::mutex;
int forks = 0;
/// Built-in, so that calling it runs no handler of a pending signal.
nb::handle getSignalHandler, defaultInterruptHandler;

std::mutex warningMutex;
std::vector<std::string> warnings;
std::atomic<bool> hasWarnings = false;

/// Before Python 3.14, a daemon thread that asks for the GIL during the exit is
/// ended by unwinding its stack. That would run destructors that need the GIL,
/// so the thread stops here instead, as it does in later versions.
void reacquireGil(PyThreadState *state) {
  struct StopUnwinding {
    ~StopUnwinding() {
      while (isUnwinding)
        std::this_thread::sleep_for(std::chrono::hours(1));
    }
    bool isUnwinding = true;
  };
  // In a `noexcept` frame the unwinding would terminate the process first.
  [&]() __attribute__((noinline)) {
    StopUnwinding stop;
    PyEval_RestoreThread(state);
    stop.isUnwinding = false;
  }();
}

} // namespace

void watchInterpreter() {
  auto exclude = [] {
    // Other hooks run Python, so another fork needs the GIL to get to its end.
    PyThreadState *state = PyEval_SaveThread();
    forking->lock();
    reacquireGil(state);
    // Calls need no GIL to end, and holding it keeps new ones from starting.
    calls->lock();
  };
  auto admit = [] {
    calls->unlock();
    forking->unlock();
  };
  auto startChild = [] {
    // Only the thread that took a lock may give it back, and it is elsewhere.
    calls = new std::shared_mutex;
    forking = new std::mutex;
    ++forks;
  };
  nb::module_::import_("os").attr("register_at_fork")(
      nb::arg("before") = nb::cpp_function(exclude),
      nb::arg("after_in_parent") = nb::cpp_function(admit),
      nb::arg("after_in_child") = nb::cpp_function(startChild));
  nb::module_ signals = nb::module_::import_("_signal");
  getSignalHandler = nb::getattr(signals, "getsignal").release();
  defaultInterruptHandler =
      nb::getattr(signals, "default_int_handler").release();
  Py_AtExit([] { calls->lock(); });
}

int forkDepth() { return forks; }

void queueWarning(const std::string &text) {
  std::scoped_lock lock(warningMutex);
  warnings.push_back(text);
  hasWarnings = true;
}

void raiseQueuedWarnings() {
  if (!hasWarnings)
    return;
  std::unique_lock lock(warningMutex);
  hasWarnings = false;
  std::vector<std::string> texts = std::exchange(warnings, {});
  lock.unlock();
  for (const std::string &text : texts)
    nb::module_::import_("hetero._errors").attr("warn")(text.c_str());
}

ReleasedGil::ReleasedGil() : state(PyEval_SaveThread()) {
  calls->lock_shared();
}

/// A handler of the user's may call Hetero or fork, which cannot be done inside
/// a kernel. So its signal stays pending until the call returns.
void ReleasedGil::checkInterrupt() const {
  if (gettid() != getpid())
    return;
  // A thread that is about to fork holds the GIL, and waits for this call.
  std::unique_lock noFork(*forking, std::try_to_lock);
  if (!noFork)
    return;
  PyEval_RestoreThread(state);
  bool isInterrupted = getSignalHandler(SIGINT).is(defaultInterruptHandler) &&
                       PyOS_InterruptOccurred() != 0;
  PyEval_SaveThread();
  if (isInterrupted)
    throw KeyboardInterrupt();
}

ReleasedGil::~ReleasedGil() {
  calls->unlock_shared();
  reacquireGil(state);
}

} // namespace hetero::python
