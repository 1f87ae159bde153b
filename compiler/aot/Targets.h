// The devices that a target's name stands for, ahead of time.

#ifndef HETERO_COMPILER_AOT_TARGETS_H
#define HETERO_COMPILER_AOT_TARGETS_H

#include "runtime/artifact/TargetInfo.h"

#include <vector>

namespace hetero::aot {

struct TargetFamily {
  std::string name;      ///< As the artifact has it.
  std::string processor; ///< As in `CompileOptions`.
  /// The devices that get fast variants, from the roomiest down.
  std::vector<runtime::TargetInfo> tiers;
  /// What every device that runs this target's code can offer.
  runtime::TargetInfo least;
  /// A CPU's vector accesses are as fast whatever the compiler knows.
  bool profitsFromAlignment = true;
};

/// Each target comes before those whose code its devices can also run.
std::vector<TargetFamily> resolveTargets(const std::vector<std::string> &names);

} // namespace hetero::aot

#endif // HETERO_COMPILER_AOT_TARGETS_H
