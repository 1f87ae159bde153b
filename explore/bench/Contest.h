// One problem: its schedules and its peers, checked and timed together.

#ifndef HETERO_EXPLORE_BENCH_CONTEST_H
#define HETERO_EXPLORE_BENCH_CONTEST_H

#include "explore/bench/Measurement.h"
#include "explore/peers/Peer.h"

#include <span>

#include <list>

namespace hetero::explore {

/// A row that is ready to run, unless its measurement has an error.
struct ContestEntry {
  Measurement measurement;
  std::optional<Kernel> kernel;
};

/// Holds the inputs and the bounds, which all schedules and peers share.
class Contest {
public:
  Contest(const Workload &workload, const reference::Reference &reference,
          const Queue &queue);

  /// On a GPU, has a tiny kernel follow every launch, as a model's other ops
  /// do. One product's start then cannot overlap the end of the last.
  void separateLaunches();

  /// Adds the peer's candidates, if it has any for this problem.
  void invite(Peer &peer);
  /// Adds a kernel of the same program as a peer.
  void invite(const std::string &name, const Kernel &kernel);

  /// Fills in the entries' measurements.
  void run(std::span<ContestEntry> entries, double seconds);

private:
  struct InvitedPeer {
    std::string name;
    const Arguments *arguments;
    std::vector<Candidate> candidates;
    bool reportsDefault = false;
  };
  struct PeerEntrant;

  Entrant makeEntrant(const Queue &queue, Enqueue enqueue) const;
  std::optional<Entrant> enter(ContestEntry &entry);
  std::vector<PeerEntrant> enterPeers(Measurement &shared);
  void reportPeer(const std::string &name, PeerEntrant &runner,
                  Measurement &shared);

  const Workload &workload;
  Arguments arguments;
  std::list<Arguments> twins; ///< For peers that have queues of their own.
  std::vector<reference::Bounds> bounds;
  std::vector<InvitedPeer> peers;
  bool separatesLaunches = false;
};

} // namespace hetero::explore

#endif // HETERO_EXPLORE_BENCH_CONTEST_H
