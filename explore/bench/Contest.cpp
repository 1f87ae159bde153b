#include "explore/bench/Contest.h"

#include "explore/support/Text.h"
#include "runtime/Internal.h"

namespace hetero::explore {

Contest::Contest(const Workload &workload,
                 const reference::Reference &reference, const Queue &queue)
    : workload(workload),
      arguments(workload, queue, workload.countSets(queue.device())) {
  arguments.write(workload.makeInputs());
  bounds = reference.evaluate(arguments.hostInputs());
}

void Contest::separateLaunches() {
  separatesLaunches =
      arguments.queue().device().info().kind == DeviceInfo::Kind::Gpu;
}

Entrant Contest::makeEntrant(const Queue &queue, Enqueue enqueue) const {
  if (!separatesLaunches)
    return {queue, std::move(enqueue)};
  // Like most kernels, the naive one has no programmatic dependent launch.
  Device device = queue.device();
  Kernel kernel = jit(device, Gemm{.m = 1, .n = 1, .k = 1},
                      {.schedule = reference::naiveSchedule(device)});
  Tensor in(Buffer(device, sizeof(float)), ElementType::F32, {1, 1});
  Tensor out(Buffer(device, sizeof(float)), ElementType::F32, {1, 1});
  return {queue, [=, enqueue = std::move(enqueue)](int set) {
            enqueue(set);
            queue.launch(kernel, {in, in}, {out});
          }};
}

void Contest::invite(Peer &peer) {
  if (!workload.gemm || !peer.serves(*workload.gemm))
    return;
  Arguments *own = &arguments;
  if (peer.twin) {
    own = &twins.emplace_back(workload, *peer.twin, arguments.sets());
    own->write(arguments.hostInputs());
  }
  peers.push_back({peer.name(), own, peer.candidates(*workload.gemm, *own),
                   peer.hasDefault()});
}

void Contest::invite(const std::string &name, const Kernel &kernel) {
  Enqueue launch = [this, kernel](int set) { arguments.launch(kernel, set); };
  peers.push_back({name, &arguments, {{launch}}});
}

/// A wrong schedule is still timed: that is of use to whoever is mending it.
std::optional<Entrant> Contest::enter(ContestEntry &entry) {
  if (!entry.kernel)
    return std::nullopt;
  try {
    arguments.reset();
    Entrant entrant = makeEntrant(arguments.queue(), [this, &entry](int set) {
      arguments.launch(*entry.kernel, set);
    });
    reference::Verdict verdict = compareAll(arguments.readResults(), bounds);
    entry.measurement.isCorrect = verdict.wrong == 0;
    if (verdict.wrong != 0)
      entry.measurement.addError(verdict.message);
    entrant.calibrate(arguments.sets());
    return entrant;
  } catch (const std::exception &error) {
    entry.measurement.addError(error.what());
    return std::nullopt;
  }
}

/// A peer's candidate in the race.
struct Contest::PeerEntrant {
  const InvitedPeer *peer;
  const Candidate *candidate;
  Entrant entrant;
  std::optional<reference::Verdict> verdict;

  /// Its result must be the one in the arguments.
  void check(const Contest &contest) {
    verdict =
        compareAll(candidate->hostResult ? std::vector{*candidate->hostResult}
                                         : peer->arguments->readResults(),
                   contest.bounds);
  }
};

std::vector<Contest::PeerEntrant> Contest::enterPeers(Measurement &shared) {
  std::vector<PeerEntrant> runners;
  for (const InvitedPeer &peer : peers) {
    std::size_t before = runners.size();
    std::string failure;
    for (const Candidate &candidate : peer.candidates) {
      try {
        bool isFirst = runners.size() == before;
        if (isFirst)
          peer.arguments->reset();
        PeerEntrant runner = {
            &peer, &candidate,
            makeEntrant(peer.arguments->queue(), candidate.enqueue)};
        if (isFirst)
          runner.check(*this);
        runner.entrant.peer = static_cast<int>(&peer - peers.data()) + 1;
        runner.entrant.mayRetire = !isFirst;
        runner.entrant.calibrate(arguments.sets());
        runners.push_back(std::move(runner));
      } catch (const std::exception &error) {
        failure = error.what();
      }
    }
    if (runners.size() == before && !failure.empty())
      shared.addError(concat(peer.name, " failed: ", failure));
  }
  return runners;
}

/// A peer may round more often than Hetero's bounds allow, as when it adds the
/// slices of K in the result's type. One that was described wrongly is far off.
void Contest::reportPeer(const std::string &name, PeerEntrant &runner,
                         Measurement &shared) {
  if (!runner.verdict) {
    runner.peer->arguments->reset();
    runtime::withContext(runner.peer->arguments->queue().device(),
                         [&] { runner.candidate->enqueue(0); });
    runner.check(*this);
  }
  ElementType type = bounds.front().low.type();
  double tolerance = !runtime::isFloat(type)       ? 0
                     : runtime::bytesOf(type) <= 2 ? 1e-2
                                                   : 1e-4;
  if (runner.verdict->wrong == 0 || runner.verdict->excess < tolerance)
    shared.peers[name] = 1e6 * runner.entrant.seconds();
  else
    shared.addError(concat(name, " is wrong: ", runner.verdict->message));
}

void Contest::run(std::span<ContestEntry> entries, double seconds) {
  std::vector<std::optional<Entrant>> ours;
  ours.reserve(entries.size());
  std::vector<Entrant *> field;
  for (ContestEntry &entry : entries)
    if (std::optional<Entrant> &entrant = ours.emplace_back(enter(entry)))
      field.push_back(&*entrant);
  if (field.empty())
    return;
  // Each further schedule gets a tenth of the time.
  seconds *= 1 + (0.1 * static_cast<double>(field.size() - 1));

  Measurement shared;
  std::vector<PeerEntrant> runners = enterPeers(shared);
  for (PeerEntrant &runner : runners)
    field.push_back(&runner.entrant);
  race(field, seconds);

  for (auto first = runners.begin(); first != runners.end();) {
    const InvitedPeer &peer = *first->peer;
    auto end =
        std::find_if(first, runners.end(), [&](const PeerEntrant &runner) {
          return runner.peer != &peer;
        });
    auto best =
        std::ranges::min_element(first, end, beats, &PeerEntrant::entrant);
    reportPeer(peer.name, *best, shared);
    if (peer.reportsDefault)
      reportPeer(peer.name + "-default", *first, shared);
    first = end;
  }
  for (std::size_t i = 0; i < entries.size(); ++i) {
    if (!ours[i])
      continue;
    Measurement &measurement = entries[i].measurement;
    measurement.microseconds = 1e6 * ours[i]->seconds();
    measurement.peers = shared.peers;
    if (!shared.error.empty())
      measurement.addError(shared.error);
  }
}

} // namespace hetero::explore
