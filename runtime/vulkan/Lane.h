// One `VkQueue`, with the command buffers that go into it.
//
// A device has few queues, so several streams may share a lane. Each submission
// ends with a barrier, which makes the lane run in order, and then raises the
// lane's timeline semaphore. A *ticket* is the value that it raises it to.

#ifndef HETERO_RUNTIME_VULKAN_LANE_H
#define HETERO_RUNTIME_VULKAN_LANE_H

#include "runtime/vulkan/Heap.h"

namespace hetero::runtime::vulkan {

/// A command pool, which frees its buffers with it.
class CommandPool {
public:
  CommandPool(const VulkanInstance &vk, VkDevice device, std::uint32_t family);

  VkCommandBuffer allocate();
  /// Resets the buffer too.
  void begin(VkCommandBuffer commands, VkCommandBufferUsageFlags usage);

private:
  const VulkanInstance &vk;
  VkDevice device;
  VulkanOwned<VkCommandPool> pool;
};

/// Makes later commands wait for all earlier ones, and see what they wrote.
void recordBarrier(const VulkanInstance &vk, VkCommandBuffer commands,
                   bool isForHost = false);

class Lane : public Resource {
public:
  /// A point in another lane.
  struct Dependency {
    Lane *lane = nullptr;
    std::uint64_t ticket = 0;
  };
  /// The size of `scratch`, which holds any kernel's parameters.
  static constexpr std::size_t kScratchBytes = 8192;

  Lane(const VulkanInstance &vk, VkDevice device, std::uint32_t family,
       std::uint32_t index, Heap::Lease scratch);
  /// Waits for all work.
  ~Lane() override;

  /// Submits what `record` puts in a command buffer. `used` lives until that
  /// has run.
  template <typename Record>
  std::uint64_t submit(const Record &record, Dependency after = {nullptr, 0},
                       std::shared_ptr<void> used = nullptr) {
    birthplace.requireHere("a queue");
    std::scoped_lock lock(mutex);
    Slot &slot = beginSlot();
    try {
      record(slot.commands);
    } catch (...) {
      vk.EndCommandBuffer.unchecked(slot.commands);
      throw;
    }
    endSlot(slot, after);
    slot.used = std::move(used);
    return slot.ticket;
  }
  /// Submits a command buffer of the caller's, which must end with a barrier.
  std::uint64_t replay(VkCommandBuffer commands);

  void wait(std::uint64_t ticket);
  bool isDone(std::uint64_t ticket);

  /// For data that commands need on the device. It is free again after the
  /// next barrier.
  const Heap::Lease scratch;

private:
  struct Slot {
    VkCommandBuffer commands = VK_NULL_HANDLE;
    std::uint64_t ticket = 0;
    std::shared_ptr<void> used;
  };

  Slot &beginSlot();
  void endSlot(Slot &slot, Dependency after);
  std::uint64_t send(VkCommandBuffer commands, Dependency after);
  void noteDone(std::uint64_t ticket);

  const VulkanInstance &vk;
  VkDevice device;
  VkQueue queue = VK_NULL_HANDLE;
  VulkanOwned<VkSemaphore> semaphore;
  CommandPool pool;
  Birthplace birthplace;
  std::atomic<std::uint64_t> done = 0;

  std::recursive_mutex mutex;
  std::uint64_t submitted = 0;
  /// A ring, in which `oldest` is the one that was submitted longest ago.
  std::vector<Slot> slots;
  std::size_t oldest = 0;
};

} // namespace hetero::runtime::vulkan

#endif // HETERO_RUNTIME_VULKAN_LANE_H
