// What a `Kernel` is: a signature, and its variants so far.

#ifndef HETERO_RUNTIME_LAUNCH_KERNELSTATE_H
#define HETERO_RUNTIME_LAUNCH_KERNELSTATE_H

#include "runtime/Internal.h"
#include "runtime/launch/Executable.h"

#include <list>

namespace hetero::runtime {

class KernelState {
public:
  /// Compiles or chooses the code for a class of arguments. It is called as a
  /// `Compiler` is, and may give one executable for many classes.
  using Provider = std::function<std::shared_ptr<Executable>(
      const KernelState &, const Guard &)>;

  KernelState(std::shared_ptr<Backend> backend, Signature signature,
              Provider provider, CacheLookup isCached = nullptr);

  /// Finds and loads the variant on first use. Threads that need the same
  /// one wait for each other; others carry on.
  Executable &executableFor(const Guard &guard);

  /// Whether `executableFor` would have to run the compiler.
  bool needsCompiler(const Guard &guard);

  [[nodiscard]] std::size_t compiledVariants() const { return compiled; }

  const std::shared_ptr<Backend> backend;
  const Signature signature;

private:
  struct Entry {
    explicit Entry(Guard guard) : guard(std::move(guard)) {}
    const Guard guard;
    std::mutex mutex;
    std::shared_ptr<Executable> executable;
  };
  Entry &entryFor(const Guard &guard);

  Provider provider;
  CacheLookup isCached; ///< Null if the provider never compiles.
  std::atomic<std::size_t> compiled = 0;
  ForkSafeMutex mutex;
  std::list<Entry> entries; ///< The last used comes first.
};

} // namespace hetero::runtime

#endif // HETERO_RUNTIME_LAUNCH_KERNELSTATE_H
