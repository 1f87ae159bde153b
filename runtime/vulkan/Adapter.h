// What a physical device offers, and which parts of that Hetero takes.

#ifndef HETERO_RUNTIME_VULKAN_ADAPTER_H
#define HETERO_RUNTIME_VULKAN_ADAPTER_H

#include "runtime/artifact/Shader.h"
#include "runtime/vulkan/Driver.h"

namespace hetero::runtime::vulkan {

/// The structures that say which features a device has, or is to have.
struct FeatureChain {
  /// Links those of Vulkan 1.3 and of these `extensions`, and gives the first.
  VkPhysicalDeviceFeatures2 *link(const std::vector<const char *> &extensions);

  VkPhysicalDeviceFeatures2 base{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2};
  VkPhysicalDeviceVulkan11Features v11{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES};
  VkPhysicalDeviceVulkan12Features v12{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES};
  VkPhysicalDeviceVulkan13Features v13{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES};
  VkPhysicalDeviceWorkgroupMemoryExplicitLayoutFeaturesKHR shared{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_WORKGROUP_MEMORY_EXPLICIT_LAYOUT_FEATURES_KHR};
  MatrixFeatures matrices;
  Bfloat16Features bfloat16;
};

/// A physical device. Only `properties` is filled in if it lacks Vulkan 1.3.
struct Adapter {
  Adapter(const VulkanInstance &vk, VkPhysicalDevice handle);

  /// Why no kernel can run on it, or nothing.
  [[nodiscard]] std::string findProblem() const;
  /// What it lacks for `shader`, or nothing.
  [[nodiscard]] std::string findLack(const Shader &shader) const;
  [[nodiscard]] bool has(std::string_view extension) const;
  /// It has no memory of its own.
  [[nodiscard]] bool isUnified() const;
  /// Those of IEEE 754's behaviours that it offers on request.
  [[nodiscard]] std::vector<FloatControl> floatControls() const;
  /// All but the name.
  [[nodiscard]] DeviceInfo describe() const;
  [[nodiscard]] TargetInfo target() const;

  VkPhysicalDevice handle;
  /// The extensions and the features that it has and that Hetero can use.
  std::vector<const char *> extensions;
  FeatureChain features;
  MatrixSupport matrices;
  /// The queue family that takes all work, and what it offers.
  std::uint32_t family = 0;
  VkQueueFamilyProperties queues{};

  VkPhysicalDeviceProperties properties{};
  VkPhysicalDeviceMemoryProperties memory{};
  VkPhysicalDeviceVulkan11Properties v11{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES};
  // NOLINTNEXTLINE(bugprone-invalid-enum-default-initialization)
  VkPhysicalDeviceVulkan12Properties v12{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_PROPERTIES};
  VkPhysicalDeviceVulkan13Properties v13{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_PROPERTIES};
  // Each of these stays zero without its extension.
  VkPhysicalDeviceExternalMemoryHostPropertiesEXT import{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_EXTERNAL_MEMORY_HOST_PROPERTIES_EXT};
  VkPhysicalDeviceShaderSMBuiltinsPropertiesNV nvidia{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_SM_BUILTINS_PROPERTIES_NV};
  VkPhysicalDeviceShaderCoreProperties2AMD amd{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_CORE_PROPERTIES_2_AMD};

private:
  void readProperties(const VulkanInstance &vk,
                      const std::vector<VkExtensionProperties> &offered);
  void chooseFeatures(const VulkanInstance &vk);
  void chooseMatrices(const VulkanInstance &vk);
  [[nodiscard]] std::int64_t countMultiprocessors() const;
};

} // namespace hetero::runtime::vulkan

#endif // HETERO_RUNTIME_VULKAN_ADAPTER_H
