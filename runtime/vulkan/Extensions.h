// The two extensions that are younger than Debian 12's Khronos headers.
//
// They have names of their own, so that they cannot clash with newer headers. A
// test compares them with those.

#ifndef HETERO_RUNTIME_VULKAN_EXTENSIONS_H
#define HETERO_RUNTIME_VULKAN_EXTENSIONS_H

#define VK_NO_PROTOTYPES
#include <vulkan/vulkan_core.h>

#include <cstdint>

namespace hetero::runtime::vulkan {

inline constexpr const char *kMatrixExtension = "VK_KHR_cooperative_matrix";
inline constexpr const char *kBfloat16Extension = "VK_KHR_shader_bfloat16";

/// `VkPhysicalDeviceCooperativeMatrixFeaturesKHR`
struct MatrixFeatures {
  std::uint32_t sType = 1000506000;
  void *pNext = nullptr;
  VkBool32 cooperativeMatrix = VK_FALSE;
  VkBool32 cooperativeMatrixRobustBufferAccess = VK_FALSE;
};

/// `VkPhysicalDeviceShaderBfloat16FeaturesKHR`
struct Bfloat16Features {
  std::uint32_t sType = 1000141000;
  void *pNext = nullptr;
  VkBool32 shaderBFloat16Type = VK_FALSE;
  VkBool32 shaderBFloat16DotProduct = VK_FALSE;
  VkBool32 shaderBFloat16CooperativeMatrix = VK_FALSE;
};

/// `VkComponentTypeKHR`
enum class ComponentType : std::uint32_t {
  F16 = 0,
  F32 = 1,
  I8 = 3,
  I32 = 5,
  U8 = 7,
  U32 = 9,
  Bf16 = 1000141000,
};

/// `VK_SCOPE_SUBGROUP_KHR`
inline constexpr std::uint32_t kSubgroupScope = 3;

/// `VkCooperativeMatrixPropertiesKHR`
struct MatrixProperties {
  std::uint32_t sType = 1000506001;
  void *pNext = nullptr;
  std::uint32_t m = 0, n = 0, k = 0;
  ComponentType a{}, b{}, c{}, result{};
  VkBool32 saturates = VK_FALSE;
  std::uint32_t scope = 0;
};

/// `vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR`
using GetMatrixProperties = VkResult (*)(VkPhysicalDevice, std::uint32_t *,
                                         MatrixProperties *);

} // namespace hetero::runtime::vulkan

#endif // HETERO_RUNTIME_VULKAN_EXTENSIONS_H
