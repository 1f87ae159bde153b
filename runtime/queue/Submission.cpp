#include "runtime/queue/Submission.h"

#include "runtime/support/Errors.h"
#include "runtime/support/Handles.h"
#include "runtime/support/Stack.h"

#include <utility>

namespace hetero::runtime {
namespace {

/// A caller that runs further ahead of the worker than this waits for it.
constexpr std::uint64_t kMaxPending = 1024;

} // namespace

Submission::Submission(QueueState &queue, List<Event> after)
    : queue(queue), after(after), last{queue.timeline} {
  queue.birthplace().requireHere("a queue");
  submissionLock = std::unique_lock(queue.submissionMutex);
  last.position = queue.submitted;
  if (last.position > kMaxPending)
    last.timeline->awaitIssue(last.position - kMaxPending);
  last.timeline->throwIfFailed(last.position);
  planningLock = std::unique_lock(planningMutex());
}

Submission::~Submission() { queue.defer(tasks); }

Task &Submission::task() {
  if (isOpen)
    return tasks.back();
  queue.takeSpare(tasks);
  Task &task = tasks.back();
  task.position = ++last.position;
  task.floatModes = currentFloatModes();
  queue.submitted.store(task.position, std::memory_order_release);
  isOpen = true;
  for (const Event &event : std::exchange(after, {}))
    if (const auto &other = Handles::timeline(event);
        other && other != last.timeline)
      task.waits.push_back({other, Handles::position(event)});
  return task;
}

void Submission::use(AccessLog &log, const Region &region, AccessMode access) {
  std::vector<Point> &waits = task().waits;
  log.record(region, access, last, waits);
}

void Submission::usePointer(const Region &region, AccessMode access) {
  std::vector<Point> &waits = task().waits;
  AccessLog::ofHost().record(region, access, last, waits, /*hasOwner=*/false);
}

void Submission::commitOnHost(std::function<void()> work) {
  task().onHost = std::move(work);
  commit();
}

void Submission::requireLive() const {
  if (queue.stream().isCapturing())
    fail(Error::Code::Unsupported, "a copy between the host and ",
         backend()->info.name,
         " cannot be captured in a graph; use tensors that are on the device");
}

void Submission::issueNow() {
  std::exception_ptr error;
  try {
    withStack(kLaunchStackBytes, [&] { queue.issue(tasks.front()); });
  } catch (...) {
    // The caller hears of it at once, so the queue itself stays usable.
    error = std::current_exception();
  }
  tasks.front().clear();
  queue.callersSpare.splice(queue.callersSpare.end(), tasks);
  last.timeline->markIssued(last.position, backend()->isHost());
  if (error)
    std::rethrow_exception(error);
}

Event Submission::end(std::shared_ptr<Timing> timing) {
  planningLock.unlock();
  if (tasks.size() == 1 && queue.canIssueNow(tasks.front()))
    issueNow();
  else
    queue.defer(tasks);
  submissionLock.unlock();
  if (queue.isWrapped) {
    // The caller may go on to use, or wait for, its own stream.
    HostSyncPoint syncPoint;
    queue.expose();
  }
  return Handles::event(std::move(last.timeline), last.position,
                        std::move(timing));
}

} // namespace hetero::runtime
