// How far a queue's work has come.
//
// A queue numbers its tasks from 1. A task is *issued* once it is in the native
// stream, and *complete* once it is known to have run. Nothing is recorded in
// the stream for that: only when someone asks does a marker go to its tail, so
// a launch costs no event and can be captured in a graph.

#ifndef HETERO_RUNTIME_QUEUE_TIMELINE_H
#define HETERO_RUNTIME_QUEUE_TIMELINE_H

#include "runtime/queue/Verdicts.h"

#include <atomic>
#include <condition_variable>
#include <mutex>

namespace hetero::runtime {

/// The markers round a timed launch.
struct Timing {
  std::unique_ptr<Marker> start, end;
  std::uint64_t position = 0;
};

/// Shared with events and access logs, so it may outlive its queue.
class Timeline {
public:
  Timeline(std::shared_ptr<Backend> backend, std::unique_ptr<Stream> stream)
      : backend(std::move(backend)), stream(std::move(stream)) {}

  [[nodiscard]] bool isIssued(std::uint64_t position) const {
    return issued >= position;
  }
  [[nodiscard]] bool isComplete(std::uint64_t position) const {
    return completed >= position;
  }
  [[nodiscard]] bool hasFailed(std::uint64_t position) const {
    return failedAt <= position;
  }
  void throwIfFailed(std::uint64_t position) const;

  void awaitIssue(std::uint64_t position);
  /// These three throw if the work failed.
  void await(std::uint64_t position);
  bool poll(std::uint64_t position);
  /// Waits for the whole stream, which holds at least this position.
  void synchronize(std::uint64_t position);
  /// Waits before memory is freed. If even that fails, so has the work.
  void settle(std::uint64_t position) noexcept;

  void markIssued(std::uint64_t position, bool isAlsoComplete = false);
  void markComplete(std::uint64_t position);
  /// The task and all later ones have failed.
  void markFailed(std::uint64_t position, std::exception_ptr error);

  /// Throws if an assertion has failed in a task that is known to be complete.
  void reportAssertions() { verdicts.report(completed); }
  /// Frees the words of the tasks that are done, without waiting for any.
  void collectAssertions();

  const std::shared_ptr<Backend> backend;
  const std::unique_ptr<Stream> stream;
  const Birthplace birthplace;
  Verdicts verdicts;

private:
  struct Probe {
    std::shared_ptr<Marker> marker;
    std::uint64_t position = 0;
  };
  /// A marker at or after an issued position.
  Probe probeFor(std::uint64_t position);
  /// Asks the driver about the stream. A lost device is remembered, since an
  /// event may outlive the stream, and a driver need not say so twice.
  void ask(const auto &question);
  /// What is unfinished, up to `position`, has failed and will never run.
  void abandon(std::uint64_t position, std::exception_ptr error);

  static constexpr auto kNever = std::numeric_limits<std::uint64_t>::max();
  std::atomic<std::uint64_t> issued = 0, completed = 0, failedAt = kNever;
  std::exception_ptr failure; ///< Written once, before `failedAt`.
  std::mutex mutex;
  std::condition_variable progress;
  std::atomic<int> waiters = 0; ///< Threads that wait for `progress`.
  std::mutex probeMutex;
  Probe probe;
};

/// Notes that the calling thread has launched assertions on `timeline`.
void watchAssertions(const std::shared_ptr<Timeline> &timeline);
/// Reports those of all such timelines. It is for waits that name no queue.
void reportWatchedAssertions();

/// A task of some queue.
struct Point {
  std::shared_ptr<Timeline> timeline;
  std::uint64_t position = 0;
};

} // namespace hetero::runtime

#endif // HETERO_RUNTIME_QUEUE_TIMELINE_H
