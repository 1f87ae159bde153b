// Times several ways of doing one thing, interleaved in shuffled rounds.
//
// A GPU's clock follows its load and its temperature, by a tenth and more, so
// only times that were interleaved can be compared.

#ifndef HETERO_EXPLORE_TIMING_RACE_H
#define HETERO_EXPLORE_TIMING_RACE_H

#include "hetero/Queue.h"

#include <functional>

namespace hetero::explore {

/// Does the work once, on one set of arguments, without waiting for it.
using Enqueue = std::function<void(int set)>;

class HETERO_API Entrant {
public:
  /// Runs the work once on set 0, and waits: its result can then be checked.
  Entrant(Queue queue, Enqueue enqueue);

  /// Records enough launches, through `sets` sets, to be timed as one sample.
  void calibrate(int sets);
  void takeSample();
  /// Forgets the samples, for another race; `seconds` stays until the next one.
  void restart();

  /// The median time of one launch.
  double seconds() const;
  double secondsPerSample() const { return seconds() * launches; }
  double secondsSpent() const;

  /// Entrants with the same number here, unless 0, are candidates of one peer:
  /// only the best counts, so those that are clearly slower retire early.
  int peer = 0;
  bool mayRetire = false;
  bool hasRetired = false;

private:
  Queue queue;
  Enqueue enqueue;
  std::function<double()> replay;
  int launches = 1;
  double estimate = 0;
  std::vector<double> samples;
};

/// Takes samples for about `seconds`, and at least five of each entrant that is
/// not far behind. All must have been calibrated.
HETERO_API void race(std::vector<Entrant *> entrants, double seconds);

/// Whether `entrant` did better than `other`. One that retired never did: its
/// few samples come from before the device grew hot and slowed its clock.
HETERO_API bool beats(const Entrant &entrant, const Entrant &other);

/// The time that `work` takes by the host's clock.
HETERO_API double timeOnHost(const std::function<void()> &work);

} // namespace hetero::explore

#endif // HETERO_EXPLORE_TIMING_RACE_H
