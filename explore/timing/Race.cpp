#include "explore/timing/Race.h"

#include "runtime/Internal.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <numeric>
#include <random>

namespace hetero::explore {

/// Long enough to hide the cost of starting and stopping the clock.
static constexpr double kSampleSeconds = 2e-3;
static constexpr int kMaxLaunches = 256;
static constexpr int kMinRounds = 5;

double timeOnHost(const std::function<void()> &work) {
  using Clock = std::chrono::steady_clock;
  Clock::time_point start = Clock::now();
  work();
  return std::chrono::duration<double>(Clock::now() - start).count();
}

Entrant::Entrant(Queue stream, Enqueue work)
    : queue(std::move(stream)), enqueue(std::move(work)) {
  estimate = timeOnHost([&] {
    runtime::withContext(queue.device(), [&] { enqueue(0); });
    queue.finish();
  });
}

void Entrant::calibrate(int sets) {
  auto record = [&] {
    replay = runtime::record(queue, [work = enqueue, count = launches, sets] {
      for (int i = 0; i < count; ++i)
        work(i % sets);
    });
  };
  // A driver may have compiled during the first run. That never takes this
  // long, and work that does is not worth a second run.
  constexpr double kVerySlowSeconds = 10;
  record();
  if (estimate < kVerySlowSeconds)
    estimate = replay();
  if (estimate > 10 * kSampleSeconds) {
    samples.push_back(estimate);
    return;
  }
  estimate = std::min(estimate, replay());
  launches = static_cast<int>(
      std::min<double>(std::ceil(kSampleSeconds / estimate), kMaxLaunches));
  if (sets * estimate < 10 * kSampleSeconds)
    launches = (launches + sets - 1) / sets * sets;
  record();
  replay(); // A graph's first launch also uploads it.
}

void Entrant::takeSample() { samples.push_back(replay() / launches); }

void Entrant::restart() {
  estimate = seconds();
  samples.clear();
}

double Entrant::seconds() const {
  if (samples.empty())
    return estimate;
  std::vector<double> sorted = samples;
  std::ranges::sort(sorted);
  return std::midpoint(sorted[(sorted.size() - 1) / 2],
                       sorted[sorted.size() / 2]);
}

double Entrant::secondsSpent() const {
  return std::accumulate(samples.begin(), samples.end(), 0.0) * launches;
}

static bool isOutclassed(const Entrant &entrant,
                         const std::vector<Entrant *> &field) {
  constexpr double kMargin = 1.07;
  return entrant.mayRetire &&
         std::ranges::any_of(field, [&](const Entrant *other) {
           return other->peer == entrant.peer &&
                  other->seconds() * kMargin < entrant.seconds();
         });
}

bool beats(const Entrant &entrant, const Entrant &other) {
  return std::pair(entrant.hasRetired, entrant.seconds()) <
         std::pair(other.hasRetired, other.seconds());
}

void race(std::vector<Entrant *> entrants, double seconds) {
  constexpr int kRoundsBeforeRetiring = 3;
  if (entrants.empty())
    return;
  const std::vector<Entrant *> field = entrants;
  double quickest = field.front()->secondsPerSample();
  for (const Entrant *entrant : field)
    quickest = std::min(quickest, entrant->secondsPerSample());
  // An entrant that is many times slower needs no precision, and must not use
  // up the others' time.
  double allowance = std::max(seconds, 2 * kMinRounds * quickest);
  auto hasHadEnough = [&](const Entrant *entrant) {
    bool isSlow = entrant->secondsPerSample() > 8 * quickest;
    return entrant->secondsSpent() > (isSlow ? allowance / 3 : allowance);
  };

  std::minstd_rand random;
  double spent = 0;
  for (int round = 0; round < kMinRounds || spent < seconds; ++round) {
    std::erase_if(entrants, [&](Entrant *entrant) {
      entrant->hasRetired =
          round == kRoundsBeforeRetiring && isOutclassed(*entrant, field);
      return entrant->hasRetired || hasHadEnough(entrant);
    });
    if (entrants.empty())
      return;
    std::ranges::shuffle(entrants, random);
    spent += timeOnHost([&] {
      for (Entrant *entrant : entrants)
        entrant->takeSample();
    });
  }
}

} // namespace hetero::explore
