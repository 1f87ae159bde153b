#include "runtime/queue/Timeline.h"

#include "runtime/support/Errors.h"

#include <algorithm>

namespace hetero::runtime {

static thread_local std::vector<std::weak_ptr<Timeline>> watched;

void watchAssertions(const std::shared_ptr<Timeline> &timeline) {
  std::erase_if(watched, [&](const std::weak_ptr<Timeline> &each) {
    return each.expired() || each.lock() == timeline;
  });
  watched.push_back(timeline);
}

void reportWatchedAssertions() {
  for (const std::weak_ptr<Timeline> &each : watched)
    if (auto timeline = each.lock();
        timeline && !timeline->birthplace.isInherited())
      timeline->reportAssertions();
}

void Timeline::collectAssertions() {
  if (std::optional<std::uint64_t> position = verdicts.oldest();
      position && poll(*position))
    verdicts.collect(completed);
}

void Timeline::throwIfFailed(std::uint64_t position) const {
  if (hasFailed(position))
    std::rethrow_exception(failure);
}

void Timeline::awaitIssue(std::uint64_t position) {
  if (isIssued(position))
    return;
  birthplace.requireHere("a queue");
  std::unique_lock lock(mutex);
  ++waiters;
  progress.wait(lock, [&] { return isIssued(position); });
  --waiters;
}

Timeline::Probe Timeline::probeFor(std::uint64_t position) {
  birthplace.requireHere("a queue");
  std::scoped_lock lock(probeMutex);
  if (probe.position < position) {
    std::uint64_t tail = issued; // Read first: the marker covers at least this.
    probe.marker = stream->mark(/*timed=*/false);
    probe.position = tail;
  }
  return probe;
}

void Timeline::abandon(std::uint64_t position, std::exception_ptr error) {
  markFailed(completed + 1, std::move(error));
  markComplete(position);
}

void Timeline::ask(const auto &question) {
  try {
    question();
  } catch (const Error &error) {
    if (error.code() == Error::Code::DeviceLost)
      abandon(issued, std::current_exception());
    throw;
  }
}

void Timeline::await(std::uint64_t position) {
  awaitIssue(position);
  if (!isComplete(position))
    ask([&] {
      Probe reached = probeFor(position);
      reached.marker->wait();
      markComplete(reached.position);
    });
  throwIfFailed(position);
}

bool Timeline::poll(std::uint64_t position) {
  if (!isIssued(position)) {
    birthplace.requireHere("a queue");
    return false;
  }
  if (!isComplete(position))
    ask([&] {
      if (Probe reached = probeFor(position); reached.marker->isDone())
        markComplete(reached.position);
    });
  if (!isComplete(position))
    return false;
  throwIfFailed(position);
  return true;
}

void Timeline::synchronize(std::uint64_t position) {
  awaitIssue(position);
  ask([&] { stream->synchronize(); });
  markComplete(position);
  throwIfFailed(position);
}

void Timeline::settle(std::uint64_t position) noexcept {
  ignoringErrors([&] { await(position); });
  if (isComplete(position))
    return;
  // Making a marker can fail on a working device; this needs no resources.
  ignoringErrors([&] {
    try {
      synchronize(position);
    } catch (const Error &error) {
      // Refusing to wait during a capture says nothing about the work.
      if (error.code() != Error::Code::Unsupported || birthplace.isInherited())
        abandon(position, std::current_exception());
    }
  });
}

void Timeline::markIssued(std::uint64_t position, bool isAlsoComplete) {
  if (isAlsoComplete)
    markComplete(position);
  issued = position;
  // A thread that counts itself too late to be seen here sees the new position.
  if (waiters == 0)
    return;
  std::scoped_lock lock(mutex);
  progress.notify_all();
}

void Timeline::markComplete(std::uint64_t position) {
  std::uint64_t known = completed;
  while (known < position && !completed.compare_exchange_weak(known, position))
    ;
}

void Timeline::markFailed(std::uint64_t position, std::exception_ptr error) {
  // A child abandons its parent's work, whose thread may have held `mutex`.
  static ForkSafeMutex failureMutex;
  std::scoped_lock lock(failureMutex);
  if (failedAt == kNever)
    failure = std::move(error);
  failedAt = std::min<std::uint64_t>(failedAt, position);
}

} // namespace hetero::runtime
