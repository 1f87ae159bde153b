// The fake Vulkan driver: memory and pipelines. A device address is a pointer.

#include "test/runtime/fake/Vulkan.h"

#include <cstring>
#include <sys/mman.h>
#include <utility>

struct VkDeviceMemory_T {
  std::byte *data;
  VkDeviceSize bytes;
  bool canBeMapped, isImported;
};
struct VkShaderModule_T {};
struct VkPipelineLayout_T {};
/// Its header, and then the names of the kernels that it holds.
struct VkPipelineCache_T {
  std::string data;
};

using namespace hetero::test::fake;

std::byte *VkBuffer_T::at(VkDeviceSize offset, VkDeviceSize count) {
  requireLive(this);
  requireLive(memory);
  if (count == 0 || offset > bytes || count > bytes - offset)
    misuse("no bytes, or bytes outside a buffer");
  return memory->data + offset;
}

namespace hetero::test::fake::vulkan {
namespace {

VkResult vkCreateBuffer(VkDevice, const VkBufferCreateInfo *info,
                        const VkAllocationCallbacks *, VkBuffer *buffer) {
  return serve(__func__,
               [&] { *buffer = created(new VkBuffer_T{info->size}); });
}

void vkGetBufferMemoryRequirements(VkDevice, VkBuffer buffer,
                                   VkMemoryRequirements *needs) {
  *needs = {buffer->bytes, 16, 3};
}

VkResult vkGetMemoryHostPointerPropertiesEXT(
    VkDevice device, VkExternalMemoryHandleTypeFlagBits, const void *pointer,
    VkMemoryHostPointerPropertiesEXT *to) {
  return serve(__func__, [&] {
    if (reinterpret_cast<std::uintptr_t>(pointer) % 4096 != 0)
      misuse("an import that does not start on a page");
    to->memoryTypeBits = 2;
    return device->physical->takesImports ? VK_SUCCESS
                                          : VK_ERROR_INVALID_EXTERNAL_HANDLE;
  });
}

/// Own memory starts 16 bytes into a page, which is all the alignment promised.
constexpr std::size_t kSkippedBytes = 16;

VkResult vkAllocateMemory(VkDevice device, const VkMemoryAllocateInfo *info,
                          const VkAllocationCallbacks *,
                          VkDeviceMemory *memory) {
  return serve(__func__, [&] {
    VkPhysicalDevice_T &physical = *device->physical;
    if (std::cmp_equal(physical.allocations, physical.maxAllocations))
      misuse("more allocations than the limit");
    const auto *source = static_cast<const VkImportMemoryHostPointerInfoEXT *>(
        static_cast<const VkMemoryAllocateFlagsInfo *>(info->pNext)->pNext);
    if (!source && info->allocationSize > state().largestAllocation)
      return VK_ERROR_OUT_OF_DEVICE_MEMORY;
    auto *data = static_cast<std::byte *>(
        source
            ? source->pHostPointer
            : mmap(nullptr, info->allocationSize + kSkippedBytes,
                   PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    *memory = created(new VkDeviceMemory_T{
        data + (source ? 0 : kSkippedBytes), info->allocationSize,
        info->memoryTypeIndex == 1, source != nullptr});
    ++physical.allocations;
    physical.imports += source ? 1 : 0;
    return VK_SUCCESS;
  });
}

void vkFreeMemory(VkDevice device, VkDeviceMemory memory,
                  const VkAllocationCallbacks *) {
  std::scoped_lock lock(driverMutex());
  noteDestroyed(memory);
  --device->physical->allocations;
  if (!memory->isImported)
    munmap(memory->data - kSkippedBytes, memory->bytes + kSkippedBytes);
  delete memory;
}

VkResult vkBindBufferMemory(VkDevice, VkBuffer buffer, VkDeviceMemory memory,
                            VkDeviceSize) {
  return serve(__func__, [&] { buffer->memory = memory; });
}

VkResult vkMapMemory(VkDevice, VkDeviceMemory memory, VkDeviceSize,
                     VkDeviceSize, VkMemoryMapFlags, void **to) {
  return serve(__func__, [&] {
    if (!memory->canBeMapped)
      misuse("a mapping of memory that the host cannot see");
    *to = memory->data;
  });
}

VkDeviceAddress
vkGetBufferDeviceAddress(VkDevice, const VkBufferDeviceAddressInfo *info) {
  return reinterpret_cast<std::uintptr_t>(info->buffer->memory->data);
}

VkResult vkCreateShaderModule(VkDevice device,
                              const VkShaderModuleCreateInfo *info,
                              const VkAllocationCallbacks *,
                              VkShaderModule *module) {
  return serve(__func__, [&] {
    device->physical->lastCode.assign(info->pCode,
                                      info->pCode + info->codeSize / 4);
    *module = created(new VkShaderModule_T);
  });
}

VkResult vkCreatePipelineLayout(VkDevice, const VkPipelineLayoutCreateInfo *,
                                const VkAllocationCallbacks *,
                                VkPipelineLayout *layout) {
  return serve(__func__, [&] { *layout = created(new VkPipelineLayout_T); });
}

VkResult vkCreatePipelineCache(VkDevice, const VkPipelineCacheCreateInfo *info,
                               const VkAllocationCallbacks *,
                               VkPipelineCache *cache) {
  return serve(__func__, [&] {
    VkPipelineCacheHeaderVersionOne own{
        .headerSize = sizeof own,
        .headerVersion = VK_PIPELINE_CACHE_HEADER_VERSION_ONE,
        .vendorID = 7};
    std::string data(reinterpret_cast<const char *>(&own), sizeof own);
    if (info->initialDataSize != 0) {
      std::string given(static_cast<const char *>(info->pInitialData),
                        info->initialDataSize);
      if (!given.starts_with(data))
        misuse("another driver's pipeline cache");
      data = given;
    }
    *cache = created(new VkPipelineCache_T{data});
  });
}

VkResult vkGetPipelineCacheData(VkDevice, VkPipelineCache cache,
                                std::size_t *bytes, void *to) {
  return serve(__func__, [&] {
    *bytes = to ? cache->data.copy(static_cast<char *>(to), *bytes)
                : cache->data.size();
  });
}

VkResult vkCreateComputePipelines(VkDevice device, VkPipelineCache cache,
                                  std::uint32_t,
                                  const VkComputePipelineCreateInfo *info,
                                  const VkAllocationCallbacks *,
                                  VkPipeline *pipeline) {
  return serve(__func__, [&] {
    requireLive(info->stage.module);
    std::string name = info->stage.pName;
    if (!state().kernels.contains(name))
      return VK_ERROR_UNKNOWN;
    const auto *size = static_cast<
        const VkPipelineShaderStageRequiredSubgroupSizeCreateInfo *>(
        info->stage.pNext);
    device->physical->lastSubgroupSize = size ? size->requiredSubgroupSize : 0;
    if (cache->data.find(name) == std::string::npos) {
      cache->data += name;
      ++state().builds;
    }
    *pipeline = created(new VkPipeline_T{state().kernels[name]});
    return VK_SUCCESS;
  });
}

} // namespace

Functions objectFunctions() {
  return {HETERO_FAKE(CreateBuffer),
          HETERO_FAKE_AS(DestroyBuffer, destroy),
          HETERO_FAKE(GetBufferMemoryRequirements),
          HETERO_FAKE(GetBufferDeviceAddress),
          HETERO_FAKE(GetMemoryHostPointerPropertiesEXT),
          HETERO_FAKE(AllocateMemory),
          HETERO_FAKE(FreeMemory),
          HETERO_FAKE(BindBufferMemory),
          HETERO_FAKE(MapMemory),
          HETERO_FAKE(CreateShaderModule),
          HETERO_FAKE_AS(DestroyShaderModule, destroy),
          HETERO_FAKE(CreatePipelineLayout),
          HETERO_FAKE_AS(DestroyPipelineLayout, destroy),
          HETERO_FAKE(CreatePipelineCache),
          HETERO_FAKE_AS(DestroyPipelineCache, destroy),
          HETERO_FAKE(GetPipelineCacheData),
          HETERO_FAKE(CreateComputePipelines),
          HETERO_FAKE_AS(DestroyPipeline, destroy)};
}

} // namespace hetero::test::fake::vulkan
