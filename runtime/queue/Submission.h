// Planning the tasks of one call on a queue.

#ifndef HETERO_RUNTIME_QUEUE_SUBMISSION_H
#define HETERO_RUNTIME_QUEUE_SUBMISSION_H

#include "hetero/Event.h"
#include "hetero/List.h"
#include "runtime/queue/QueueState.h"

namespace hetero::runtime {

/// Holds the planning lock until `end`. For each task, call `use` for all that
/// it touches, fill in `task()`, and `commit`. If an exception cuts this short,
/// the tasks so far still run, since the logs already name them.
class Submission : public Resource {
public:
  Submission(QueueState &queue, List<Event> after);
  ~Submission() override;

  [[nodiscard]] const std::shared_ptr<Backend> &backend() const {
    return queue.backend();
  }

  Task &task();
  void use(AccessLog &log, const Region &region, AccessMode access);
  /// For host memory that no tensor stands for.
  void usePointer(const Region &region, AccessMode access);
  void commit() { isOpen = false; }

  /// Commits a task of blocking work, which no CUDA graph can hold. Call
  /// `requireLive` before planning it.
  void commitOnHost(std::function<void()> work);
  void requireLive() const;

  /// Keeps an allocation until the lock is released and the tasks handed on.
  void release(std::shared_ptr<void> allocation) {
    released.push_back(std::move(allocation));
  }

  /// Hands the tasks on, and gives the event of the last.
  Event end(std::shared_ptr<Timing> timing = nullptr);

private:
  void issueNow();

  QueueState &queue;
  List<Event> after;
  std::vector<std::shared_ptr<void>> released;
  std::unique_lock<std::mutex> submissionLock;
  std::unique_lock<ForkSafeMutex> planningLock;
  std::list<Task> tasks;
  Point last;
  bool isOpen = false;
};

} // namespace hetero::runtime

#endif // HETERO_RUNTIME_QUEUE_SUBMISSION_H
