// What becomes of the runtime when its process forks or exits.

#ifndef HETERO_RUNTIME_PROCESS_H
#define HETERO_RUNTIME_PROCESS_H

#include <functional>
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

/// While this lives, `exit` first waits for `isDone` to hold or throw. A
/// queue's work would otherwise run on while the program's memory and the
/// drivers are torn down.
class AwaitedAtExit {
public:
  explicit AwaitedAtExit(std::function<bool()> isDone);
  AwaitedAtExit(const AwaitedAtExit &) = delete;
  AwaitedAtExit &operator=(const AwaitedAtExit &) = delete;
  ~AwaitedAtExit();

  /// If the main thread exits, the wait comes before all else. If another does,
  /// it comes before the exit handlers that exist at this call.
  static void waitBeforeOlderHandlers();

private:
  std::function<bool()> isDone;
};

} // namespace hetero::runtime

#endif // HETERO_RUNTIME_PROCESS_H
