// What becomes of the runtime when its process forks.
//
// A child has only the thread that forked. A lock that another thread held
// would stay locked for ever, so a fork first waits for the other threads to
// leave the code that holds such locks. It waits only so long, since they may
// in turn be waiting for it; a child that was forked regardless gets an error
// where it would have hung.

#ifndef HETERO_RUNTIME_SUPPORT_FORK_H
#define HETERO_RUNTIME_SUPPORT_FORK_H

#include "hetero/Export.h"

#include <mutex>
#include <string_view>

namespace hetero::runtime {

/// The forks between the loading of this library and this process. It changes
/// only in a new child, which has one thread.
extern unsigned forkDepth;

/// Remembers the process in which its owner was made. A child inherits the
/// owner's memory, but not the threads, ours or a driver's, that serve it.
class Birthplace {
public:
  [[nodiscard]] bool isInherited() const { return depth != forkDepth; }

  /// Throws in a child, naming the owner.
  void requireHere(std::string_view owner) const {
    if (isInherited())
      refuseInherited(owner);
  }

private:
  [[noreturn]] static void refuseInherited(std::string_view owner);
  unsigned depth = forkDepth;
};

/// While this lives, other threads' forks wait. Its thread must not wait for a
/// queue, whose own thread may be held back until the fork is over.
class HETERO_API DelayForks {
public:
  DelayForks() { begin(); }
  DelayForks(const DelayForks &) = delete;
  DelayForks &operator=(const DelayForks &) = delete;
  ~DelayForks() { end(); }

  /// These nest. The first throws in a child whose fork could not wait.
  static void begin();
  static void end() noexcept;
};

/// A mutex that a child never inherits locked.
class ForkSafeMutex {
public:
  void lock() {
    DelayForks::begin();
    mutex.lock();
  }
  void unlock() {
    mutex.unlock();
    DelayForks::end();
  }

private:
  std::mutex mutex;
};

} // namespace hetero::runtime

#endif // HETERO_RUNTIME_SUPPORT_FORK_H
