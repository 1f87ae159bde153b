#include "runtime/queue/AccessLog.h"

#include "runtime/support/Errors.h"

#include <algorithm>

namespace hetero::runtime {
namespace {

/// Every access scans its log, so this bounds the cost of a launch.
constexpr std::size_t kMaxEntries = 64;

std::atomic<std::uint64_t> hostSyncPoints = 0;

/// A fork must not find another thread in the middle of making it.
[[gnu::constructor]] void makeHostLog() { AccessLog::ofHost(); }

} // namespace

ForkSafeMutex &planningMutex() {
  static constinit ForkSafeMutex mutex;
  static_assert(std::is_trivially_destructible_v<ForkSafeMutex>);
  return mutex;
}

HostSyncPoint::~HostSyncPoint() { ++hostSyncPoints; }

AccessLog &AccessLog::ofHost() {
  static auto *log = new AccessLog;
  return *log;
}

void AccessLog::record(const Region &region, AccessMode access,
                       const Point &task, std::vector<Point> &waits,
                       bool hasOwner) {
  if (region.isEmpty())
    return;
  if (access == AccessMode::Write)
    std::erase_if(mirrors, [&](const Mirror &mirror) {
      return mirror.region.overlaps(region);
    });
  std::erase_if(entries, [](const Entry &entry) {
    return entry.task.timeline->isComplete(entry.task.position) &&
           !entry.isFailedWrite();
  });

  bool isRepeat = false;
  for (Entry &entry : entries) {
    if (entry.task.timeline != task.timeline) {
      if ((access == AccessMode::Write || entry.access == AccessMode::Write) &&
          touches(entry, region))
        waits.push_back(entry.task);
    } else if (entry.access == access && entry.region.isSame(region)) {
      entry.task.position = task.position;
      entry.hasOwner |= hasOwner;
      isRepeat = true;
    }
  }
  if (isRepeat)
    return;
  if (entries.size() >= kMaxEntries)
    coarsen();
  entries.push_back({region, access, task, hasOwner});
}

/// Leaves one read and one write for each queue. That may order tasks that were
/// independent, but never the reverse.
void AccessLog::coarsen() {
  auto end = entries.begin();
  for (Entry &entry : entries) {
    auto like = std::find_if(entries.begin(), end, [&](const Entry &kept) {
      return kept.task.timeline == entry.task.timeline &&
             kept.access == entry.access;
    });
    if (like == end) {
      *end++ = entry;
      continue;
    }
    like->region = like->region.hull(entry.region);
    like->hasOwner |= entry.hasOwner;
    like->task.position = std::max(like->task.position, entry.task.position);
  }
  entries.erase(end, entries.end());
}

void AccessLog::addMirror(const void *mirror, const Region &region) {
  if (isCurrent(mirror))
    return;
  if (mirrors.size() >= kMaxEntries)
    mirrors.erase(mirrors.begin());
  mirrors.push_back({mirror, region});
}

void AccessLog::dropMirror(const void *mirror) {
  std::erase_if(mirrors,
                [&](const Mirror &each) { return each.key == mirror; });
}

bool AccessLog::isCurrent(const void *mirror) {
  if (std::uint64_t syncPoint = hostSyncPoints; syncPoint != mirrorsSyncPoint) {
    mirrors.clear();
    mirrorsSyncPoint = syncPoint;
  }
  return std::ranges::find(mirrors, mirror, &Mirror::key) != mirrors.end();
}

std::vector<Point> AccessLog::tasksTouching(const Region &region) {
  std::scoped_lock lock(planningMutex());
  std::vector<Point> tasks;
  for (const Entry &entry : entries)
    if (touches(entry, region))
      tasks.push_back(entry.task);
  return tasks;
}

void AccessLog::await(const Region &region) {
  for (const Point &task : tasksTouching(region))
    task.timeline->await(task.position);
}

void AccessLog::retire(const Region &region) noexcept {
  ignoringErrors([&] {
    for (const Point &task : tasksTouching(region))
      task.timeline->settle(task.position);
    std::scoped_lock lock(planningMutex());
    std::erase_if(entries, [&](const Entry &entry) {
      return entry.task.timeline->isComplete(entry.task.position) &&
             touches(entry, region);
    });
  });
}

void AccessLog::awaitIssue(const Region &region) noexcept {
  ignoringErrors([&] {
    for (const Point &task : tasksTouching(region))
      task.timeline->awaitIssue(task.position);
  });
}

void AccessLog::forget(const Timeline &timeline) noexcept {
  std::scoped_lock lock(planningMutex());
  std::erase_if(entries, [&](const Entry &entry) {
    return entry.task.timeline.get() == &timeline &&
           !(entry.hasOwner && entry.isFailedWrite());
  });
}

} // namespace hetero::runtime
