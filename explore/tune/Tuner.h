// Tunes a workload on a device: what `hetero::tune` and `hetero tune` share.

#ifndef HETERO_EXPLORE_TUNE_TUNER_H
#define HETERO_EXPLORE_TUNE_TUNER_H

#include "explore/tune/Search.h"
#include "explore/workload/Workload.h"

namespace hetero::explore {

struct TunerOptions {
  double seconds = 0;
  std::string start = {}; ///< As `CompileOptions::schedule`.
  /// False hides the cost model from the search, and with it the default and
  /// any record; the result is still held against both.
  bool isRanked = true;
  decltype(SearchOptions::onProgress) onProgress = {};
  tuning::Warn onWarning = {};
};

/// Searches, and writes the record for `guard`, which the workload's operands
/// must satisfy.
HETERO_API SearchResult tuneWorkload(const Workload &workload,
                                     const runtime::Guard &guard,
                                     const Device &device,
                                     const TunerOptions &options);

} // namespace hetero::explore

#endif // HETERO_EXPLORE_TUNE_TUNER_H
