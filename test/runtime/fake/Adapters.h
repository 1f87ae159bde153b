// The physical devices that the fake Vulkan driver reports.

#ifndef HETERO_TEST_RUNTIME_FAKE_ADAPTERS_H
#define HETERO_TEST_RUNTIME_FAKE_ADAPTERS_H

#include "runtime/vulkan/Extensions.h"

#include <string>
#include <vector>

struct VkPhysicalDevice_T {
  VkPhysicalDeviceType type = VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU;
  std::uint32_t version = VK_API_VERSION_1_3;
  std::uint8_t uuid = 0; ///< Its first byte.
  std::uint32_t queues = 4;
  std::uint32_t maxAllocations = 4096;
  bool hasInt64 = true, hasFloat64 = true, hasNarrowStorage = true;
  bool keepsSubnormals = false;
  /// It offers to import the host's memory, and then takes it or refuses it.
  bool takesImports = true;
  std::vector<std::string> extensions;
  std::vector<hetero::runtime::vulkan::MatrixProperties> matrices;

  // What it has been given.
  std::vector<std::uint32_t> lastCode;
  std::uint32_t lastSubgroupSize = 0;
  int allocations = 0, imports = 0;
};

namespace hetero::test::fake {

/// No dispatch may have more blocks.
inline constexpr std::uint32_t kMaxDispatchBlocks = 3;

/// A card whose memory the host cannot map, with subgroups of 32 to 64 and
/// matrices of f16. It is the same hardware as the first CUDA device.
VkPhysicalDevice_T usualCard();
/// An integrated GPU with one queue.
VkPhysicalDevice_T usualIntegratedGpu();
/// At first, those two.
std::vector<VkPhysicalDevice_T> &adapters();

} // namespace hetero::test::fake

#endif // HETERO_TEST_RUNTIME_FAKE_ADAPTERS_H
