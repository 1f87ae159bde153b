// Tensors over the program's own host memory.
//
// That memory always holds the tensor's value. The host device uses it in
// place. For any other, a view is *staged*: its elements alone are copied to a
// compact, aligned buffer, and an output is copied back behind the launch.
//
// A device that shares the host's memory gets a buffer over the view itself, if
// that has no gaps. Its driver may still keep a copy, so it is told before a
// launch that the host has written the bytes, and after one that the host will
// read them. Where it keeps none, that moves nothing.

#include "runtime/memory/Storage.h"
#include "runtime/memory/Transfer.h"
#include "runtime/support/Errors.h"

#include <algorithm>

namespace hetero::runtime {
namespace {

/// Buffers are kept for this many views of one tensor, the last used.
constexpr std::size_t kMaxStages = 8;

/// The gaps of a view are not the launch's: a driver's copy of them would be
/// stale, and might be far larger than the view. Only the host's own kernels
/// take elements at any address.
bool isUsedInPlace(const View &view, const Backend &device) {
  const Layout &layout = view.layout();
  return device.sharesHostMemory &&
         view.region.origin().byte % layout.width() == 0 &&
         Compaction(layout).source.elements() * layout.width() >=
             layout.highByte() - layout.lowByte();
}

class BorrowedStorage : public Storage {
public:
  explicit BorrowedStorage(const Region &region) : region(region) {}

  ~BorrowedStorage() override {
    if (!wasUsed)
      return;
    HostSyncPoint syncPoint;
    AccessLog::ofHost().retire(region);
  }

  [[nodiscard]] Binding preview(const View &view,
                                const Backend &device) const override {
    if (device.isHost() || isUsedInPlace(view, device))
      return Storage::preview(view, device);
    Compaction compact(view.layout());
    return {compact.layout, nullptr, compact.origin};
  }

  Placement place(Submission &submission, const View &view,
                  AccessMode access) override {
    wasUsed = true;
    AccessLog &host = AccessLog::ofHost();
    if (submission.backend()->isHost())
      return {&host, view.region};

    submission.requireLive();
    Allocation &stage = stageFor(submission, view);
    if (isUsedInPlace(view, *stage.backend))
      return placeInPlace(submission, view, access, *stage.memory);

    Compaction compact(view.layout());
    Memory *memory = stage.memory.get();
    Region staged(memory->address + compact.origin, compact.layout);
    if (access == AccessMode::Read && !host.isCurrent(memory)) {
      submission.use(host, view.region, AccessMode::Read);
      submission.use(stage.log(), staged, AccessMode::Write);
      Region to(memory->address, compact.target);
      Region from(view.region.origin() + compact.sourceOffset, compact.source);
      submission.commitOnHost([memory, to, from] {
        upload(*memory, to, from, /*gapsArePadding=*/true);
      });
      countCopy(*stage.backend, compact.target.highByte());
      host.addMirror(memory, view.region);
    }
    return {&stage.log(), staged, memory};
  }

  void written(Submission &submission, const View &view,
               const Placement &placement) override {
    if (!placement.memory)
      return;
    AccessLog &host = AccessLog::ofHost();
    submission.use(host, view.region, AccessMode::Write);
    if (Memory *memory = placement.memory; placement.log == &host) {
      submission.commitOnHost([memory, start = startOf(view)] {
        memory->read(0, start, memory->bytes);
      });
    } else {
      submission.use(*placement.log, placement.region, AccessMode::Read);
      submission.commitOnHost([placement, to = view.region] {
        download(*placement.memory, placement.region, to);
      });
      countCopy(*hostDevice(), placement.region.layout().highByte());
    }
    host.addMirror(placement.memory, view.region);
  }

private:
  struct Stage {
    Region source;
    std::shared_ptr<Allocation> allocation;
  };

  static std::byte *startOf(const View &view) {
    return pointerTo(view.region) + view.layout().lowByte();
  }

  /// The launch touches the host's own bytes, so it goes in the host's log.
  static Placement placeInPlace(Submission &submission, const View &view,
                                AccessMode access, Memory &memory) {
    AccessLog &host = AccessLog::ofHost();
    if (access == AccessMode::Read && !host.isCurrent(&memory)) {
      submission.use(host, view.region, AccessMode::Read);
      submission.commitOnHost([&memory, start = startOf(view)] {
        memory.write(0, start, memory.bytes);
      });
      host.addMirror(&memory, view.region);
    }
    return {&host, view.region, &memory};
  }

  std::shared_ptr<Allocation> makeStage(const std::shared_ptr<Backend> &device,
                                        const View &view) const {
    const Layout &layout = view.layout();
    if (!isUsedInPlace(view, *device))
      return std::make_shared<Allocation>(device,
                                          Compaction(layout).target.highByte());
    return std::make_shared<Allocation>(
        device,
        device->borrow(startOf(view), layout.highByte() - layout.lowByte(),
                       isReadOnly));
  }

  Allocation &stageFor(Submission &submission, const View &view) {
    auto found = std::ranges::find_if(stages, [&](const Stage &stage) {
      return stage.allocation->backend == submission.backend() &&
             stage.source.isSame(view.region);
    });
    if (found != stages.end()) {
      std::rotate(found, found + 1, stages.end());
      return *stages.back().allocation;
    }
    if (stages.size() == kMaxStages) {
      submission.release(stages.front().allocation);
      stages.erase(stages.begin());
    }
    stages.reserve(kMaxStages);
    stages.push_back({view.region, makeStage(submission.backend(), view)});
    // A mirror that died may have had the same address.
    AccessLog::ofHost().dropMirror(stages.back().allocation->memory.get());
    return *stages.back().allocation;
  }

  Region region;
  bool wasUsed = false;
  std::vector<Stage> stages;
};

} // namespace

View borrowedView(const void *data, const Layout &layout, bool isReadOnly) {
  if (!data && !layout.isEmpty())
    refuse("a tensor of ", layout.str(), " cannot borrow a null pointer");
  Region region(Address::of(data), layout);
  auto storage = std::make_shared<BorrowedStorage>(region);
  storage->isReadOnly = isReadOnly;
  return {std::move(storage), region};
}

} // namespace hetero::runtime
