// Tensors over the program's own host memory.
//
// That memory is the truth. The host device uses it in place. For any other, a
// view is *staged*: its elements alone are copied to a compact, aligned buffer,
// and an output is copied back behind the launch.

#include "runtime/Errors.h"
#include "runtime/Storage.h"
#include "runtime/Transfer.h"

#include <algorithm>

namespace hetero::runtime {
namespace {

/// Buffers are kept for this many views of one tensor, the last used.
constexpr std::size_t kMaxStages = 8;

class BorrowedStorage : public Storage {
public:
  explicit BorrowedStorage(const Region &region) : region(region) {}

  ~BorrowedStorage() override {
    if (!wasUsed)
      return;
    HostTurn turn;
    AccessLog::ofHost().retire(region);
  }

  [[nodiscard]] Binding preview(const View &view,
                                const Backend &device) const override {
    if (device.isHost())
      return Storage::preview(view, device);
    return {view.layout().compacted()};
  }

  Placement place(Submission &submission, const View &view,
                  Access access) override {
    wasUsed = true;
    AccessLog &host = AccessLog::ofHost();
    if (submission.backend()->isHost())
      return {&host, view.region};

    submission.requireLive();
    Layout compact = view.layout().compacted();
    Allocation &stage = stageFor(submission, view, compact.highByte());
    Memory *memory = stage.memory.get();
    Region staged(memory->address, compact);
    if (access == Access::Read && !host.isCurrent(memory)) {
      submission.use(host, view.region, Access::Read);
      submission.use(stage.log(), staged, Access::Write);
      submission.commitOnHost([memory, staged, from = view.region] {
        upload(*memory, staged, from, /*gapsArePadding=*/true);
      });
      countCopy(*stage.backend, compact.highByte());
      host.addMirror(memory, view.region);
    }
    return {&stage.log(), staged, memory};
  }

  void written(Submission &submission, const View &view,
               const Placement &placement) override {
    if (!placement.memory)
      return;
    AccessLog &host = AccessLog::ofHost();
    submission.use(*placement.log, placement.region, Access::Read);
    submission.use(host, view.region, Access::Write);
    submission.commitOnHost([placement, to = view.region] {
      download(*placement.memory, placement.region, to);
    });
    countCopy(*hostDevice(), placement.region.layout().highByte());
    host.addMirror(placement.memory, view.region);
  }

private:
  struct Stage {
    Region source;
    std::shared_ptr<Allocation> allocation;
  };

  Allocation &stageFor(Submission &submission, const View &view,
                       std::size_t bytes) {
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
    stages.push_back({view.region, std::make_shared<Allocation>(
                                       submission.backend(), bytes)});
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
