// What the parts of the fake Vulkan driver share.

#ifndef HETERO_TEST_RUNTIME_FAKE_VULKAN_H
#define HETERO_TEST_RUNTIME_FAKE_VULKAN_H

#include "test/runtime/fake/Adapters.h"
#include "test/runtime/fake/Core.h"

#include <span>

struct VkDevice_T {
  VkPhysicalDevice physical;
  std::deque<std::shared_ptr<hetero::test::fake::Backlog>> queues;
};

struct VkBuffer_T {
  /// Misuses the driver unless those bytes are there.
  [[nodiscard]] std::byte *at(VkDeviceSize offset, VkDeviceSize count);

  VkDeviceSize bytes = 0;
  VkDeviceMemory memory = VK_NULL_HANDLE;
};

struct VkPipeline_T {
  hetero::test::fake::KernelCode kernel;
};

namespace hetero::test::fake::vulkan {

/// Runs `body`, which may give a status, unless the call is to fail.
template <typename Body>
VkResult serve(const char *name, Body body) {
  std::scoped_lock lock(driverMutex());
  if (std::optional<Fault> fault = faultOf(name))
    return fault == Fault::Unknown       ? VK_ERROR_UNKNOWN
           : fault == Fault::OutOfMemory ? VK_ERROR_OUT_OF_DEVICE_MEMORY
                                         : VK_ERROR_DEVICE_LOST;
  if constexpr (std::is_void_v<decltype(body())>) {
    body();
    return VK_SUCCESS;
  } else {
    return body();
  }
}

template <typename T>
void destroy(VkDevice, T *object, const VkAllocationCallbacks *) {
  std::scoped_lock lock(driverMutex());
  noteDestroyed(object);
  delete object;
}

using Functions = std::map<std::string, PFN_vkVoidFunction, std::less<>>;

/// An entry of `Functions`, which must have the type that Vulkan gives it.
#define HETERO_FAKE_AS(name, function)                                         \
  {"vk" #name,                                                                 \
   reinterpret_cast<PFN_vkVoidFunction>(static_cast<PFN_vk##name>(function))}
#define HETERO_FAKE(name) HETERO_FAKE_AS(name, vk##name)

Functions adapterFunctions();
Functions objectFunctions();
Functions queueFunctions();

} // namespace hetero::test::fake::vulkan

#endif // HETERO_TEST_RUNTIME_FAKE_VULKAN_H
