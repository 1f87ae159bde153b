// Runs a job in a process of its own, so that it cannot take the caller's down.
//
// MLIR's parsers and verifiers trust their input. Odd input can crash them,
// hang them or make them eat memory, in more ways than checks could list.
//
// The obvious way, `fork`, does not suit a library. It copies the page tables
// of a host that may have hundreds of gigabytes, runs the `atfork` handlers of
// OpenBLAS and the like, and leaves the child with whatever locks the other
// threads held. So a fresh process is spawned. A helper program would have to
// be found in every kind of installation, and could be left behind by whoever
// copies the library. So the helper is this library: it has an entry point, and
// the dynamic loader runs it as a program.
//
// The helper enforces its own limits and reports through a file. The caller
// sends it no signal and needs no exit status, so the host may ignore SIGCHLD
// or reap all children itself.

#ifndef HETERO_COMPILER_ISOLATE_ISOLATE_H
#define HETERO_COMPILER_ISOLATE_ISOLATE_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"

#include <string>
#include <vector>

namespace hetero::compiler {

/// A function of this library. It may throw `hetero::Error`.
using Job = std::vector<std::string> (*)(llvm::ArrayRef<llvm::StringRef>);

enum class Ending : uint8_t {
  Returned,
  Threw,
  Crashed,
  OutOfTime,
  OutOfMemory,
  OutOfStack
};

struct JobOutcome {
  Ending ending = Ending::Crashed;
  std::vector<std::string> results;
};

/// Runs `job` with `seconds` of processor time and `ir::kMaxJobBytes` of
/// memory, and throws what it throws. Where no helper can be started, as in a
/// sandbox, the job runs in this process and without limits.
JobOutcome runIsolated(Job job, llvm::ArrayRef<llvm::StringRef> arguments,
                       int64_t seconds);

/// Ends a sentence on a job that did not return: "crashed", for example.
std::string describeEnding(Ending ending, int64_t seconds);

} // namespace hetero::compiler

#endif // HETERO_COMPILER_ISOLATE_ISOLATE_H
