// What becomes of the runtime when its process exits.

#ifndef HETERO_RUNTIME_SUPPORT_PROCESS_H
#define HETERO_RUNTIME_SUPPORT_PROCESS_H

#include "runtime/support/Fork.h"

#include <functional>

namespace hetero::runtime {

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

#endif // HETERO_RUNTIME_SUPPORT_PROCESS_H
