#include "runtime/vulkan/Driver.h"

#include "runtime/support/DriverError.h"
#include "runtime/support/SharedLibrary.h"

namespace hetero::runtime::vulkan {
namespace {

struct VulkanLoader {
  VulkanLoader() {
    SharedLibrary("libvulkan.so.1", "Vulkan's loader 1.3")
        .require("vkGetInstanceProcAddr", lookUp);
  }

  /// Leaves null where there is no such function.
  template <typename Pointer>
  void find(VkInstance instance, VulkanEntry<Pointer> &entry) const {
    entry.address = reinterpret_cast<Pointer>(lookUp(instance, entry.name));
  }

  template <typename Pointer>
  void require(VkInstance instance, VulkanEntry<Pointer> &entry) const {
    find(instance, entry);
    if (!entry.address)
      fail(Error::Code::DeviceNotFound, "libvulkan.so.1 lacks ", entry.name,
           "; install Vulkan's loader 1.3 or later");
  }

  PFN_vkGetInstanceProcAddr lookUp = nullptr;
  Birthplace birthplace;
};

std::string nameOfStatus(VkResult status) {
#define HETERO_CASE(name)                                                      \
  case name:                                                                   \
    return #name;
  switch (status) {
    HETERO_CASE(VK_ERROR_OUT_OF_HOST_MEMORY)
    HETERO_CASE(VK_ERROR_OUT_OF_DEVICE_MEMORY)
    HETERO_CASE(VK_ERROR_INITIALIZATION_FAILED)
    HETERO_CASE(VK_ERROR_DEVICE_LOST)
    HETERO_CASE(VK_ERROR_MEMORY_MAP_FAILED)
    HETERO_CASE(VK_ERROR_LAYER_NOT_PRESENT)
    HETERO_CASE(VK_ERROR_EXTENSION_NOT_PRESENT)
    HETERO_CASE(VK_ERROR_FEATURE_NOT_PRESENT)
    HETERO_CASE(VK_ERROR_INCOMPATIBLE_DRIVER)
    HETERO_CASE(VK_ERROR_TOO_MANY_OBJECTS)
    HETERO_CASE(VK_ERROR_INVALID_EXTERNAL_HANDLE)
    HETERO_CASE(VK_ERROR_INVALID_SHADER_NV)
    HETERO_CASE(VK_ERROR_UNKNOWN)
  default:
    return concat("error ", static_cast<int>(status));
  }
#undef HETERO_CASE
}

Diagnosis diagnoseStatus(std::string_view call, VkResult status) {
  switch (status) {
  case VK_ERROR_OUT_OF_HOST_MEMORY:
  case VK_ERROR_OUT_OF_DEVICE_MEMORY:
  case VK_ERROR_MEMORY_MAP_FAILED:
  case VK_ERROR_TOO_MANY_OBJECTS:
    return kNoMemory;
  case VK_ERROR_DEVICE_LOST:
    return kLostDevice;
  case VK_ERROR_INCOMPATIBLE_DRIVER:
    return {Error::Code::DeviceNotFound,
            "no driver is registered in /usr/share/vulkan/icd.d, or in the "
            "files that VK_DRIVER_FILES names"};
  case VK_ERROR_LAYER_NOT_PRESENT:
    return {Error::Code::Driver, "check VK_INSTANCE_LAYERS"};
  default:
    return call == "vkCreateComputePipelines" || call == "vkCreateShaderModule"
               ? kFailedBuild
               : Diagnosis();
  }
}

} // namespace

void check(const char *call, VkResult status, std::string_view subject) {
  if (status < 0)
    failCall(call, nameOfStatus(status), diagnoseStatus(call, status), subject,
             "");
}

VulkanInstance::VulkanInstance() {
  static const VulkanLoader loader;
  loader.birthplace.requireHere("Vulkan");
  VulkanEntry<PFN_vkCreateInstance> create{"vkCreateInstance"};
  loader.require(nullptr, create);
  VkApplicationInfo application{.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                .pEngineName = "Hetero",
                                .apiVersion = VK_API_VERSION_1_3};
  VkInstanceCreateInfo info{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                            .pApplicationInfo = &application};
  create(&info, nullptr, &handle);
  destroy = reinterpret_cast<PFN_vkDestroyInstance>(
      loader.lookUp(handle, "vkDestroyInstance"));
  try {
#define HETERO_REQUIRE(name) loader.require(handle, name);
    HETERO_VULKAN_FUNCTIONS(HETERO_REQUIRE)
#undef HETERO_REQUIRE
  } catch (...) {
    destroy(handle, nullptr);
    throw;
  }
  loader.find(handle, GetMemoryHostPointerPropertiesEXT);
  loader.find(handle, GetCooperativeMatrixProperties);
}

VulkanInstance::~VulkanInstance() {
  if (!birthplace.isInherited())
    destroy(handle, nullptr);
}

} // namespace hetero::runtime::vulkan
