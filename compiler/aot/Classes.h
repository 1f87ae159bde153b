// The classes of arguments that get fast variants in an artifact.

#ifndef HETERO_COMPILER_AOT_CLASSES_H
#define HETERO_COMPILER_AOT_CLASSES_H

#include "compiler/aot/Aot.h"

namespace hetero::aot {

struct ArgumentClass {
  /// The guard of one sample of arguments, which the schedule is chosen for.
  runtime::Guard sample;
  /// All the sizes that it serves, unless an earlier class takes them.
  std::vector<runtime::SizeRange> ranges;
  /// False for a class that is only there to catch misaligned arguments.
  bool isRequested = true;

  /// Whether it would take all of `other`'s arguments, with the same views.
  [[nodiscard]] bool covers(const ArgumentClass &other) const;
};

/// In the order in which a launch should try them. See `AotRequest`.
std::vector<ArgumentClass> chooseClasses(const runtime::Signature &signature,
                                         const std::vector<SizeChoice> &sizes,
                                         const std::vector<std::string> &views,
                                         bool profitsFromAlignment);

/// Inputs of any layout, and row-major outputs, with a workspace.
ArgumentClass packingClass(const runtime::Signature &signature);

/// Any views, any sizes and no workspace.
ArgumentClass generalClass(const runtime::Signature &signature);

} // namespace hetero::aot

#endif // HETERO_COMPILER_AOT_CLASSES_H
