// Living in the interpreter: its lock, its warnings, its forks and its exit.

#ifndef HETERO_PYTHON_INTERPRETER_H
#define HETERO_PYTHON_INTERPRETER_H

#include "Errors.h"
#include "hetero/Interrupt.h"

namespace hetero::python {

/// Makes a fork, and the interpreter's exit, wait for the threads that are
/// inside Hetero. They hold its locks, and use its static objects.
void watchInterpreter();

/// How many forks lie between the process that imported Hetero and this one.
int forkDepth();

/// For `JitOptions::onWarning`. It needs no GIL: the `RuntimeWarning` is raised
/// when a thread next comes back from Hetero.
void queueWarning(const std::string &text);
void raiseQueuedWarnings();

/// Becomes Python's exception of that name.
struct KeyboardInterrupt : std::exception {};

class ReleasedGil {
public:
  ReleasedGil();
  ReleasedGil(const ReleasedGil &) = delete;
  ReleasedGil &operator=(const ReleasedGil &) = delete;
  ~ReleasedGil();

  /// For an `InterruptScope`: throws `KeyboardInterrupt` after Ctrl-C.
  void checkInterrupt() const;

private:
  PyThreadState *state;
};

/// Runs `work`, which must touch no Python object, while other threads run.
auto withoutGil(const auto &work) {
  auto result = [&] {
    ReleasedGil released;
    return work();
  }();
  raiseQueuedWarnings();
  return result;
}

/// As `withoutGil`, and Ctrl-C ends the host kernels that `work` runs.
auto interruptibly(const auto &work) {
  auto result = [&] {
    ReleasedGil released;
    InterruptScope scope([&] { released.checkInterrupt(); });
    return work();
  }();
  raiseQueuedWarnings();
  return result;
}

} // namespace hetero::python

#endif // HETERO_PYTHON_INTERPRETER_H
