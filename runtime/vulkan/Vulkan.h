// The Vulkan back end's classes.

#ifndef HETERO_RUNTIME_VULKAN_VULKAN_H
#define HETERO_RUNTIME_VULKAN_VULKAN_H

#include "runtime/vulkan/Lane.h"

namespace hetero::runtime::vulkan {

/// A `VkDevice`, and the objects that all its users share.
class LogicalDevice : public Resource {
public:
  LogicalDevice(const VulkanInstance &vk, const Adapter &adapter,
                const std::string &name);

  /// The lane for a new stream. Streams take the lanes in rotation.
  Lane &nextLane();
  /// A blocking copy through the staging buffer, for memory that the host
  /// cannot map. It uploads `source` or downloads to `target`; the other is
  /// null.
  void transfer(const MemoryRange &range, std::size_t offset, std::size_t bytes,
                const std::byte *source, std::byte *target);

  const VulkanInstance &vk;
  const Adapter &adapter;

private:
  /// A member, so that the device is destroyed after those that follow it.
  struct Owner {
    Owner(const VulkanInstance &vk, const Adapter &adapter);
    Owner(const Owner &) = delete;
    Owner &operator=(const Owner &) = delete;
    ~Owner();

    const VulkanInstance &vk;
    VkDevice device = VK_NULL_HANDLE;
  } owner;

public:
  VkDevice handle;
  VulkanOwned<VkPipelineLayout> layout;
  Heap heap;

private:
  Lane &laneAt(std::size_t index);

  std::mutex stagingMutex;
  Heap::Lease staging;
  std::mutex laneMutex;
  /// Each is made on first use. The last serves the blocking copies, and no
  /// stream unless it is the only one.
  std::vector<std::unique_ptr<Lane>> lanes;
  std::size_t streams = 0;
};

class VulkanDevice : public Backend {
public:
  VulkanDevice(std::string name, std::shared_ptr<const VulkanInstance> instance,
               VkPhysicalDevice physical);

  std::unique_ptr<Memory> allocate(std::size_t bytes,
                                   Buffer::Kind kind) override;
  std::unique_ptr<Memory> wrapMemory(void *handle, std::size_t bytes) override;
  std::unique_ptr<Memory> borrow(void *start, std::size_t bytes,
                                 bool isReadOnly) override;
  std::unique_ptr<Stream> createStream() override;
  std::unique_ptr<Stream> wrapStream(void *handle) override;
  std::unique_ptr<Module> load(const Image &image) override;
  std::string binaryOf(const Image &image) override;

  /// It is made on first use.
  LogicalDevice &logical();

private:
  /// Refuses an image that this device cannot run.
  [[nodiscard]] Shader readShader(const Image &image) const;

  std::shared_ptr<const VulkanInstance> instance;
  Adapter adapter;
  std::mutex mutex;
  std::unique_ptr<LogicalDevice> made;
};

class VulkanMemory : public Memory {
public:
  VulkanMemory(LogicalDevice &device, Heap::Lease range, std::size_t size);

  void read(std::size_t offset, void *to, std::size_t count) override;
  void write(std::size_t offset, const void *from, std::size_t count) override;

  /// Its `handle` is the address of this range's start.
  const Heap::Lease range;

private:
  LogicalDevice &device;
};

struct VulkanFunction : Function {
  explicit VulkanFunction(VkPipeline pipeline) : pipeline(pipeline) {}

  VkPipeline pipeline; ///< Its module owns it.
};

} // namespace hetero::runtime::vulkan

#endif // HETERO_RUNTIME_VULKAN_VULKAN_H
