// The search goes in rounds. Each compiles some schedules side by side, checks
// them, and races them against the best so far, since times that were not taken
// in interleaved rounds cannot be compared.
//
// The fastest of many brief races owes something to luck. So the leaders race
// once more, and the winner of that meets the default in two races of its own.

#include "explore/tune/Search.h"

#include "compiler/support/Parallel.h"
#include "hetero/Error.h"

#include <algorithm>

namespace hetero::explore {
namespace {

using Points = ScheduleSpace::Points;

/// Those that reach the final. The others' code is unloaded.
constexpr std::size_t kLeaders = 4;
/// A smaller gain than this is not told from noise.
constexpr double kLeastGain = 1.01;
/// The share of the time for the leaders' race, and for the last two together.
constexpr double kFinalShare = 0.03;
/// However brief a race is, it runs each entrant about this often.
constexpr double kLeastRuns = 6;

struct Trial {
  std::string schedule;
  std::shared_ptr<Contender> contender = nullptr;
  std::string failure = {};
  double seconds = 0;
};
using Trials = std::vector<Trial>;

/// A later one must be clearly faster to displace an earlier one.
std::size_t winnerOf(const Trials &trials) {
  std::size_t winner = 0;
  for (std::size_t i = 1; i < trials.size(); ++i)
    if (trials[i].seconds * kLeastGain < trials[winner].seconds)
      winner = i;
  return winner;
}

class Search {
public:
  Search(ScheduleSpace &space, Judge &judge, const SearchOptions &options)
      : space(space), judge(judge), options(options) {}

  SearchResult run() {
    begin();
    for (bool isFirst = true; mayGoOn("", compileSeconds); isFirst = false) {
      Points points = propose(isFirst);
      if (points.empty())
        break;
      Trials round = compile(points);
      check(round, /*mayStop=*/true);
      admit(std::move(round));
    }
    return finish();
  }

private:
  void begin();
  Points propose(bool isFirst);
  Trials compile(const Points &points);
  void check(Trials &trials, bool mayStop);
  void race(Trials &trials, double seconds);
  void admit(Trials round);
  bool mayGoOn(const std::string &next, double secondsNeeded = 0);
  SearchResult finish();

  ScheduleSpace &space;
  Judge &judge;
  const SearchOptions &options;
  Trials holders;
  Trials ranking; ///< All that were right, the fastest first.
  TuneResult progress;
  double compileSeconds = 0; ///< Of the last round.
  bool wasStopped = false;
};

void Search::begin() {
  Points points = options.holders;
  for (const std::string &start : options.starts) {
    space.exclude(start);
    if (std::ranges::count(points, start) == 0)
      points.push_back(start);
  }
  Trials trials = compile(points);
  check(trials, /*mayStop=*/false);
  if (trials.empty() || trials.front().schedule != points.front())
    throw Error(Error::Code::Internal,
                "cannot tune, since the default schedule fails");
  race(trials, 0);
  progress.defaultSeconds = trials.front().seconds;
  for (const Trial &trial : trials) {
    if (std::ranges::count(options.holders, trial.schedule) != 0)
      holders.push_back(trial);
    if (std::ranges::count(options.starts, trial.schedule) != 0)
      ranking.push_back(trial);
  }
  if (ranking.empty())
    throw Error(Error::Code::InvalidProgram,
                "cannot tune, since the schedule to start from fails");
  std::ranges::sort(ranking, {}, &Trial::seconds);
  admit({});
}

Points Search::propose(bool isFirst) {
  const std::size_t size = options.roundSize;
  Points points;
  auto room = [&] { return size - points.size(); };
  auto share = [&](std::size_t parts) {
    return std::min(room(), (size + parts - 1) / parts);
  };
  auto add = [&](const Points &more) {
    points.insert(points.end(), more.begin(), more.end());
  };
  const std::string &best = ranking.front().schedule;
  add(space.guesses(best, share(isFirst ? 1 : 6)));
  add(space.relatives(best, share(3)));
  // Two changes that each gained may gain more together, and one that gained
  // may gain again.
  if (ranking.size() > 1)
    add(space.blends(best, ranking[1].schedule, share(6)));
  for (std::size_t i = 0; i < ranking.size() && room() > 0; ++i)
    add(space.neighbours(ranking[i].schedule, room()));
  add(space.guesses(best, room()));
  return points;
}

Trials Search::compile(const Points &points) {
  double start = judge.now();
  Trials trials;
  for (const std::string &point : points)
    trials.push_back({point});
  compiler::parallelFor(std::ssize(trials), 1, [&](std::int64_t i, auto) {
    try {
      trials[i].contender = judge.compile(trials[i].schedule);
    } catch (const Error &error) {
      trials[i].failure = error.what();
    }
  });
  compileSeconds = judge.now() - start;
  return trials;
}

/// Leaves only those that are right.
void Search::check(Trials &trials, bool mayStop) {
  Trials right;
  for (Trial &trial : trials) {
    if (mayStop && !mayGoOn(trial.schedule))
      break;
    if (trial.contender) {
      ++progress.tried;
      trial.failure = judge.check(*trial.contender).value_or("");
    }
    if (trial.failure.empty())
      right.push_back(std::move(trial));
    else if (options.onWarning)
      options.onWarning("leaving out the schedule '" + trial.schedule +
                        "': " + trial.failure);
  }
  trials = std::move(right);
}

void Search::race(Trials &trials, double seconds) {
  std::vector<Contender *> field;
  for (const Trial &trial : trials)
    field.push_back(trial.contender.get());
  std::vector<double> times = judge.race(field, seconds);
  for (std::size_t i = 0; i < trials.size(); ++i)
    trials[i].seconds = times[i];
}

void Search::admit(Trials round) {
  if (!round.empty()) {
    round.push_back(ranking.front());
    race(round, 0);
    // The best's new time shows how the device's speed has drifted.
    double drift = round.back().seconds / ranking.front().seconds;
    round.pop_back();
    for (Trial &trial : ranking)
      trial.seconds *= drift;
  }
  // Those that are ranked keep their order, so none that is unloaded moves up.
  for (const Trial &trial : round)
    ranking.insert(
        std::ranges::upper_bound(ranking, trial.seconds, {}, &Trial::seconds),
        trial);
  for (std::size_t i = kLeaders; i < ranking.size(); ++i)
    ranking[i].contender = nullptr;
  progress.schedule = ranking.front().schedule;
  progress.seconds = ranking.front().seconds;
}

/// Reports progress, and says whether work of this length still leaves time
/// for the last races.
bool Search::mayGoOn(const std::string &next, double secondsNeeded) {
  double runs =
      kLeastRuns * static_cast<double>(kLeaders + (2 * (holders.size() + 1)));
  double finals =
      std::max(2 * kFinalShare * options.seconds,
               runs * std::min(progress.seconds, progress.defaultSeconds));
  if (wasStopped || judge.now() + secondsNeeded + finals >= options.seconds)
    return false;
  wasStopped = options.onProgress && !options.onProgress(progress, next);
  return !wasStopped;
}

SearchResult Search::finish() {
  constexpr double kLongestFinal = 0.5;
  double seconds = std::min(kFinalShare * options.seconds, kLongestFinal);
  ranking.resize(std::min(ranking.size(), kLeaders));
  if (ranking.size() > 1)
    race(ranking, seconds);
  Trial best = *std::ranges::min_element(ranking, {}, &Trial::seconds);

  Trials last = holders;
  if (std::ranges::count(last, best.schedule, &Trial::schedule) == 0)
    last.push_back(best);
  // A busy machine can hand one race to anybody, so there are two, and the one
  // that changes less counts.
  Trials again = last;
  race(last, seconds / 2);
  race(again, seconds / 2);
  if (winnerOf(again) < winnerOf(last))
    last = again;
  const Trial &winner = last[winnerOf(last)];

  progress.schedule = best.schedule;
  progress.seconds =
      std::ranges::find(last, best.schedule, &Trial::schedule)->seconds;
  progress.defaultSeconds = last.front().seconds;
  return {progress, winner.schedule, winner.seconds};
}

} // namespace

SearchResult search(ScheduleSpace &space, Judge &judge,
                    const SearchOptions &options) {
  return Search(space, judge, options).run();
}

} // namespace hetero::explore
