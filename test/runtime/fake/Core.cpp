#include "test/runtime/fake/Core.h"

#include <cstdio>
#include <cstdlib>
#include <set>
#include <utility>

namespace hetero::test::fake {
namespace {

/// Like all else here it is never destroyed, since tests exit with work to do.
template <typename T>
T &immortal() {
  static auto *object = new T;
  return *object;
}

std::set<void *> &liveHandles() { return immortal<std::set<void *>>(); }
std::set<Backlog *> &backlogs() { return immortal<std::set<Backlog *>>(); }

} // namespace

State &state() { return immortal<State>(); }
std::mutex &driverMutex() { return immortal<std::mutex>(); }

std::optional<Fault> faultOf(std::string_view call) {
  State &now = state();
  if (now.isLost)
    return Fault::LostDevice;
  if (!now.countedCall.empty() && call != now.countedCall)
    return std::nullopt;
  if (now.callsUntilFailure == 0)
    return std::nullopt;
  if (--now.callsUntilFailure != 0)
    return std::nullopt;
  now.failedCall = call;
  now.isLost = now.fault == Fault::LostDevice;
  // Work may hold the last reference to a backlog, so it outlives the loop.
  std::deque<std::deque<Work>> dropped;
  if (now.isLost)
    for (Backlog *backlog : backlogs())
      dropped.push_back(backlog->drop());
  return now.fault;
}

void misuse(const char *what) {
  std::fprintf(stderr, "the driver was misused: %s\n", what);
  std::abort();
}

void noteCreated(void *handle) {
  liveHandles().insert(handle);
  ++state().liveObjects;
}

void noteDestroyed(void *handle) {
  requireLive(handle);
  liveHandles().erase(handle);
  --state().liveObjects;
}

void requireLive(void *handle) {
  if (!liveHandles().contains(handle))
    misuse("a handle that was destroyed, or never made");
}

Work kernelWork(const KernelCode &kernel, std::size_t blocks,
                std::vector<std::string> arguments) {
  return [arguments = std::move(arguments), count = static_cast<int>(blocks),
          code = kernel.code]() mutable {
    std::vector<void *> pointers;
    pointers.reserve(arguments.size());
    for (std::string &argument : arguments)
      pointers.push_back(argument.data());
    for (int block = 0; block < count; ++block)
      code(pointers.data(), block, count, nullptr, nullptr);
  };
}

Backlog::Backlog() { backlogs().insert(this); }

// Work that nobody waited for stays in the count.
Backlog::~Backlog() { backlogs().erase(this); }

void Backlog::add(Work work) {
  pending.push_back(std::move(work));
  ++state().unfinishedWork;
}

void Backlog::runUntil(std::size_t position) {
  while (done < position) {
    Work work = std::move(pending.front());
    pending.pop_front();
    ++done;
    --state().unfinishedWork;
    work();
  }
}

std::deque<Work> Backlog::drop() {
  done = end();
  state().unfinishedWork -= static_cast<int>(pending.size());
  return std::exchange(pending, {});
}

bool Mark::poll() const {
  if (isReached())
    return true;
  backlog->runUntil(backlog->done + 1);
  return false;
}

} // namespace hetero::test::fake
