# Stand-ins for the drivers. A program that links one finds it again when the
# runtime opens the real one's name.
function(hetero_fake_library name soname)
  add_library(${name} SHARED ${ARGN})
  target_compile_options(${name} PRIVATE -O0)
  set_target_properties(${name} PROPERTIES OUTPUT_NAME ${soname} SOVERSION 1
    LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  # As an RPATH, this folder comes before a real driver's in LD_LIBRARY_PATH.
  target_link_options(${name} INTERFACE LINKER:--disable-new-dtags
    LINKER:--no-as-needed)
endfunction()

hetero_fake_library(hetero_fake_core hetero_fake_core Core.cpp)

hetero_fake_library(hetero_fake_opencl OpenCL
  OpenCLDevice.cpp OpenCLProgram.cpp OpenCLQueue.cpp)
target_include_directories(hetero_fake_opencl SYSTEM PUBLIC
  ${HETERO_OPENCL_INCLUDE_DIR})
target_link_libraries(hetero_fake_opencl PUBLIC hetero_fake_core)

hetero_fake_library(hetero_fake_vulkan vulkan
  VulkanAdapter.cpp VulkanObjects.cpp VulkanQueue.cpp)
target_include_directories(hetero_fake_vulkan SYSTEM PUBLIC
  ${HETERO_VULKAN_INCLUDE_DIR})
target_link_libraries(hetero_fake_vulkan PUBLIC hetero_fake_core)

# CUDA's, where there is a cuda.h to write it against.
add_library(hetero_fake_driver INTERFACE)
if(HETERO_CUDA_INCLUDE_DIR)
  hetero_fake_library(hetero_fake_cuda cuda
    CudaDevice.cpp CudaModule.cpp CudaStream.cpp)
  target_include_directories(hetero_fake_cuda SYSTEM PUBLIC
    ${HETERO_CUDA_INCLUDE_DIR})
  target_link_libraries(hetero_fake_cuda PUBLIC hetero_fake_core)
  target_link_libraries(hetero_fake_driver INTERFACE hetero_fake_cuda)
endif()
