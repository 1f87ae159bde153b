#include "runtime/Internal.h"
#include "runtime/memory/Allocation.h"
#include "runtime/support/Errors.h"
#include "runtime/support/Handles.h"

namespace hetero {
namespace runtime {

Allocation::Allocation(std::shared_ptr<Backend> backend, std::size_t bytes,
                       Buffer::Kind kind)
    : backend(std::move(backend)), memory(this->backend->obtain(bytes, kind)) {}

Allocation::Allocation(std::shared_ptr<Backend> backend, void *handle,
                       std::size_t bytes)
    : backend(std::move(backend)),
      memory(this->backend->wrapMemory(handle, bytes)), isWrapped(true) {}

Allocation::Allocation(std::shared_ptr<Backend> backend,
                       std::unique_ptr<Memory> borrowed)
    : backend(std::move(backend)), memory(std::move(borrowed)), isWrapped(true),
      isLentByHost(true) {}

Allocation::~Allocation() {
  // Nothing of the caller's is freed, so wrapping a pointer for one launch does
  // not make that launch synchronous. On the host, though, a task runs as it is
  // issued.
  if (isWrapped && !backend->isHost())
    log().awaitIssue(whole());
  else
    log().retire(whole());
}

void Allocation::requireOn(const Backend &device) const {
  if (backend.get() != &device)
    refuse("a buffer on ", backend->info.name, " cannot be used on ",
           device.info.name,
           "; copy it there, or use a tensor that the runtime owns");
}

void Allocation::requireUnmapped() const {
  memory->requireIntact();
  if (mappings != 0)
    refuse("a buffer on ", backend->info.name,
           " is still mapped; destroy its Mapping first");
}

Region regionOf(const Buffer &buffer) {
  return Handles::impl(buffer)->region(Handles::start(buffer), buffer.bytes());
}

void copyThroughHost(Memory &to, std::size_t toOffset, Memory &from,
                     std::size_t fromOffset, std::size_t bytes) {
  if (from.host)
    return to.write(toOffset, from.host + fromOffset, bytes);
  if (to.host)
    return from.read(fromOffset, to.host + toOffset, bytes);
  constexpr std::size_t chunkBytes = std::size_t{16} << 20;
  std::vector<std::byte> chunk(std::min(bytes, chunkBytes));
  for (std::size_t done = 0; done < bytes; done += chunk.size()) {
    std::size_t count = std::min(chunk.size(), bytes - done);
    from.read(fromOffset + done, chunk.data(), count);
    to.write(toOffset + done, chunk.data(), count);
  }
}

void *nativeMemory(const Buffer &buffer) {
  const Allocation &allocation = *Handles::impl(buffer);
  if (allocation.backend->info.api == DeviceInfo::Api::OpenCL)
    return allocation.memory->handle;
  return static_cast<std::byte *>(allocation.memory->handle) +
         Handles::start(buffer);
}

} // namespace runtime

using namespace runtime;

namespace {

/// Keeps a buffer alive, and closed to queues, while it is mapped.
struct OpenMapping : Resource {
  OpenMapping(std::shared_ptr<Allocation> allocation,
              std::shared_ptr<void> memory)
      : allocation(std::move(allocation)), memory(std::move(memory)) {
    ++this->allocation->mappings;
  }
  ~OpenMapping() override {
    memory.reset();
    --allocation->mappings;
  }

  std::shared_ptr<Allocation> allocation;
  std::shared_ptr<void> memory;
};

} // namespace

Buffer::Buffer(const Device &device, std::size_t bytes, Kind kind)
    : Buffer(std::make_shared<Allocation>(Handles::impl(device), bytes, kind),
             0, bytes) {}

Buffer Buffer::wrap(const Device &device, void *memory, std::size_t bytes) {
  Handles::impl(device)->requireUsable();
  if (!memory && bytes != 0)
    refuse("cannot wrap ", bytes, " bytes at a null pointer");
  if (bytes > static_cast<std::size_t>(kMaxBytes))
    refuse("cannot wrap ", bytes, " bytes; the limit is 2^56");
  return {std::make_shared<Allocation>(Handles::impl(device), memory, bytes), 0,
          bytes};
}

Device Buffer::device() const { return Handles::make<Device>(impl->backend); }

Buffer Buffer::slice(std::size_t offset, std::size_t bytes) const {
  if (offset > length || bytes > length - offset)
    refuse("a slice of ", bytes, " bytes at offset ", offset,
           " leaves its buffer of ", length);
  return {impl, start + offset, bytes};
}

Mapping Buffer::map() const {
  HostSyncPoint syncPoint;
  if (length == 0)
    return {nullptr, 0};
  impl->memory->requireIntact();
  impl->log().await(regionOf(*this));
  reportWatchedAssertions();
  auto open =
      std::make_shared<OpenMapping>(impl, impl->memory->map(start, length));
  return {std::shared_ptr<void>(open, open->memory.get()), length};
}

} // namespace hetero
