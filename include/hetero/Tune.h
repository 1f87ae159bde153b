// Finds the fastest schedule by trying many, and records it for the JIT.

#ifndef HETERO_TUNE_H
#define HETERO_TUNE_H

#include "hetero/Jit.h"

namespace hetero {

struct TuneResult {
  /// The fastest that was found, as `JitOptions::schedule` takes it. It is
  /// recorded unless the default is as fast.
  std::string schedule;
  double seconds = 0;        ///< Of one launch with it.
  double defaultSeconds = 0; ///< Of one launch with the heuristic's schedule.
  int tried = 0;             ///< Schedules that were compiled and run.
  std::string record;        ///< The file; empty if none could be written.
};

struct TuneOptions {
  double seconds = 20; ///< For the whole call.
  /// Hears, on the calling thread and between any two schedules, of the best so
  /// far. False ends the search; what it has found is confirmed and recorded.
  std::function<bool(const TuneResult &)> onProgress;
  /// How to read the program, and who hears warnings. A `schedule` is where the
  /// search starts. There can be no `pipeline`.
  JitOptions jit;
};

/// Tunes a program for arguments like these. The tensors give only sizes and
/// layouts, and are neither read nor written. Variants that are compiled from
/// now on, in any process, use the result.
HETERO_API TuneResult tune(const Device &device, std::string_view mlir,
                           List<Input> inputs, List<Tensor> outputs,
                           const TuneOptions &options = {});

HETERO_API TuneResult tune(const Device &device, const Gemm &gemm,
                           List<Input> inputs, List<Tensor> outputs,
                           const TuneOptions &options = {});

} // namespace hetero

#endif // HETERO_TUNE_H
