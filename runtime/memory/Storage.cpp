// What all tensors share, and the simplest kind: a view of a buffer.

#include "runtime/memory/Storage.h"

#include "runtime/Internal.h"
#include "runtime/support/Errors.h"
#include "runtime/support/Handles.h"

namespace hetero::runtime {
namespace {

CopyCounts copies; ///< Under the planning lock.

class BufferStorage : public Storage {
public:
  explicit BufferStorage(std::shared_ptr<Allocation> allocation)
      : allocation(std::move(allocation)) {}

  [[nodiscard]] Binding preview(const View &view,
                                const Backend &device) const override {
    allocation->requireOn(device);
    return Storage::preview(view, device);
  }

  Placement place(Submission &, const View &view, AccessMode) override {
    allocation->requireUnmapped();
    return {&allocation->log(), view.region, allocation->memory.get()};
  }

private:
  std::shared_ptr<Allocation> allocation;
};

} // namespace

void Placement::bind(Binding &binding) const {
  binding.handle = memory ? memory->handle : nullptr;
  binding.offset = region.origin().byte - (memory ? memory->address.byte : 0);
}

Binding Storage::preview(const View &view, const Backend &) const {
  return {view.layout(), nullptr, view.region.origin().byte};
}

View bufferView(const Buffer &buffer, const Layout &layout,
                std::int64_t offset) {
  auto bytes = static_cast<std::int64_t>(buffer.bytes());
  if (layout.isEmpty())
    offset = 0;
  if (offset < 0 || offset > bytes ||
      offset * layout.width() + layout.lowByte() < 0 ||
      offset * layout.width() + layout.highByte() > bytes)
    refuse("a view of ", layout.str(), " at element ", offset,
           " leaves its buffer of ", bytes, " bytes: it covers bytes ",
           layout.lowByte(), " to ", layout.highByte(), " from there");
  return {std::make_shared<BufferStorage>(Handles::impl(buffer)),
          Region(regionOf(buffer).origin() + offset * layout.width(), layout)};
}

void countCopy(const Backend &to, std::int64_t bytes) {
  ++(to.isHost() ? copies.toHost : copies.toDevice);
  copies.bytes += bytes;
}

CopyCounts copyCounts() {
  std::scoped_lock lock(planningMutex());
  return copies;
}

} // namespace hetero::runtime
