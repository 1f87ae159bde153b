// A device's memory.
//
// A driver may allow as few as 4096 allocations, and each takes long. So small
// buffers are ranges of a few large *blocks*.

#ifndef HETERO_RUNTIME_VULKAN_HEAP_H
#define HETERO_RUNTIME_VULKAN_HEAP_H

#include "runtime/vulkan/Adapter.h"

#include <list>
#include <map>
#include <mutex>

namespace hetero::runtime::vulkan {

/// One allocation, and one buffer over all of it.
struct MemoryBlock {
  MemoryBlock(const VulkanInstance &vk, VkDevice device)
      : memory(device, vk.FreeMemory), buffer(device, vk.DestroyBuffer) {}

  VulkanOwned<VkDeviceMemory> memory;
  VulkanOwned<VkBuffer> buffer;
  VkDeviceAddress address = 0;
  std::byte *host = nullptr; ///< Set if it is mapped, or is the host's own.
  std::size_t bytes = 0;

  /// The length of each free range, by its start.
  std::map<std::size_t, std::size_t> free;
  std::size_t ranges = 0; ///< In use.
  bool isPooled = false;  ///< It holds many ranges, and may outlast them.
};

struct MemoryRange {
  [[nodiscard]] VkBuffer buffer() const { return block->buffer.handle; }
  [[nodiscard]] VkDeviceAddress address() const {
    return block->address + start;
  }
  [[nodiscard]] std::byte *host() const {
    return block->host ? block->host + start : nullptr;
  }

  MemoryBlock *block = nullptr;
  std::size_t start = 0, bytes = 0;
};

class Heap : public Resource {
public:
  /// Gives its range back when the last copy is destroyed.
  using Lease = std::shared_ptr<const MemoryRange>;

  Heap(const VulkanInstance &vk, const Adapter &adapter, VkDevice device,
       std::string deviceName)
      : vk(vk), adapter(adapter), device(device),
        deviceName(std::move(deviceName)) {}

  /// It starts on a multiple of `kAllocationAlignment`.
  Lease allocate(std::size_t bytes, bool isForHost);
  /// The host's own bytes. It is null if the driver cannot take them.
  Lease import(void *start, std::size_t bytes, bool mayBeProtected);
  /// Bytes that are allocated already, or null. It does not keep them.
  Lease find(VkDeviceAddress address, std::size_t bytes);

private:
  MemoryBlock &addBlock(std::size_t bytes, bool isForHost, void *imported,
                        std::size_t wanted);
  [[nodiscard]] std::uint32_t chooseType(std::uint32_t allowed,
                                         bool isForHost) const;
  Lease lease(MemoryBlock &block, std::size_t start, std::size_t bytes);
  Lease carve(MemoryBlock &block, std::size_t bytes);
  void release(const MemoryRange &range);

  const VulkanInstance &vk;
  const Adapter &adapter;
  VkDevice device;
  std::string deviceName;
  Birthplace birthplace;
  /// A lease that fails to be made releases its range.
  std::recursive_mutex mutex;
  std::list<MemoryBlock> blocks;
};

} // namespace hetero::runtime::vulkan

#endif // HETERO_RUNTIME_VULKAN_HEAP_H
