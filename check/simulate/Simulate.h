// Runs the IR of any stage, for any target, on the CPU and with no compiling.

#ifndef HETERO_CHECK_SIMULATE_SIMULATE_H
#define HETERO_CHECK_SIMULATE_SIMULATE_H

#include "check/reference/Graph.h"
#include "compiler/program/Program.h"

#include <functional>

namespace hetero::simulate {

/// An argument: its elements, and how the program sees them.
struct ArrayArgument {
  reference::Array array;
  reference::ArrayLayout layout;
};

struct PassOutcome {
  /// The pass that made this IR. Empty for the IR that the pipeline was given.
  std::string pass;
  /// The pass left the IR as it was, so it was not run again.
  bool isUnchanged = false;
  /// What the IR did that it must not do. If empty, there are results.
  std::string fault;
  std::vector<reference::Array> results;
};

/// Runs the IR before the pipeline and after each of its passes, up to the
/// first fault. Throws `hetero::Error` if a pass fails.
HETERO_API void
runEachPass(const compiler::Program &program, const runtime::TargetInfo &target,
            const runtime::Guard &guard,
            const compiler::CompileOptions &options,
            const std::vector<ArrayArgument> &arguments,
            const std::function<void(const PassOutcome &)> &visit);

/// For a program that was given as lowered IR, and so has no reference: what
/// that IR computes, with room for a device that rounds in other ways.
std::vector<reference::Bounds>
boundBySimulation(const compiler::Program &program,
                  const std::vector<ArrayArgument> &arguments);

} // namespace hetero::simulate

#endif // HETERO_CHECK_SIMULATE_SIMULATE_H
