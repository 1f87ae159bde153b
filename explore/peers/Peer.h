// The libraries that Hetero is timed against. They are loaded at run time, and
// only when they are asked for.

#ifndef HETERO_EXPLORE_PEERS_PEER_H
#define HETERO_EXPLORE_PEERS_PEER_H

#include "explore/timing/Race.h"
#include "explore/workload/Arguments.h"

namespace hetero::explore {

/// One way in which a peer can compute a product.
struct Candidate {
  Enqueue enqueue;
  /// Where the result goes, if not into the arguments.
  std::optional<Array> hostResult;
};

class Peer {
public:
  virtual ~Peer() = default;

  virtual std::string name() const = 0;
  /// Whether its first candidate is reported too, as `NAME-default`.
  virtual bool hasDefault() const { return false; }
  /// Whether it has such products at all. It may still have no candidate.
  virtual bool serves(const GemmProblem &problem) const = 0;
  /// Its own queue, if it reaches the hardware through another API. It then
  /// gets a copy of the arguments there.
  std::optional<Queue> twin;
  /// They refer to `arguments` and to this peer.
  virtual std::vector<Candidate> candidates(const GemmProblem &problem,
                                            const Arguments &arguments) = 0;
};

bool isPeer(const std::string &name);
/// Null if the peer is not for this kind of device. Throws if there is no such
/// peer, or its library is missing.
std::unique_ptr<Peer> loadPeer(const std::string &name, const Queue &queue);

std::unique_ptr<Peer> loadCublasLt(const Queue &queue);
std::unique_ptr<Peer> loadClBlast(const Queue &queue);
std::unique_ptr<Peer> loadOpenBlas(const Device &device);

/// The problem that a program from a file is, if it is one plain product.
std::optional<GemmProblem> recognizeGemm(const Workload &workload,
                                         const reference::Graph &plan);

} // namespace hetero::explore

#endif // HETERO_EXPLORE_PEERS_PEER_H
