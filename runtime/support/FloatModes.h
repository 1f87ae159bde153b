// A thread's floating-point modes: rounding, flush-to-zero and traps.

#ifndef HETERO_RUNTIME_SUPPORT_FLOATMODES_H
#define HETERO_RUNTIME_SUPPORT_FLOATMODES_H

#include <cfenv>

namespace hetero::runtime {

inline femode_t currentFloatModes() {
  femode_t modes;
  fegetmode(&modes);
  return modes;
}

/// While this lives, the thread rounds and flushes as `modes` say. It never
/// traps, since kernels also compute on lanes whose results they drop.
class ScopedFloatModes {
public:
  explicit ScopedFloatModes(const femode_t *modes) {
    fesetmode(modes);
    fedisableexcept(FE_ALL_EXCEPT);
  }
  ScopedFloatModes(const ScopedFloatModes &) = delete;
  ScopedFloatModes &operator=(const ScopedFloatModes &) = delete;
  ~ScopedFloatModes() { fesetmode(&own); }

private:
  femode_t own = currentFloatModes();
};

/// While this lives, the thread has the default modes. Afterwards it has its
/// own modes and exception flags again.
class DefaultFloatEnvironment {
public:
  DefaultFloatEnvironment() {
    std::fegetenv(&own);
    std::fesetenv(FE_DFL_ENV);
  }
  DefaultFloatEnvironment(const DefaultFloatEnvironment &) = delete;
  DefaultFloatEnvironment &operator=(const DefaultFloatEnvironment &) = delete;
  ~DefaultFloatEnvironment() { std::fesetenv(&own); }

private:
  std::fenv_t own{};
};

} // namespace hetero::runtime

#endif // HETERO_RUNTIME_SUPPORT_FLOATMODES_H
