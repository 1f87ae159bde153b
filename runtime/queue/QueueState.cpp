#include "runtime/queue/QueueState.h"

#include "runtime/support/Errors.h"

#include <algorithm>
#include <cfenv>
#include <system_error>

namespace hetero::runtime {
namespace {

/// The current exception, converted to a type that users expect.
std::exception_ptr currentError() {
  auto shortage = [](const std::string &message) {
    return std::make_exception_ptr(Error(Error::Code::OutOfMemory, message));
  };
  try {
    throw;
  } catch (const std::bad_alloc &) {
    return shortage("the host is out of memory");
  } catch (const std::system_error &error) {
    return shortage(concat("cannot start a thread: ", error.what()));
  } catch (...) {
    return std::current_exception();
  }
}

} // namespace

void Task::clear() {
  waits.clear();
  onHost = nullptr;
  onStream = nullptr;
  executable = nullptr;
  timing = nullptr;
}

QueueState::QueueState(const std::shared_ptr<Backend> &backend,
                       std::optional<void *> stream)
    : wrapped(stream), timeline(std::make_shared<Timeline>(
                           backend, stream ? backend->wrapStream(*stream)
                                           : backend->createStream())) {
  // By now the driver has registered its own exit handlers.
  static std::array<std::once_flag, 4> firstOfApi;
  std::call_once(firstOfApi[static_cast<std::size_t>(backend->info.api)],
                 AwaitedAtExit::waitBeforeOlderHandlers);
}

QueueState::~QueueState() {
  ignoringErrors([&] { finish(); });
  timeline->settle(submitted);
  // Events that outlive the queue must not touch its stream again.
  timeline->markComplete(submitted);
  AccessLog::ofHost().forget(*timeline);
  {
    std::scoped_lock lock(taskMutex);
    isClosing = true;
  }
  hasWork.notify_one();
  if (worker.joinable())
    worker.join();
}

bool QueueState::isDoneForExit() {
  // Other threads may go on launching, and are not waited for.
  if (!lastBeforeExit)
    lastBeforeExit = submitted;
  std::uint64_t position = *lastBeforeExit;
  birthplace().requireHere("a queue");
  return isWrapped ? timeline->isIssued(position) : timeline->poll(position);
}

Stream &QueueState::expose() {
  isExposed.store(true, std::memory_order_release);
  std::uint64_t last = submitted;
  timeline->awaitIssue(last);
  timeline->throwIfFailed(last);
  return stream();
}

void QueueState::finish() {
  birthplace().requireHere("a queue");
  HostSyncPoint syncPoint;
  // A workspace that has been outgrown and that no launch is being planned with
  // is used only by tasks that are already submitted.
  std::vector<std::shared_ptr<Memory>> outgrown;
  if (std::scoped_lock lock(workspaceMutex); !isExposed) {
    for (std::size_t index = 0; index + 1 < workspaces.size(); ++index)
      if (workspaces[index].use_count() == 1)
        outgrown.push_back(std::move(workspaces[index]));
    std::erase(workspaces, nullptr);
  }

  timeline->synchronize(submitted);
  timeline->reportAssertions();
}

std::shared_ptr<Memory> QueueState::workspace(std::size_t bytes) {
  std::scoped_lock lock(workspaceMutex);
  std::size_t current = workspaces.empty() ? 0 : workspaces.back()->bytes;
  if (bytes <= current)
    return workspaces.back();
  // Doubling keeps all outgrown workspaces together smaller than the last.
  std::unique_ptr<Memory> grown;
  if (2 * current > bytes)
    ignoringErrors([&] { grown = backend()->obtain(2 * current); });
  return workspaces.emplace_back(grown ? std::move(grown)
                                       : backend()->obtain(bytes));
}

bool QueueState::canIssueNow(const Task &task) {
  if (backend()->isHost() && (!isWrapped || !backend()->canRunOnThisThread()))
    return false;
  if (task.onHost || !timeline->isIssued(task.position - 1))
    return false;
  return std::ranges::all_of(task.waits, [&](const Point &point) {
    Timeline &other = *point.timeline;
    return other.isComplete(point.position) ||
           (other.isIssued(point.position) &&
            stream().canFollow(*other.stream));
  });
}

void QueueState::waitFor(const Point &point, bool onHost) {
  Timeline &other = *point.timeline;
  other.awaitIssue(point.position);
  if (onHost || other.isComplete(point.position) ||
      !stream().canFollow(*other.stream))
    return other.await(point.position);
  other.throwIfFailed(point.position);

  // Following waits for the other stream's tail. Doing so again for the same
  // task would tie this queue to all the work that has been added since.
  std::erase_if(followed, [](auto &entry) { return entry.first.expired(); });
  auto known = std::ranges::find_if(followed, [&](auto &entry) {
    return entry.first.lock() == point.timeline;
  });
  if (known == followed.end())
    known = followed.emplace(followed.end(), point.timeline, 0);
  if (known->second >= point.position)
    return;
  stream().follow(*other.stream);
  known->second = point.position;
}

void QueueState::issue(Task &task) {
  timeline->throwIfFailed(task.position);
  for (const Point &point : task.waits)
    waitFor(point, task.onHost != nullptr);
  if (task.onHost) {
    timeline->synchronize(task.position - 1);
    task.onHost();
    timeline->markComplete(task.position);
    return;
  }
  if (task.timing)
    task.timing->start = stream().mark(/*timed=*/true);
  if (task.onStream)
    task.onStream(stream());
  if (task.executable && backend()->isHost()) {
    ScopedFloatModes modes(&task.floatModes);
    task.executable->run(stream(), task.dispatch);
  } else if (task.executable) {
    task.executable->run(stream(), task.dispatch);
  }
  if (task.timing)
    task.timing->end = stream().mark(/*timed=*/true);
}

void QueueState::takeSpare(std::list<Task> &tasks) {
  if (!callersSpare.empty())
    return tasks.splice(tasks.end(), callersSpare);
  std::scoped_lock lock(taskMutex);
  if (spare.empty())
    tasks.emplace_back();
  else
    tasks.splice(tasks.end(), spare, spare.begin());
}

void QueueState::defer(std::list<Task> &tasks) noexcept {
  if (tasks.empty())
    return;
  try {
    if (!worker.joinable())
      worker = std::thread([this] { work(); });
  } catch (...) {
    timeline->markFailed(tasks.front().position, currentError());
    timeline->markIssued(tasks.back().position, backend()->isHost());
    return tasks.clear();
  }
  {
    std::scoped_lock lock(taskMutex);
    pending.splice(pending.end(), tasks);
  }
  hasWork.notify_one();
}

void QueueState::work() {
  // A thread inherits its creator's rounding and flushing of small numbers.
  std::fesetenv(FE_DFL_ENV);
  while (true) {
    std::list<Task> current;
    {
      std::unique_lock lock(taskMutex);
      hasWork.wait(lock, [&] { return isClosing || !pending.empty(); });
      if (pending.empty())
        return;
      current.splice(current.end(), pending, pending.begin());
    }
    std::uint64_t position = current.front().position;
    try {
      issue(current.front());
    } catch (...) {
      timeline->markFailed(position, currentError());
    }
    current.front().clear();
    {
      std::scoped_lock lock(taskMutex);
      spare.splice(spare.begin(), current);
    }
    timeline->markIssued(position, /*isAlsoComplete=*/backend()->isHost());
  }
}

} // namespace hetero::runtime
