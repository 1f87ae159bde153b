// What a thread remembers of its recent launches.
//
// Checking shapes, classifying views, finding the variant and sizing its grids
// cost as much as the rest of a launch, and depend on nothing but the layouts
// of the arguments and whether they are aligned. Programs repeat those far more
// often than they repeat addresses.

#ifndef HETERO_RUNTIME_LAUNCH_LAUNCHCACHE_H
#define HETERO_RUNTIME_LAUNCH_LAUNCHCACHE_H

#include "runtime/launch/Executable.h"

#include <algorithm>

namespace hetero::runtime {

class KernelState;

/// How a program runs on arguments of certain layouts.
struct PreparedLaunch {
  Executable *executable = nullptr;
  Dispatch dispatch; ///< Without addresses and scalars.
  std::size_t workspaceBytes = 0;
};

class LaunchCache {
public:
  /// The launch that was prepared for arguments like these, or null.
  [[nodiscard]] const PreparedLaunch *
  find(const std::shared_ptr<KernelState> &program,
       std::span<const Binding> arguments) const {
    for (const Entry &entry : entries)
      if (!entry.program.owner_before(program) &&
          !program.owner_before(entry.program) &&
          std::ranges::equal(entry.arguments, arguments, areAlike))
        return &entry.plan;
    return nullptr;
  }

  /// Takes the place of the oldest, and reuses its memory.
  void add(const std::shared_ptr<KernelState> &program,
           std::span<const Binding> arguments, const PreparedLaunch &plan) {
    Entry &entry = entries[oldest];
    oldest = (oldest + 1) % entries.size();
    entry.program.reset(); // In case the copies run out of memory.
    entry.arguments.assign(arguments.begin(), arguments.end());
    entry.plan = plan;
    entry.program = program;
  }

private:
  static bool areAlike(const Binding &one, const Binding &other) {
    if ((one.offset % kVectorBytes == 0) != (other.offset % kVectorBytes == 0))
      return false;
    // The signature fixes types and ranks.
    for (std::size_t axis = 0; axis < one.layout.rank(); ++axis)
      if (one.layout.sizes[axis] != other.layout.sizes[axis] ||
          one.layout.strides[axis] != other.layout.strides[axis])
        return false;
    return true;
  }

  struct Entry {
    /// Keeps a later program from being mistaken for one that has died.
    std::weak_ptr<KernelState> program;
    std::vector<Binding> arguments;
    PreparedLaunch plan;
  };
  /// More than the distinct products in one layer of a network.
  std::array<Entry, 16> entries;
  std::size_t oldest = 0;
};

} // namespace hetero::runtime

#endif // HETERO_RUNTIME_LAUNCH_LAUNCHCACHE_H
