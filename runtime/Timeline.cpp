#include "runtime/Timeline.h"

#include "runtime/Errors.h"

namespace hetero::runtime {

void Timeline::throwIfFailed(std::uint64_t position) const {
  if (hasFailed(position))
    std::rethrow_exception(failure);
}

void Timeline::awaitIssue(std::uint64_t position) {
  if (isIssued(position))
    return;
  std::unique_lock lock(mutex);
  ++waiters;
  progress.wait(lock, [&] { return isIssued(position); });
  --waiters;
}

Timeline::Probe Timeline::probeFor(std::uint64_t position) {
  std::scoped_lock lock(probeMutex);
  if (probe.position < position) {
    std::uint64_t tail = issued; // Read first: the marker covers at least this.
    probe.marker = stream->mark(/*timed=*/false);
    probe.position = tail;
  }
  return probe;
}

void Timeline::await(std::uint64_t position) {
  awaitIssue(position);
  if (!isComplete(position)) {
    Probe reached = probeFor(position);
    reached.marker->wait();
    markComplete(reached.position);
  }
  throwIfFailed(position);
}

bool Timeline::poll(std::uint64_t position) {
  if (!isIssued(position))
    return false;
  if (!isComplete(position)) {
    Probe reached = probeFor(position);
    if (!reached.marker->isDone())
      return false;
    markComplete(reached.position);
  }
  throwIfFailed(position);
  return true;
}

void Timeline::settle(std::uint64_t position) noexcept {
  ignoringErrors([&] { await(position); });
  if (isComplete(position))
    return;
  // Making a marker can fail on a working device; this needs no resources.
  ignoringErrors([&] {
    stream->synchronize();
    markComplete(position);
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
  if (failedAt != kNever)
    return;
  failure = std::move(error);
  failedAt = position;
}

} // namespace hetero::runtime
