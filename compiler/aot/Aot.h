// Compiles a program ahead of time, for devices and arguments not yet seen.

#ifndef HETERO_COMPILER_AOT_AOT_H
#define HETERO_COMPILER_AOT_AOT_H

#include "compiler/program/Program.h"

namespace hetero::aot {

/// The values that deserve fast code, of the size of an input along an axis.
struct SizeChoice {
  int input = 0;
  int axis = 0;
  std::vector<std::int64_t> values;
};

struct AotRequest {
  /// As for `TargetInfo`, or an `sm_` name with `-opencl`, or an x86-64 level.
  std::vector<std::string> targets;
  /// Every combination gets its best schedule. With none, a short menu serves
  /// all sizes.
  std::vector<SizeChoice> sizes;
  /// Each has a letter for each argument of rank 2 or more, inputs first: `n`
  /// for row-major, `t` for transposed. Those left out are `n`. With none:
  /// both layouts of left operands, of right operands and of results.
  std::vector<std::string> views;
  /// For the fast variants. The general ones take the usual schedules.
  compiler::CompileOptions options;
  /// Hears of each variant, in order, with its schedules.
  std::function<void(const runtime::Variant &, const std::string &)> onVariant;
};

/// For each target, fast variants and then one that takes all arguments and
/// the least workspace. Uses all cores.
HETERO_API runtime::Artifact compile(const compiler::Program &program,
                                     const AotRequest &request);

} // namespace hetero::aot

#endif // HETERO_COMPILER_AOT_AOT_H
