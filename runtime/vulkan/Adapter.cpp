#include "runtime/vulkan/Adapter.h"

#include <bit>
#include <thread>
#include <utility>

namespace hetero::runtime::vulkan {
namespace {

constexpr const char *kSharedLayoutExtension =
    VK_KHR_WORKGROUP_MEMORY_EXPLICIT_LAYOUT_EXTENSION_NAME;

/// The threads of a worker of `coop_matrix`, and the most elements of one
/// accumulator for which each has room in the worker's scratch memory.
constexpr std::int64_t kWorkerThreads = 32;
constexpr std::int64_t kMaxElementsPerThread = 8;

bool isAmong(std::string_view name, const std::vector<const char *> &names) {
  return std::ranges::find(names, name) != names.end();
}

bool isAmong(std::string_view name,
             const std::vector<VkExtensionProperties> &offered) {
  return std::ranges::any_of(offered, [&](const VkExtensionProperties &each) {
    return name == each.extensionName;
  });
}

/// Puts `next` right after the head of a chain.
void insertAfter(auto &head, auto &next) {
  next.pNext = std::exchange(head.pNext, &next);
}

/// The deepest product of `shape` that adds `operand`s to `sum`s, or 0.
std::int64_t deepest(const std::vector<MatrixProperties> &offered,
                     std::array<std::int64_t, 2> shape, ComponentType operand,
                     ComponentType sum) {
  std::int64_t depth = 0;
  for (const MatrixProperties &each : offered)
    if (each.m == shape[0] && each.n == shape[1] && each.a == operand &&
        each.b == operand && each.c == sum && each.result == sum &&
        !each.saturates && each.scope == kSubgroupScope &&
        std::has_single_bit(each.k))
      depth = std::max<std::int64_t>(depth, each.k);
  return depth;
}

} // namespace

VkPhysicalDeviceFeatures2 *
FeatureChain::link(const std::vector<const char *> &extensions) {
  base.pNext = nullptr;
  insertAfter(base, v11);
  insertAfter(base, v12);
  insertAfter(base, v13);
  if (isAmong(kSharedLayoutExtension, extensions))
    insertAfter(base, shared);
  if (isAmong(kMatrixExtension, extensions))
    insertAfter(base, matrices);
  if (isAmong(kBfloat16Extension, extensions))
    insertAfter(base, bfloat16);
  return &base;
}

Adapter::Adapter(const VulkanInstance &vk, VkPhysicalDevice handle)
    : handle(handle) {
  vk.GetPhysicalDeviceProperties(handle, &properties);
  if (properties.apiVersion < VK_API_VERSION_1_3)
    return;
  auto offered =
      vk.EnumerateDeviceExtensionProperties.list<VkExtensionProperties>(
          handle, nullptr);
  for (const char *name :
       {kSharedLayoutExtension, kMatrixExtension, kBfloat16Extension,
        VK_EXT_EXTERNAL_MEMORY_HOST_EXTENSION_NAME})
    if (isAmong(name, offered))
      extensions.push_back(name);
  readProperties(vk, offered);
  chooseFeatures(vk);
  chooseMatrices(vk);
}

void Adapter::readProperties(
    const VulkanInstance &vk,
    const std::vector<VkExtensionProperties> &offered) {
  VkPhysicalDeviceProperties2 head{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2};
  insertAfter(head, v11);
  insertAfter(head, v12);
  insertAfter(head, v13);
  if (has(VK_EXT_EXTERNAL_MEMORY_HOST_EXTENSION_NAME))
    insertAfter(head, import);
  if (isAmong(VK_NV_SHADER_SM_BUILTINS_EXTENSION_NAME, offered))
    insertAfter(head, nvidia);
  if (isAmong(VK_AMD_SHADER_CORE_PROPERTIES_2_EXTENSION_NAME, offered))
    insertAfter(head, amd);
  vk.GetPhysicalDeviceProperties2(handle, &head);
  vk.GetPhysicalDeviceMemoryProperties(handle, &memory);

  auto families =
      vk.GetPhysicalDeviceQueueFamilyProperties.list<VkQueueFamilyProperties>(
          handle);
  auto computes = std::ranges::find_if(families, [](const auto &each) {
    return (each.queueFlags & VK_QUEUE_COMPUTE_BIT) != 0;
  });
  if (computes != families.end()) {
    family = computes - families.begin();
    queues = *computes;
  }
}

/// Other features, such as robust accesses, would only cost time.
void Adapter::chooseFeatures(const VulkanInstance &vk) {
  FeatureChain offered;
  vk.GetPhysicalDeviceFeatures2(handle, offered.link(extensions));
#define HETERO_TAKE(feature) features.feature = offered.feature
  HETERO_TAKE(base.features.shaderFloat64);
  HETERO_TAKE(base.features.shaderInt64);
  HETERO_TAKE(base.features.shaderInt16);
  HETERO_TAKE(v11.storageBuffer16BitAccess);
  HETERO_TAKE(v12.storageBuffer8BitAccess);
  HETERO_TAKE(v12.shaderFloat16);
  HETERO_TAKE(v12.shaderInt8);
  HETERO_TAKE(v12.bufferDeviceAddress);
  HETERO_TAKE(v12.timelineSemaphore);
  HETERO_TAKE(v12.vulkanMemoryModel);
  HETERO_TAKE(v13.subgroupSizeControl);
  HETERO_TAKE(v13.computeFullSubgroups);
  HETERO_TAKE(shared.workgroupMemoryExplicitLayout);
  HETERO_TAKE(shared.workgroupMemoryExplicitLayout8BitAccess);
  HETERO_TAKE(shared.workgroupMemoryExplicitLayout16BitAccess);
  HETERO_TAKE(matrices.cooperativeMatrix);
  HETERO_TAKE(bfloat16.shaderBFloat16Type);
  HETERO_TAKE(bfloat16.shaderBFloat16CooperativeMatrix);
#undef HETERO_TAKE
}

/// All types share one M and N. Of those that the compiler can lay out, this
/// takes the pair that serves the most types, and then the largest.
void Adapter::chooseMatrices(const VulkanInstance &vk) {
  std::int64_t threads =
      std::min<std::int64_t>(v11.subgroupSize, kWorkerThreads);
  bool canFixSize =
      v13.minSubgroupSize == v13.maxSubgroupSize ||
      (v13.requiredSubgroupSizeStages & VK_SHADER_STAGE_COMPUTE_BIT) != 0;
  if (!features.matrices.cooperativeMatrix || !canFixSize || threads == 0 ||
      threads < v13.minSubgroupSize || !features.v13.computeFullSubgroups ||
      !vk.GetCooperativeMatrixProperties.address)
    return;

  auto offered =
      vk.GetCooperativeMatrixProperties.list<MatrixProperties>(handle);
  auto countTypes = [](const MatrixSupport &each) {
    return std::ssize(each.depths) - std::ranges::count(each.depths, 0);
  };
  auto worth = [&](const MatrixSupport &each) {
    return std::pair(countTypes(each), each.shape[0] * each.shape[1]);
  };
  for (const MatrixProperties &each : offered) {
    using enum ComponentType;
    MatrixSupport next{.subgroupThreads = threads, .shape = {each.m, each.n}};
    std::int64_t elements = next.shape[0] * next.shape[1];
    if (!std::has_single_bit(static_cast<std::uint64_t>(elements)) ||
        elements < threads || next.shape[0] > threads ||
        elements > kMaxElementsPerThread * threads)
      continue;
    if (features.v12.shaderFloat16)
      next.depths[0] = deepest(offered, next.shape, F16, F32);
    if (features.bfloat16.shaderBFloat16CooperativeMatrix)
      next.depths[1] = deepest(offered, next.shape, Bf16, F32);
    if (std::int64_t depth = deepest(offered, next.shape, I8, I32);
        features.v12.shaderInt8 &&
        depth == deepest(offered, next.shape, U8, U32))
      next.depths[2] = depth;
    if (countTypes(next) != 0 && worth(next) > worth(matrices))
      matrices = next;
  }
}

bool Adapter::has(std::string_view extension) const {
  return isAmong(extension, extensions);
}

bool Adapter::isUnified() const {
  return properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU ||
         properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU;
}

std::string Adapter::findProblem() const {
  if (properties.apiVersion < VK_API_VERSION_1_3)
    return concat("its driver has only Vulkan ",
                  VK_API_VERSION_MAJOR(properties.apiVersion), ".",
                  VK_API_VERSION_MINOR(properties.apiVersion), ", not 1.3");
  const std::array<std::pair<VkBool32, const char *>, 7> needs{{
      {queues.queueCount, "queue that computes"},
      {features.base.features.shaderInt64, "64-bit integers"},
      {features.v12.bufferDeviceAddress, "buffer device addresses"},
      {features.v12.timelineSemaphore, "timeline semaphores"},
      {features.v12.vulkanMemoryModel, "Vulkan memory model"},
      {features.shared.workgroupMemoryExplicitLayout, kSharedLayoutExtension},
      {v12.shaderSignedZeroInfNanPreserveFloat32,
       "way to keep infinities and NaN"},
  }};
  for (auto [isThere, what] : needs)
    if (!isThere)
      return concat("it has no ", what);
  return {};
}

std::string Adapter::findLack(const Shader &shader) const {
  using enum ShaderCapability;
  struct Need {
    ShaderCapability capability;
    VkBool32 isThere;
    const char *what;
  };
  const std::array<Need, 8> needs{{
      {Float64, describe().hasF64, "f64"},
      {Float16, features.v12.shaderFloat16, "f16"},
      {Int16, features.base.features.shaderInt16, "16-bit integers"},
      {Int8, features.v12.shaderInt8, "8-bit integers"},
      {Storage16Bit, features.v11.storageBuffer16BitAccess, "16-bit storage"},
      {Storage8Bit, features.v12.storageBuffer8BitAccess, "8-bit storage"},
      {SharedMemory16Bit,
       features.shared.workgroupMemoryExplicitLayout16BitAccess,
       "16-bit accesses to shared memory"},
      {SharedMemory8Bit,
       features.shared.workgroupMemoryExplicitLayout8BitAccess,
       "8-bit accesses to shared memory"},
  }};
  for (auto [capability, isThere, what] : needs)
    if (!isThere && shader.uses(capability))
      return concat("needs ", what, ", which the device lacks");
  return shader.findLack(matrices);
}

std::vector<FloatControl> Adapter::floatControls() const {
  std::vector<FloatControl> controls;
  // A device may demand one mode for all widths, or for all but 32 bits.
  auto add = [&](ShaderCapability capability,
                 VkShaderFloatControlsIndependence independence,
                 std::array<VkBool32, 3> isOffered) {
    bool hasAll = std::ranges::count(isOffered, VK_FALSE) == 0;
    for (std::uint32_t index = 0; index < isOffered.size(); ++index) {
      std::uint32_t bits = 16U << index;
      bool standsAlone =
          independence == VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_ALL ||
          (independence == VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_32_BIT_ONLY &&
           bits == 32);
      if (hasAll || (isOffered[index] && standsAlone))
        controls.push_back({capability, bits});
    }
  };
  add(ShaderCapability::DenormPreserve, v12.denormBehaviorIndependence,
      {v12.shaderDenormPreserveFloat16, v12.shaderDenormPreserveFloat32,
       v12.shaderDenormPreserveFloat64});
  add(ShaderCapability::RoundingModeRte, v12.roundingModeIndependence,
      {v12.shaderRoundingModeRTEFloat16, v12.shaderRoundingModeRTEFloat32,
       v12.shaderRoundingModeRTEFloat64});
  return controls;
}

/// Only NVIDIA's and AMD's drivers tell. The rest are guesses that rank a card
/// above an integrated GPU.
std::int64_t Adapter::countMultiprocessors() const {
  if (std::int64_t told =
          std::max(nvidia.shaderSMCount, amd.activeComputeUnitCount))
    return told;
  if (properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU)
    return std::max(std::thread::hardware_concurrency(), 1U);
  return isUnified() ? 6 : 24;
}

DeviceInfo Adapter::describe() const {
  DeviceInfo info{.model = properties.deviceName,
                  .driver = concat(v12.driverName, " ", v12.driverInfo),
                  .target = "vulkan",
                  .api = DeviceInfo::Api::Vulkan,
                  .kind = DeviceInfo::Kind::Gpu,
                  .computeUnits = countMultiprocessors(),
                  .hasF64 = features.base.features.shaderFloat64 &&
                            v12.shaderSignedZeroInfNanPreserveFloat64,
                  .hardware = hardwareOf(v11.deviceUUID)};
  if (properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU) {
    info.kind = DeviceInfo::Kind::Cpu;
    info.hardware = kProcessorHardware;
  } else if (properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_OTHER) {
    info.kind = DeviceInfo::Kind::Other;
  }
  for (const VkMemoryHeap &heap :
       std::span(memory.memoryHeaps, memory.memoryHeapCount))
    if (isUnified() || (heap.flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT) != 0)
      info.memoryBytes =
          std::max(info.memoryBytes, static_cast<std::int64_t>(heap.size));
  // Kernels use addresses, so `maxStorageBufferRange` does not bind them. A
  // buffer has some bytes to spare, with which its start is aligned.
  VkDeviceSize largest =
      std::min({static_cast<VkDeviceSize>(info.memoryBytes),
                v11.maxMemoryAllocationSize, v13.maxBufferSize});
  info.maxBufferBytes = std::max<std::int64_t>(
      static_cast<std::int64_t>(largest) - 2 * kAllocationAlignment, 0);
  return info;
}

TargetInfo Adapter::target() const {
  const VkPhysicalDeviceLimits &limits = properties.limits;
  std::int64_t threads = std::min(limits.maxComputeWorkGroupInvocations,
                                  limits.maxComputeWorkGroupSize[0]);
  if (matrices.subgroupThreads && v13.minSubgroupSize != v13.maxSubgroupSize)
    threads = std::min(threads, matrices.subgroupThreads *
                                    v13.maxComputeWorkgroupSubgroups);
  // Vulkan tells nothing of registers, of the shared memory beyond one block's
  // or of bandwidth. NVIDIA's and AMD's threads have about 256 registers, and
  // NVIDIA's data centre chips are those that hold 64 warps.
  bool isRoomy = nvidia.shaderSMCount != 0 || amd.activeComputeUnitCount != 0;
  bool isDataCentreChip = nvidia.shaderWarpsPerSM >= 64;
  std::int64_t units = countMultiprocessors();
  std::int64_t shared = limits.maxComputeSharedMemorySize;
  bool isCpu = properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU;
  return {.name = "vulkan",
          .hasF64 = describe().hasF64,
          .multiprocessors = units,
          .sharedBytes = shared,
          .maxThreads = threads,
          .simdBytes = isCpu ? 4 * v11.subgroupSize : 0,
          .gigabytesPerSecond = units * (isDataCentreChip ? 24 : 10),
          .sharedPoolBytes = shared * (isDataCentreChip ? 4 : 2),
          .accumulatorRegisters = isRoomy ? 128
                                  : isCpu ? 16
                                          : 32,
          .matrices = matrices};
}

} // namespace hetero::runtime::vulkan
