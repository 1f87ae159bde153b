// The fake Vulkan driver: the loader's one symbol, and physical devices.

#include "test/runtime/fake/Vulkan.h"

#include <algorithm>
#include <cstring>

struct VkInstance_T {};

namespace hetero::test::fake {

using namespace runtime::vulkan;

VkPhysicalDevice_T usualCard() {
  using enum ComponentType;
  return {.uuid = 1,
          .extensions = {VK_KHR_WORKGROUP_MEMORY_EXPLICIT_LAYOUT_EXTENSION_NAME,
                         kMatrixExtension},
          .matrices = {{.m = 16,
                        .n = 16,
                        .k = 16,
                        .a = F16,
                        .b = F16,
                        .c = F32,
                        .result = F32,
                        .scope = kSubgroupScope}}};
}

VkPhysicalDevice_T usualIntegratedGpu() {
  return {.type = VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU,
          .queues = 1,
          .extensions = {VK_KHR_WORKGROUP_MEMORY_EXPLICIT_LAYOUT_EXTENSION_NAME,
                         VK_EXT_EXTERNAL_MEMORY_HOST_EXTENSION_NAME}};
}

std::vector<VkPhysicalDevice_T> &adapters() {
  static auto *all = new std::vector{usualCard(), usualIntegratedGpu()};
  return *all;
}

namespace vulkan {
namespace {

constexpr VkDeviceSize kHeapBytes = VkDeviceSize{1} << 30;

template <typename T>
void answer(const std::vector<T> &items, std::uint32_t *count, T *to) {
  *count = items.size();
  if (to)
    std::ranges::copy(items, to);
}

/// The structure of `type` in a chain, or else a spare one.
template <typename T>
T &within(void *chain, std::uint32_t type) {
  for (auto *next = static_cast<VkBaseOutStructure *>(chain); next;
       next = next->pNext)
    if (std::uint32_t own = 0; std::memcpy(&own, next, sizeof own), own == type)
      return *reinterpret_cast<T *>(next);
  thread_local T spare;
  return spare;
}

VkResult vkCreateInstance(const VkInstanceCreateInfo *,
                          const VkAllocationCallbacks *, VkInstance *instance) {
  return serve(__func__, [&] {
    if (adapters().empty())
      return VK_ERROR_INCOMPATIBLE_DRIVER;
    *instance = created(new VkInstance_T);
    return VK_SUCCESS;
  });
}

void vkDestroyInstance(VkInstance instance, const VkAllocationCallbacks *) {
  destroy(nullptr, instance, nullptr);
}

VkResult vkEnumeratePhysicalDevices(VkInstance, std::uint32_t *count,
                                    VkPhysicalDevice *to) {
  return serve(__func__, [&] {
    std::vector<VkPhysicalDevice> all;
    for (VkPhysicalDevice_T &each : adapters())
      all.push_back(&each);
    answer(all, count, to);
  });
}

VkResult vkEnumerateDeviceExtensionProperties(VkPhysicalDevice device,
                                              const char *,
                                              std::uint32_t *count,
                                              VkExtensionProperties *to) {
  return serve(__func__, [&] {
    std::vector<VkExtensionProperties> all;
    for (const std::string &name : device->extensions)
      name.copy(all.emplace_back().extensionName, name.size());
    answer(all, count, to);
  });
}

VkResult vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR(
    VkPhysicalDevice device, std::uint32_t *count, MatrixProperties *to) {
  return serve(__func__, [&] { answer(device->matrices, count, to); });
}

void vkGetPhysicalDeviceProperties(VkPhysicalDevice device,
                                   VkPhysicalDeviceProperties *to) {
  *to = {.apiVersion = device->version,
         .vendorID = 7,
         .deviceType = device->type,
         .deviceName = "Fake GPU",
         .limits = {.maxMemoryAllocationCount = device->maxAllocations,
                    .maxComputeSharedMemorySize = 32 << 10,
                    .maxComputeWorkGroupCount = {kMaxDispatchBlocks},
                    .maxComputeWorkGroupInvocations = 512,
                    .maxComputeWorkGroupSize = {256},
                    .timestampPeriod = 1000}};
}

void vkGetPhysicalDeviceProperties2(VkPhysicalDevice device,
                                    VkPhysicalDeviceProperties2 *to) {
  if (device->version < VK_API_VERSION_1_3)
    misuse("a structure of Vulkan 1.3 on an older driver");
  auto &v11 = within<VkPhysicalDeviceVulkan11Properties>(
      to, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES);
  v11.deviceUUID[0] = device->uuid;
  v11.subgroupSize = 64;
  v11.maxMemoryAllocationSize = kHeapBytes / 2;
  auto &v12 = within<VkPhysicalDeviceVulkan12Properties>(
      to, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_PROPERTIES);
  std::ranges::copy("Fake", v12.driverName);
  std::ranges::copy("1.0", v12.driverInfo);
  v12.shaderSignedZeroInfNanPreserveFloat32 = VK_TRUE;
  v12.shaderSignedZeroInfNanPreserveFloat64 = VK_TRUE;
  v12.shaderDenormPreserveFloat32 = device->keepsSubnormals;
  auto &v13 = within<VkPhysicalDeviceVulkan13Properties>(
      to, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_PROPERTIES);
  v13.minSubgroupSize = 32;
  v13.maxSubgroupSize = 64;
  v13.maxComputeWorkgroupSubgroups = 16;
  v13.requiredSubgroupSizeStages = VK_SHADER_STAGE_COMPUTE_BIT;
  v13.maxBufferSize = kHeapBytes;
  within<VkPhysicalDeviceExternalMemoryHostPropertiesEXT>(
      to, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_EXTERNAL_MEMORY_HOST_PROPERTIES_EXT)
      .minImportedHostPointerAlignment = 4096;
}

void vkGetPhysicalDeviceFeatures2(VkPhysicalDevice device,
                                  VkPhysicalDeviceFeatures2 *to) {
  to->features.shaderInt64 = device->hasInt64;
  to->features.shaderFloat64 = device->hasFloat64;
  to->features.shaderInt16 = VK_TRUE;
  within<VkPhysicalDeviceVulkan11Features>(
      to, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES)
      .storageBuffer16BitAccess = device->hasNarrowStorage;
  auto &v12 = within<VkPhysicalDeviceVulkan12Features>(
      to, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES);
  v12.storageBuffer8BitAccess = device->hasNarrowStorage;
  v12.shaderFloat16 = v12.shaderInt8 = v12.bufferDeviceAddress = VK_TRUE;
  v12.timelineSemaphore = v12.vulkanMemoryModel = VK_TRUE;
  auto &v13 = within<VkPhysicalDeviceVulkan13Features>(
      to, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES);
  v13.subgroupSizeControl = v13.computeFullSubgroups = VK_TRUE;
  within<VkPhysicalDeviceWorkgroupMemoryExplicitLayoutFeaturesKHR>(
      to,
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_WORKGROUP_MEMORY_EXPLICIT_LAYOUT_FEATURES_KHR)
      .workgroupMemoryExplicitLayout = VK_TRUE;
  within<MatrixFeatures>(to, MatrixFeatures().sType).cooperativeMatrix =
      VK_TRUE;
  auto &bfloat16 = within<Bfloat16Features>(to, Bfloat16Features().sType);
  bfloat16.shaderBFloat16Type = bfloat16.shaderBFloat16CooperativeMatrix =
      VK_TRUE;
}

/// Only type 1 can be mapped.
void vkGetPhysicalDeviceMemoryProperties(VkPhysicalDevice,
                                         VkPhysicalDeviceMemoryProperties *to) {
  *to = {.memoryTypeCount = 2,
         .memoryTypes = {{VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT, 0},
                         {VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT |
                              VK_MEMORY_PROPERTY_HOST_COHERENT_BIT,
                          0}},
         .memoryHeapCount = 1,
         .memoryHeaps = {{kHeapBytes, VK_MEMORY_HEAP_DEVICE_LOCAL_BIT}}};
}

/// Only family 1 computes.
void vkGetPhysicalDeviceQueueFamilyProperties(VkPhysicalDevice device,
                                              std::uint32_t *count,
                                              VkQueueFamilyProperties *to) {
  answer(
      {{VK_QUEUE_TRANSFER_BIT, 1}, {VK_QUEUE_COMPUTE_BIT, device->queues, 36}},
      count, to);
}

VkResult vkCreateDevice(VkPhysicalDevice physical,
                        const VkDeviceCreateInfo *info,
                        const VkAllocationCallbacks *, VkDevice *device) {
  return serve(__func__, [&] {
    const VkDeviceQueueCreateInfo &queues = *info->pQueueCreateInfos;
    if (queues.queueFamilyIndex != 1 || queues.queueCount > physical->queues)
      misuse("queues that the device lacks");
    for (const char *name :
         std::span(info->ppEnabledExtensionNames, info->enabledExtensionCount))
      if (std::ranges::count(physical->extensions, name) == 0)
        return VK_ERROR_EXTENSION_NOT_PRESENT;
    *device = created(new VkDevice_T{physical});
    while ((*device)->queues.size() < queues.queueCount)
      (*device)->queues.push_back(std::make_shared<Backlog>());
    return VK_SUCCESS;
  });
}

void vkDestroyDevice(VkDevice device, const VkAllocationCallbacks *) {
  destroy(nullptr, device, nullptr);
}

} // namespace

Functions adapterFunctions() {
  return {HETERO_FAKE(CreateInstance),
          HETERO_FAKE(DestroyInstance),
          HETERO_FAKE(EnumeratePhysicalDevices),
          HETERO_FAKE(EnumerateDeviceExtensionProperties),
          HETERO_FAKE(GetPhysicalDeviceProperties),
          HETERO_FAKE(GetPhysicalDeviceProperties2),
          HETERO_FAKE(GetPhysicalDeviceFeatures2),
          HETERO_FAKE(GetPhysicalDeviceMemoryProperties),
          HETERO_FAKE(GetPhysicalDeviceQueueFamilyProperties),
          HETERO_FAKE(CreateDevice),
          HETERO_FAKE(DestroyDevice),
          {"vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR",
           reinterpret_cast<PFN_vkVoidFunction>(
               vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR)}};
}

} // namespace vulkan
} // namespace hetero::test::fake

extern "C" PFN_vkVoidFunction vkGetInstanceProcAddr(VkInstance,
                                                    const char *name) {
  using namespace hetero::test::fake::vulkan;
  static const auto *const kAll =
      new std::array{adapterFunctions(), objectFunctions(), queueFunctions()};
  for (const Functions &functions : *kAll)
    if (auto found = functions.find(name); found != functions.end())
      return found->second;
  return nullptr;
}
