find_package(SPIRV-Tools REQUIRED CONFIG)

hetero_compiler_library(hetero_vulkan_backend
  ConvertToVulkan.cpp
  LaneOps.cpp
  ScalarOps.cpp
  Serialize.cpp
  ShaderBuilder.cpp
  ShaderInterface.cpp
  ShaderMemory.cpp
  ShaderWriter.cpp
  Validator.cpp)
hetero_tablegen(hetero_vulkan_backend Passes.td Passes.h.inc -gen-pass-decls -name Vulkan)
target_link_libraries(hetero_vulkan_backend
  PUBLIC hetero_lowering PRIVATE SPIRV-Tools-static ${CMAKE_DL_LIBS})
