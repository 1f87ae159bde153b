// What a `Kernel` is: a signature, and its variants so far.

#ifndef HETERO_RUNTIME_LAUNCH_KERNELSTATE_H
#define HETERO_RUNTIME_LAUNCH_KERNELSTATE_H

#include "runtime/Internal.h"
#include "runtime/launch/Executable.h"

#include <unordered_map>

namespace hetero::runtime {

class KernelState {
public:
  KernelState(std::shared_ptr<Backend> backend, Signature signature,
              Chooser chooser, ScheduleNamer namer);

  /// Chooses the variant and its `slices`, and loads it on first use. Threads
  /// that need the same one wait for each other; others carry on.
  Executable &executableFor(const Guard &guard,
                            std::vector<std::int64_t> &slices);

  /// Loads that variant if that needs no compiler, and says whether it did.
  bool loadIfCached(const Guard &guard);

  [[nodiscard]] std::size_t compiledVariants() const { return compiled; }

  const std::shared_ptr<Backend> backend;
  const Signature signature;
  const ScheduleNamer namer; ///< May be null.

private:
  struct Slot {
    std::mutex mutex;
    std::unique_ptr<Executable> executable;
  };
  struct Remembered {
    Executable *executable;
    std::vector<std::int64_t> slices;
  };
  struct Hash {
    std::size_t operator()(const Guard &guard) const noexcept;
  };

  /// Null if the recipe gives nothing.
  Executable *load(const Recipe &recipe, bool mayCompile);

  Chooser chooser;
  std::atomic<std::size_t> compiled = 0;
  ForkSafeMutex mutex;
  std::unordered_map<const Recipe *, Slot> slots;
  std::unordered_map<Guard, Remembered, Hash> choices;
};

} // namespace hetero::runtime

#endif // HETERO_RUNTIME_LAUNCH_KERNELSTATE_H
