// Memory on one device, with the log of the work that uses it.

#ifndef HETERO_RUNTIME_MEMORY_ALLOCATION_H
#define HETERO_RUNTIME_MEMORY_ALLOCATION_H

#include "runtime/queue/AccessLog.h"

namespace hetero::runtime {

/// Tasks refer to it by plain pointer, since its destructor waits for them. So
/// it must never be destroyed under the planning lock.
class Allocation : public Resource {
public:
  Allocation(std::shared_ptr<Backend> backend, std::size_t bytes,
             Buffer::Kind kind = Buffer::Kind::Device);
  /// Wraps the caller's memory.
  Allocation(std::shared_ptr<Backend> backend, void *handle, std::size_t bytes);
  /// Takes the result of `Backend::borrow`.
  Allocation(std::shared_ptr<Backend> backend,
             std::unique_ptr<Memory> borrowed);
  ~Allocation() override;

  [[nodiscard]] Region region(std::size_t start, std::size_t bytes) const {
    return {memory->address + static_cast<std::int64_t>(start), bytes};
  }
  [[nodiscard]] Region whole() const { return region(0, memory->bytes); }

  AccessLog &log() { return isLentByHost ? AccessLog::ofHost() : ownLog; }

  void requireOn(const Backend &device) const;
  /// Also throws if the last mapping could not be written back.
  void requireUnmapped() const;

  const std::shared_ptr<Backend> backend;
  const std::unique_ptr<Memory> memory;
  std::atomic<int> mappings = 0;

private:
  const bool isWrapped = false;
  const bool isLentByHost = isWrapped && backend->isHost();
  /// OpenCL leaves it undefined what happens if one queue changes a `cl_mem`
  /// while another uses it, even elsewhere: a driver may cache it whole.
  AccessLog ownLog{/*isIndivisible=*/backend->info.api ==
                   DeviceInfo::Api::OpenCL};
};

/// The bytes that a buffer covers.
Region regionOf(const Buffer &buffer);

/// A blocking copy between the memories of any two devices.
void copyThroughHost(Memory &to, std::size_t toOffset, Memory &from,
                     std::size_t fromOffset, std::size_t bytes);

} // namespace hetero::runtime

#endif // HETERO_RUNTIME_MEMORY_ALLOCATION_H
