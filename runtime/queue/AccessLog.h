// Which unfinished tasks read and write which bytes. All ordering between
// queues is derived from these logs.

#ifndef HETERO_RUNTIME_QUEUE_ACCESSLOG_H
#define HETERO_RUNTIME_QUEUE_ACCESSLOG_H

#include "runtime/queue/Timeline.h"

namespace hetero::runtime {

enum class AccessMode : std::uint8_t { Read, Write };

/// Guards every log, and where each tensor is current. Planning under one lock
/// puts all tasks in one order, in which they wait only for earlier ones, so
/// queues cannot deadlock. Nobody waits for a task while holding it.
ForkSafeMutex &planningMutex();

/// When this goes out of scope the program may have learned that work is done,
/// and is free to change the memory that it lent. Hetero cannot see such
/// changes, so it stops trusting the devices' copies of that memory.
struct HostSyncPoint {
  HostSyncPoint() = default;
  HostSyncPoint(const HostSyncPoint &) = delete;
  HostSyncPoint &operator=(const HostSyncPoint &) = delete;
  ~HostSyncPoint();
};

class AccessLog {
public:
  /// In a log that `isIndivisible`, an access to any byte is one to all.
  explicit AccessLog(bool isIndivisible = false)
      : isIndivisible(isIndivisible) {}

  /// The log of all memory that the program has lent by pointer. There is only
  /// one, since two tensors may be made from the same bytes.
  static AccessLog &ofHost();

  /// Notes an access by `task`, and adds the tasks of other queues that must
  /// come first to `waits`. Needs the planning lock. The owner of the region,
  /// if it has one, will `retire` it.
  void record(const Region &region, AccessMode access, const Point &task,
              std::vector<Point> &waits, bool hasOwner = true);

  /// A *mirror* is a copy of a region, which is current until the region is
  /// written or the host passes a sync point. These need the planning lock.
  void addMirror(const void *mirror, const Region &region);
  void dropMirror(const void *mirror);
  bool isCurrent(const void *mirror);

  /// Waits for the tasks that touch `region`, and throws if one failed. Takes
  /// the planning lock itself, as do the rest.
  void await(const Region &region);
  /// For destructors: waits for those tasks, failed or not, and forgets them.
  void retire(const Region &region) noexcept;
  /// Waits only until those tasks are in their native streams.
  void awaitIssue(const Region &region) noexcept;
  /// Forgets a finished queue, but for the failures that owners still need.
  void forget(const Timeline &timeline) noexcept;

private:
  struct Entry {
    Region region;
    AccessMode access;
    Point task;
    bool hasOwner;

    /// Its error must reach those that need its result.
    [[nodiscard]] bool isFailedWrite() const {
      return access == AccessMode::Write &&
             task.timeline->hasFailed(task.position);
    }
  };
  struct Mirror {
    const void *key;
    Region region;
  };

  [[nodiscard]] bool touches(const Entry &entry, const Region &region) const {
    return isIndivisible || entry.region.overlaps(region);
  }
  std::vector<Point> tasksTouching(const Region &region);
  void coarsen();

  bool isIndivisible;
  std::vector<Entry> entries;
  std::vector<Mirror> mirrors;
  std::uint64_t mirrorsSyncPoint = 0;
};

} // namespace hetero::runtime

#endif // HETERO_RUNTIME_QUEUE_ACCESSLOG_H
