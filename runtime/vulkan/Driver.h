// The Vulkan functions that Hetero uses, from the loader at run time.

#ifndef HETERO_RUNTIME_VULKAN_DRIVER_H
#define HETERO_RUNTIME_VULKAN_DRIVER_H

#include "runtime/device/Backend.h"
#include "runtime/support/Errors.h"
#include "runtime/support/Stack.h"
#include "runtime/vulkan/Extensions.h"

namespace hetero::runtime::vulkan {

/// All are in Vulkan 1.3. X(name without "vk")
#define HETERO_VULKAN_FUNCTIONS(X)                                             \
  X(EnumeratePhysicalDevices)                                                  \
  X(EnumerateDeviceExtensionProperties)                                        \
  X(GetPhysicalDeviceProperties)                                               \
  X(GetPhysicalDeviceProperties2)                                              \
  X(GetPhysicalDeviceFeatures2)                                                \
  X(GetPhysicalDeviceMemoryProperties)                                         \
  X(GetPhysicalDeviceQueueFamilyProperties)                                    \
  X(CreateDevice)                                                              \
  X(DestroyDevice)                                                             \
  X(GetDeviceQueue)                                                            \
  X(QueueSubmit)                                                               \
  X(QueueWaitIdle)                                                             \
  X(CreateSemaphore)                                                           \
  X(DestroySemaphore)                                                          \
  X(WaitSemaphores)                                                            \
  X(GetSemaphoreCounterValue)                                                  \
  X(CreateBuffer)                                                              \
  X(DestroyBuffer)                                                             \
  X(GetBufferMemoryRequirements)                                               \
  X(GetBufferDeviceAddress)                                                    \
  X(AllocateMemory)                                                            \
  X(FreeMemory)                                                                \
  X(BindBufferMemory)                                                          \
  X(MapMemory)                                                                 \
  X(CreateShaderModule)                                                        \
  X(DestroyShaderModule)                                                       \
  X(CreatePipelineCache)                                                       \
  X(DestroyPipelineCache)                                                      \
  X(GetPipelineCacheData)                                                      \
  X(CreatePipelineLayout)                                                      \
  X(DestroyPipelineLayout)                                                     \
  X(CreateComputePipelines)                                                    \
  X(DestroyPipeline)                                                           \
  X(CreateQueryPool)                                                           \
  X(DestroyQueryPool)                                                          \
  X(GetQueryPoolResults)                                                       \
  X(CreateCommandPool)                                                         \
  X(DestroyCommandPool)                                                        \
  X(AllocateCommandBuffers)                                                    \
  X(BeginCommandBuffer)                                                        \
  X(EndCommandBuffer)                                                          \
  X(CmdBindPipeline)                                                           \
  X(CmdPushConstants)                                                          \
  X(CmdDispatch)                                                               \
  X(CmdPipelineBarrier)                                                        \
  X(CmdCopyBuffer)                                                             \
  X(CmdFillBuffer)                                                             \
  X(CmdUpdateBuffer)                                                           \
  X(CmdResetQueryPool)                                                         \
  X(CmdWriteTimestamp)

/// Throws an error that names the call, the cause and, if known, the remedy,
/// if `status` is an error.
void check(const char *call, VkResult status, std::string_view subject = "");

template <typename Pointer>
struct VulkanEntry {
  template <typename... Arguments>
  auto unchecked(Arguments... arguments) const {
    return withStack(kLaunchStackBytes, [&] { return address(arguments...); });
  }

  /// Checks the status, if it returns one.
  template <typename... Arguments>
  auto operator()(Arguments... arguments) const {
    if constexpr (std::is_same_v<decltype(address(arguments...)), VkResult>)
      check(name, unchecked(arguments...));
    else
      return unchecked(arguments...);
  }

  /// It answers first with a count, and then with so many items.
  template <typename T, typename... Arguments>
  [[nodiscard]] std::vector<T> list(Arguments... arguments) const {
    std::uint32_t count = 0;
    (*this)(arguments..., &count, nullptr);
    std::vector<T> items(count);
    if (count != 0)
      (*this)(arguments..., &count, items.data());
    items.resize(count);
    return items;
  }

  const char *name;
  Pointer address = nullptr;
};

/// A `VkInstance`, and the functions that serve it and its devices.
class VulkanInstance : public Resource {
public:
  /// Loads libvulkan.so.1. Throws if that fails, or if it was done before a
  /// fork.
  VulkanInstance();
  ~VulkanInstance() override;

#define HETERO_DECLARE(name) VulkanEntry<PFN_vk##name> name{"vk" #name};
  HETERO_VULKAN_FUNCTIONS(HETERO_DECLARE)
  // These two are for devices that have their extensions.
  HETERO_DECLARE(GetMemoryHostPointerPropertiesEXT)
#undef HETERO_DECLARE
  VulkanEntry<GetMatrixProperties> GetCooperativeMatrixProperties{
      "vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR"};

  VkInstance handle = VK_NULL_HANDLE;
  const Birthplace birthplace;

private:
  PFN_vkDestroyInstance destroy = nullptr;
};

/// Owns an object of a device. In a forked child it leaves the object alone.
template <typename Handle>
class VulkanOwned {
public:
  using Destroy =
      VulkanEntry<void (*)(VkDevice, Handle, const VkAllocationCallbacks *)>;

  VulkanOwned(VkDevice device, const Destroy &destroy)
      : device(device), destroy(destroy) {}
  VulkanOwned(const VulkanOwned &) = delete;
  VulkanOwned &operator=(const VulkanOwned &) = delete;
  ~VulkanOwned() {
    if (handle && !birthplace.isInherited())
      ignoringErrors([&] { destroy(device, handle, nullptr); });
  }

  /// Makes the object, by a function such as `vkCreateBuffer`.
  template <typename Create, typename Info>
  void create(const Create &function, const Info &info,
              std::string_view subject = "") {
    Handle made = VK_NULL_HANDLE;
    check(function.name, function.unchecked(device, &info, nullptr, &made),
          subject);
    handle = made;
  }

  Handle handle = VK_NULL_HANDLE;

private:
  VkDevice device;
  Destroy destroy;
  Birthplace birthplace;
};

} // namespace hetero::runtime::vulkan

#endif // HETERO_RUNTIME_VULKAN_DRIVER_H
