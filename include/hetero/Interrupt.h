// Ending a long launch on the host before it is done.

#ifndef HETERO_INTERRUPT_H
#define HETERO_INTERRUPT_H

#include "hetero/Export.h"

#include <functional>

namespace hetero {

/// While this lives, the host kernels that this thread runs, as it does for
/// `Queue::wrap(host, nullptr)`, call `check` on it about five times a second.
/// If that throws, they stop, and the launch throws the same. `check` must not
/// call Hetero.
class HETERO_API InterruptScope {
public:
  explicit InterruptScope(std::function<void()> check);
  InterruptScope(const InterruptScope &) = delete;
  InterruptScope &operator=(const InterruptScope &) = delete;
  ~InterruptScope();

private:
  std::function<void()> check;
};

} // namespace hetero

#endif // HETERO_INTERRUPT_H
