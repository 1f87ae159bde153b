// What the compiler does with a program, as plain data for `hetero explore`.
// Like Program.h, this is exported from the library but may change.

#ifndef HETERO_EXPLORE_LADDER_EXPLAIN_H
#define HETERO_EXPLORE_LADDER_EXPLAIN_H

#include "compiler/program/Program.h"

#include <array>

namespace hetero::explore {

/// The usual passes, in a form that `CompileOptions::pipeline` accepts.
HETERO_API std::string defaultPipeline();

/// The module at one point of its way.
struct Snapshot {
  std::string pass;    ///< The one that has just run.
  std::string summary; ///< What that pass does.
  std::string text;    ///< Without the elements of large constants.
};

/// The source, and then the module after each pass down to the GPU dialect.
HETERO_API std::vector<Snapshot>
tracePasses(const compiler::Program &program, const runtime::TargetInfo &target,
            const runtime::Guard &guard,
            const compiler::CompileOptions &options);

/// One way to compile a program, which adds one idea to the way before it.
struct Rung {
  std::string name;
  std::string idea;
  compiler::CompileOptions options;
  bool isDefault = false; ///< The default proved to be this very rung.
};

/// From the naive kernel to the default one, as far as the target goes. If
/// `options` has a schedule or a pipeline, a rung for those comes last.
HETERO_API std::vector<Rung>
planLadder(const compiler::Program &program, const runtime::TargetInfo &target,
           const runtime::Guard &guard,
           const compiler::CompileOptions &options);

/// How a schedule cuts up one GEMM. M and N are the tile's, so after any swap.
struct Tiling {
  std::string schedule, instruction, operandType;
  std::int64_t batch = 1;
  std::array<std::int64_t, 3> sizes{}, tile{};
  std::array<std::int64_t, 2> workers{}, cluster{};
  std::int64_t vector = 1, group = 1, stages = 1, slices = 1, teams = 1;
  bool isSwapped = false, isPromoted = false;
  std::int64_t producerThreads = 0;
  std::int64_t accumulatorRegisters = 0; ///< In each thread.
  /// Multiply-adds of these types that one multiprocessor, or one core, can do
  /// in a cycle with the best instruction that Hetero has for it.
  double peakRate = 0;
};

struct Tilings {
  std::vector<Tiling> gemms;
  /// The target, with the usual values for the limits that it left open.
  runtime::TargetInfo target;
};

HETERO_API Tilings describeTilings(const compiler::Program &program,
                                   const runtime::TargetInfo &target,
                                   const runtime::Guard &guard,
                                   const compiler::CompileOptions &options);

struct Occupancy {
  int blocks = 0;     ///< That a multiprocessor holds at once.
  int maxThreads = 0; ///< Likewise.
};

/// The cost model's count for a kernel, for where no driver can be asked.
/// `target` is NVIDIA's, from `describeTilings`. `registers` is 0 if unknown.
HETERO_API Occupancy estimateOccupancy(int threads, int registers,
                                       int sharedBytes,
                                       const runtime::TargetInfo &target);

} // namespace hetero::explore

#endif // HETERO_EXPLORE_LADDER_EXPLAIN_H
