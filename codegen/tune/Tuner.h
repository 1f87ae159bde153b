// Tunes a workload on a device: what `hetero::tune` and `hetero tune` share.

#ifndef HETERO_CODEGEN_TUNE_TUNER_H
#define HETERO_CODEGEN_TUNE_TUNER_H

#include "codegen/measure/Workload.h"
#include "codegen/tune/Search.h"

namespace hetero::tuning {

struct TunerOptions {
  double seconds = 0;
  std::string start = {}; ///< As `CompileOptions::schedule`.
  /// False hides the cost model from the search, and with it the default and
  /// any record; the result is still held against both.
  bool isRanked = true;
  decltype(SearchOptions::onProgress) onProgress = {};
  Warn onWarning = {};
};

/// Searches, and writes the record for `guard`, which the workload's operands
/// must satisfy.
HETERO_API Outcome tuneWorkload(const measure::Workload &workload,
                                const runtime::Guard &guard,
                                const Device &device,
                                const TunerOptions &options);

} // namespace hetero::tuning

#endif // HETERO_CODEGEN_TUNE_TUNER_H
