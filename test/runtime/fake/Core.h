// What the fake drivers share: faults, live handles and lazy work.

#ifndef HETERO_TEST_RUNTIME_FAKE_CORE_H
#define HETERO_TEST_RUNTIME_FAKE_CORE_H

#include "test/runtime/fake/Control.h"

#include <deque>
#include <memory>
#include <mutex>
#include <optional>

namespace hetero::test::fake {

/// Every call into a driver holds it, and all that follows needs it.
std::mutex &driverMutex();

/// Counts a call, and gives the fault that it is to meet.
std::optional<Fault> faultOf(std::string_view call);

/// Ends the test program, for what a real driver need not survive.
[[noreturn]] void misuse(const char *what);

/// Keep count of live handles. Using any other is a misuse.
void noteCreated(void *handle);
void noteDestroyed(void *handle);
void requireLive(void *handle);

template <typename T>
T *created(T *object) {
  noteCreated(object);
  return object;
}

using Work = std::function<void()>;

/// Runs all blocks of a kernel, given the bytes of its arguments.
Work kernelWork(const KernelCode &kernel, std::size_t blocks,
                std::vector<std::string> arguments);

/// The work of one stream. Events keep it alive after the stream is destroyed.
class Backlog {
public:
  Backlog();
  Backlog(const Backlog &) = delete;
  Backlog &operator=(const Backlog &) = delete;
  ~Backlog();

  void add(Work work);
  void runUntil(std::size_t position);
  void runAll() { runUntil(end()); }
  std::deque<Work> drop();
  [[nodiscard]] std::size_t end() const { return done + pending.size(); }

  std::size_t done = 0;

private:
  std::deque<Work> pending;
};

/// A place in a backlog. Each piece of work before it takes a millisecond.
struct Mark {
  void operator()() const {
    if (backlog)
      backlog->runUntil(position);
  }
  [[nodiscard]] bool isReached() const { return backlog->done >= position; }
  /// Each question moves the stream on by one piece of work.
  [[nodiscard]] bool poll() const;

  std::shared_ptr<Backlog> backlog;
  std::size_t position = 0;
};

} // namespace hetero::test::fake

#endif // HETERO_TEST_RUNTIME_FAKE_CORE_H
