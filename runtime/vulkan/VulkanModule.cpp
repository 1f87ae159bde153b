// Building pipelines from SPIR-V. An image's `binary` is the data of a pipeline
// cache that holds all its kernels.

#include "runtime/vulkan/Vulkan.h"

#include <cstring>

namespace hetero::runtime::vulkan {
namespace {

/// A driver should check a cache's header itself, but not all of them do.
bool isCacheOf(const VkPhysicalDeviceProperties &device,
               std::string_view data) {
  VkPipelineCacheHeaderVersionOne header{
      .headerVersion = VK_PIPELINE_CACHE_HEADER_VERSION_ONE};
  if (data.size() < sizeof header)
    return false;
  std::memcpy(&header, data.data(), sizeof header);
  return header.vendorID == device.vendorID &&
         header.deviceID == device.deviceID &&
         std::ranges::equal(header.pipelineCacheUUID, device.pipelineCacheUUID);
}

class VulkanModule : public Module {
public:
  VulkanModule(LogicalDevice &device, const Shader &shader,
               std::string_view binary)
      : device(device), vk(device.vk), kernels(shader.kernels),
        subgroupThreads(shader.matrices.subgroupThreads),
        code(device.handle, vk.DestroyShaderModule),
        cache(device.handle, vk.DestroyPipelineCache) {
    std::vector<std::uint32_t> words =
        shader.codeWith(device.adapter.floatControls());
    code.create(vk.CreateShaderModule,
                VkShaderModuleCreateInfo{
                    .sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                    .codeSize = words.size() * sizeof(std::uint32_t),
                    .pCode = words.data()});
    if (!isCacheOf(device.adapter.properties, binary))
      binary = {};
    cache.create(vk.CreatePipelineCache,
                 VkPipelineCacheCreateInfo{
                     .sType = VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO,
                     .initialDataSize = binary.size(),
                     .pInitialData = binary.data()});
  }

  /// A driver checks none of this, and may crash where it does not hold.
  std::unique_ptr<Function> function(const Launch &launch) override {
    if (std::ranges::count(kernels, launch.kernel, &Shader::EntryPoint::name) ==
        0)
      fail(Error::Code::InvalidProgram, "the SPIR-V has no kernel named ",
           launch.kernel);
    TargetInfo limits = device.adapter.target();
    if (launch.threads > limits.maxThreads ||
        launch.sharedBytes > limits.sharedBytes)
      fail(Error::Code::Unsupported, "the kernel ", launch.kernel, " needs ",
           launch.threads, " threads and ", launch.sharedBytes,
           " bytes of shared memory, and the device has ", limits.maxThreads,
           " and ", limits.sharedBytes);
    // The layers of a network launch one kernel many times.
    std::shared_ptr<VulkanOwned<VkPipeline>> &pipeline =
        pipelines[launch.kernel];
    if (!pipeline)
      pipeline = build(launch.kernel);
    return std::make_unique<VulkanFunction>(pipeline->handle);
  }

  std::string buildAll() {
    for (const Shader::EntryPoint &kernel : kernels)
      build(kernel.name);
    std::size_t bytes = 0;
    vk.GetPipelineCacheData(device.handle, cache.handle, &bytes, nullptr);
    std::string data(bytes, '\0');
    vk.GetPipelineCacheData(device.handle, cache.handle, &bytes, data.data());
    data.resize(bytes);
    return data;
  }

private:
  std::shared_ptr<VulkanOwned<VkPipeline>> build(const std::string &name);

  LogicalDevice &device;
  const VulkanInstance &vk;
  std::vector<Shader::EntryPoint> kernels;
  std::uint32_t subgroupThreads;
  VulkanOwned<VkShaderModule> code;
  VulkanOwned<VkPipelineCache> cache;
  std::map<std::string, std::shared_ptr<VulkanOwned<VkPipeline>>> pipelines;
};

std::shared_ptr<VulkanOwned<VkPipeline>>
VulkanModule::build(const std::string &name) {
  VkComputePipelineCreateInfo info{
      .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
      .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                .module = code.handle,
                .pName = name.c_str()},
      .layout = device.layout.handle};
  // A kernel with cooperative matrices counts its threads by subgroups. The
  // others of its module must have whole subgroups too, and were compiled for
  // this size, which need not be the device's usual one.
  VkPipelineShaderStageRequiredSubgroupSizeCreateInfo size{
      .sType =
          VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO,
      .requiredSubgroupSize = subgroupThreads};
  if (subgroupThreads != 0) {
    info.stage.flags =
        VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT;
    if (device.adapter.v13.minSubgroupSize !=
        device.adapter.v13.maxSubgroupSize)
      info.stage.pNext = &size;
  }
  auto pipeline = std::make_shared<VulkanOwned<VkPipeline>>(device.handle,
                                                            vk.DestroyPipeline);
  check(vk.CreateComputePipelines.name,
        vk.CreateComputePipelines.unchecked(device.handle, cache.handle, 1,
                                            &info, nullptr, &pipeline->handle),
        name);
  return pipeline;
}

} // namespace

Shader VulkanDevice::readShader(const Image &image) const {
  Shader shader(image.bytes);
  if (std::string lack = adapter.findLack(shader); !lack.empty())
    fail(Error::Code::Unsupported, "the kernel for ", info.name, " ", lack);
  return shader;
}

std::unique_ptr<Module> VulkanDevice::load(const Image &image) {
  Shader shader = readShader(image);
  return std::make_unique<VulkanModule>(logical(), shader, image.binary);
}

std::string VulkanDevice::binaryOf(const Image &image) {
  Shader shader = readShader(image);
  return VulkanModule(logical(), shader, {}).buildAll();
}

} // namespace hetero::runtime::vulkan
