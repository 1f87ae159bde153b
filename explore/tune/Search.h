// The tuner's strategy. It knows nothing of devices, and has no clock of its
// own, so tests can run it on made-up times.

#ifndef HETERO_EXPLORE_TUNE_SEARCH_H
#define HETERO_EXPLORE_TUNE_SEARCH_H

#include "compiler/records/Records.h"
#include "explore/tune/ScheduleSpace.h"
#include "hetero/Tune.h"

#include <span>

namespace hetero::explore {

/// A compiled schedule. Judges derive their own.
struct Contender {
  virtual ~Contender() = default;
};

class Judge {
public:
  virtual ~Judge() = default;

  /// Called from many threads at once. Throws if the schedule fails to compile.
  virtual std::shared_ptr<Contender> compile(const std::string &schedule) = 0;
  /// Runs a contender, and says what is wrong with its result, if anything.
  /// Throws only if nothing more can be run.
  virtual std::optional<std::string> check(Contender &contender) = 0;
  /// The time of one launch of each, all checked, in interleaved rounds for
  /// about `seconds` or as briefly as will do.
  virtual std::vector<double> race(std::span<Contender *const> field,
                                   double seconds) = 0;
  /// Seconds since tuning began.
  virtual double now() = 0;
};

struct SearchOptions {
  double seconds = 0;
  /// Where the search starts, as points of the space.
  std::vector<std::string> starts = {};
  /// What it must beat in the end: the default, then any that was recorded.
  std::vector<std::string> holders = {};
  std::size_t roundSize = 8; ///< Schedules to compile together.
  /// Also hears which schedule runs next. False ends the search.
  std::function<bool(const TuneResult &, const std::string &next)> onProgress =
      {};
  tuning::Warn onWarning = {};
};

struct SearchResult {
  TuneResult found;
  /// What to record: the found schedule if it has clearly won, else a holder.
  std::string winner;
  double winnerSeconds = 0;
};

HETERO_API SearchResult search(ScheduleSpace &space, Judge &judge,
                               const SearchOptions &options);

} // namespace hetero::explore

#endif // HETERO_EXPLORE_TUNE_SEARCH_H
