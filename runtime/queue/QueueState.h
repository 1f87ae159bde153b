// A queue's tasks, and the thread that issues those which must block.
//
// A task that the native stream can take at once is issued by the caller. One
// that needs the host (a copy of host memory, a wait for another kind of
// device, any kernel of the host device) goes to the worker, and so do later
// ones until the worker has caught up. So callers never block, and order is
// kept. The worker starts with its first task.
//
// A wrapped queue is the exception: its calls wait until their tasks are
// issued. On the host, its stream is the calling thread.

#ifndef HETERO_RUNTIME_QUEUE_QUEUESTATE_H
#define HETERO_RUNTIME_QUEUE_QUEUESTATE_H

#include "hetero/Queue.h"
#include "runtime/queue/AccessLog.h"
#include "runtime/queue/Runnable.h"
#include "runtime/support/FloatModes.h"

#include <list>
#include <optional>
#include <thread>

namespace hetero::runtime {

/// Tasks are recycled with their vectors, so a warm launch allocates nothing.
struct Task {
  /// Lets go of all that the task refers to.
  void clear();

  std::uint64_t position = 0;
  std::vector<Point> waits;
  /// The caller's, under which the host runs the task.
  femode_t floatModes{};

  /// Blocking work, which runs after all that came before has completed.
  std::function<void()> onHost;
  /// Work that only adds to the native stream.
  std::function<void(Stream &)> onStream;

  const Runnable *executable = nullptr;
  Dispatch dispatch;
  std::shared_ptr<Timing> timing;
};

class QueueState : public Resource {
public:
  /// Wraps the caller's stream, if one is given.
  explicit QueueState(const std::shared_ptr<Backend> &backend,
                      std::optional<void *> stream = std::nullopt);
  ~QueueState() override;

  /// A forked child must neither use nor destroy its parent's queue.
  [[nodiscard]] const Birthplace &birthplace() const {
    return timeline->birthplace;
  }

  [[nodiscard]] const std::shared_ptr<Backend> &backend() const {
    return timeline->backend;
  }
  [[nodiscard]] const std::shared_ptr<Timeline> &progress() const {
    return timeline;
  }
  [[nodiscard]] Stream &stream() const { return *timeline->stream; }

  /// Waits until all work is in the native stream, which the caller will use.
  Stream &expose();
  void finish();

  /// Scratch memory of at least `bytes`, which stays valid for later tasks as
  /// long as the result is held.
  std::shared_ptr<Memory> workspace(std::size_t bytes);

  /// The caller's handle, if the queue wraps one.
  const std::optional<void *> wrapped;
  /// The queues over the streams that the handle means in other partitions.
  std::list<Queue> siblings;
  std::mutex siblingMutex;

private:
  friend class Submission;

  /// Whether the calling thread can issue the task without blocking.
  bool canIssueNow(const Task &task);
  void issue(Task &task);
  void waitFor(const Point &point, bool onHost);

  /// Adds a blank task to `tasks`. Needs the submission lock.
  void takeSpare(std::list<Task> &tasks);
  /// Hands tasks to the worker. Needs the submission lock.
  void defer(std::list<Task> &tasks) noexcept;
  void work();
  /// The caller's stream is the caller's to wait for.
  bool isDoneForExit();

  const std::shared_ptr<Timeline> timeline;
  const bool isWrapped = wrapped.has_value();
  /// Graphs that the runtime knows nothing of may hold its workspaces.
  std::atomic<bool> isExposed = isWrapped;

  std::mutex submissionMutex; ///< Held from planning a task to handing it on.
  std::atomic<std::uint64_t> submitted = 0;
  /// The last task that a caller issued, which the next takes with no more
  /// locks.
  std::list<Task> callersSpare;

  /// What the stream already waits for in other queues. Only the issuer's.
  std::vector<std::pair<std::weak_ptr<Timeline>, std::uint64_t>> followed;

  std::mutex workspaceMutex;
  std::vector<std::shared_ptr<Memory>> workspaces; ///< The last is in use.

  std::mutex taskMutex;
  std::condition_variable hasWork;
  std::list<Task> pending, spare;
  bool isClosing = false;
  std::thread worker;

  std::optional<std::uint64_t> lastBeforeExit;
  AwaitedAtExit exitWait{[this] { return isDoneForExit(); }};
};

} // namespace hetero::runtime

#endif // HETERO_RUNTIME_QUEUE_QUEUESTATE_H
