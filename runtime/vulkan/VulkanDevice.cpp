// Finding Vulkan devices, and opening one.

#include "runtime/artifact/ShaderAbi.h"
#include "runtime/support/Shield.h"
#include "runtime/vulkan/Vulkan.h"

namespace hetero::runtime {
namespace vulkan {
namespace {

/// Each queue costs the driver time and memory, whether or not it is used.
std::uint32_t countLanes(const Adapter &adapter) {
  return std::min(adapter.queues.queueCount, 4U);
}

} // namespace

LogicalDevice::Owner::Owner(const VulkanInstance &vk, const Adapter &adapter)
    : vk(vk) {
  std::vector<float> priorities(countLanes(adapter), 0.5F);
  VkDeviceQueueCreateInfo queues{.sType =
                                     VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                 .queueFamilyIndex = adapter.family,
                                 .queueCount = countLanes(adapter),
                                 .pQueuePriorities = priorities.data()};
  FeatureChain features = adapter.features;
  VkDeviceCreateInfo info{.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                          .pNext = features.link(adapter.extensions),
                          .queueCreateInfoCount = 1,
                          .pQueueCreateInfos = &queues,
                          .enabledExtensionCount = static_cast<std::uint32_t>(
                              adapter.extensions.size()),
                          .ppEnabledExtensionNames = adapter.extensions.data()};
  vk.CreateDevice(adapter.handle, &info, nullptr, &device);
}

LogicalDevice::Owner::~Owner() {
  if (!vk.birthplace.isInherited())
    ignoringErrors([&] { vk.DestroyDevice(device, nullptr); });
}

LogicalDevice::LogicalDevice(const VulkanInstance &vk, const Adapter &adapter,
                             const std::string &name)
    : vk(vk), adapter(adapter), owner(vk, adapter), handle(owner.device),
      layout(handle, vk.DestroyPipelineLayout), heap(vk, adapter, handle, name),
      lanes(countLanes(adapter)) {
  VkPushConstantRange parameters{.stageFlags = VK_SHADER_STAGE_COMPUTE_BIT,
                                 .size = kPushConstantBytes};
  layout.create(vk.CreatePipelineLayout,
                VkPipelineLayoutCreateInfo{
                    .sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                    .pushConstantRangeCount = 1,
                    .pPushConstantRanges = &parameters});
}

/// The caller holds `laneMutex`.
Lane &LogicalDevice::laneAt(std::size_t index) {
  if (!lanes[index])
    lanes[index] = std::make_unique<Lane>(
        vk, handle, adapter.family, index,
        heap.allocate(Lane::kScratchBytes, /*isForHost=*/false));
  return *lanes[index];
}

Lane &LogicalDevice::nextLane() {
  std::scoped_lock lock(laneMutex);
  return laneAt(streams++ % std::max<std::size_t>(lanes.size() - 1, 1));
}

VulkanDevice::VulkanDevice(std::string name,
                           std::shared_ptr<const VulkanInstance> given,
                           VkPhysicalDevice physical)
    : instance(std::move(given)), adapter(*instance, physical) {
  info = adapter.describe();
  info.name = std::move(name);
  target = adapter.target();
  sharesHostMemory = adapter.isUnified() &&
                     adapter.has(VK_EXT_EXTERNAL_MEMORY_HOST_EXTENSION_NAME);
  if (std::string problem = adapter.findProblem(); !problem.empty())
    ruleOut(problem,
            "install a newer driver, or use the device through OpenCL");
}

LogicalDevice &VulkanDevice::logical() {
  birthplace.requireHere(info.name);
  // The driver starts its threads here, and they inherit this one's modes.
  DelayForks delay;
  std::scoped_lock lock(mutex);
  if (!made)
    made = shielded([&] {
      return std::make_unique<LogicalDevice>(*instance, adapter, info.name);
    });
  return *made;
}

} // namespace vulkan

Discovery discoverVulkan() {
  using namespace vulkan;
  Discovery found{.whyNone = "the drivers report none"};
  std::shared_ptr<const VulkanInstance> instance;
  std::vector<VkPhysicalDevice> all;
  found.attempt([&] {
    instance = std::make_shared<VulkanInstance>();
    all = instance->EnumeratePhysicalDevices.list<VkPhysicalDevice>(
        instance->handle);
  });
  // A software driver comes last, so that `vulkan:0` is a GPU if there is one.
  std::multimap<bool, VkPhysicalDevice> ordered;
  for (VkPhysicalDevice physical : all) {
    VkPhysicalDeviceProperties properties{};
    instance->GetPhysicalDeviceProperties(physical, &properties);
    ordered.emplace(properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU,
                    physical);
  }
  for (const auto &entry : ordered)
    found.attempt([&] {
      found.devices.push_back(std::make_shared<VulkanDevice>(
          concat("vulkan:", found.devices.size()), instance, entry.second));
    });
  return found;
}

} // namespace hetero::runtime
