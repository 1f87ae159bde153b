// Keeps the state of the calling thread away from compilers and drivers.

#ifndef HETERO_RUNTIME_SUPPORT_SHIELD_H
#define HETERO_RUNTIME_SUPPORT_SHIELD_H

#include "runtime/support/FloatModes.h"
#include "runtime/support/Fork.h"
#include "runtime/support/Stack.h"

namespace hetero::runtime {

/// Calls `body` with a compiler's stack and the default floating-point modes,
/// so that what it decides, folds and caches is the same for every caller.
template <typename Body>
auto withDefaultThreadState(Body &&body) {
  return withStack(kCompilerStackBytes, [&] {
    DefaultFloatEnvironment environment;
    return body();
  });
}

/// The same, and other threads' forks wait for it. This goes round all work
/// that compiles, loads code or starts a driver.
template <typename Body>
auto shielded(Body &&body) {
  DelayForks delay;
  return withDefaultThreadState(body);
}

} // namespace hetero::runtime

#endif // HETERO_RUNTIME_SUPPORT_SHIELD_H
