# The runtime needs the OpenCL and Vulkan headers, but no driver, toolkit or LLVM.
find_package(Threads REQUIRED)
find_path(HETERO_OPENCL_INCLUDE_DIR CL/cl.h REQUIRED)
find_path(HETERO_VULKAN_INCLUDE_DIR vulkan/vulkan_core.h REQUIRED)

add_library(hetero_runtime OBJECT
  artifact/Choose.cpp
  artifact/Envelope.cpp
  artifact/Format.cpp
  artifact/LinkObject.cpp
  artifact/Shader.cpp
  artifact/SizeChecks.cpp
  artifact/Validate.cpp
  cuda/BulkCopy.cpp
  cuda/CudaDevice.cpp
  cuda/CudaModule.cpp
  cuda/CudaStream.cpp
  cuda/Driver.cpp
  device/Backend.cpp
  device/Device.cpp
  device/Layout.cpp
  device/Region.cpp
  host/HostDevice.cpp
  host/Interruption.cpp
  host/Parallel.cpp
  host/Team.cpp
  launch/BufferViews.cpp
  launch/Call.cpp
  launch/Classify.cpp
  launch/ConstantPool.cpp
  launch/Executable.cpp
  launch/Kernel.cpp
  launch/Launch.cpp
  launch/Load.cpp
  launch/Parameters.cpp
  launch/Trace.cpp
  memory/BorrowedStorage.cpp
  memory/Buffer.cpp
  memory/Copies.cpp
  memory/OwnedStorage.cpp
  memory/Storage.cpp
  memory/Tensor.cpp
  memory/Transfer.cpp
  opencl/Driver.cpp
  opencl/OpenCLDevice.cpp
  opencl/OpenCLMemory.cpp
  opencl/OpenCLModule.cpp
  opencl/OpenCLStream.cpp
  opencl/Pocl.cpp
  queue/AccessLog.cpp
  queue/Event.cpp
  queue/Queue.cpp
  queue/QueueState.cpp
  queue/Submission.cpp
  queue/Timeline.cpp
  queue/Verdicts.cpp
  support/Elements.cpp
  support/Fork.cpp
  support/Process.cpp
  support/Stack.cpp
  vulkan/Adapter.cpp
  vulkan/Driver.cpp
  vulkan/Heap.cpp
  vulkan/Lane.cpp
  vulkan/VulkanDevice.cpp
  vulkan/VulkanMemory.cpp
  vulkan/VulkanModule.cpp
  vulkan/VulkanStream.cpp)
set_target_properties(hetero_runtime PROPERTIES
  CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
target_include_directories(hetero_runtime SYSTEM PRIVATE
  ${HETERO_OPENCL_INCLUDE_DIR} ${HETERO_VULKAN_INCLUDE_DIR})
target_link_libraries(hetero_runtime PUBLIC
  Threads::Threads ${CMAKE_DL_LIBS} gomp)
# Parsing the standard library is most of the cost of these small files.
target_precompile_headers(hetero_runtime PRIVATE <algorithm> <array> <atomic>
  <chrono> <condition_variable> <functional> <list> <memory> <mutex> <optional>
  <span> <string> <thread> <variant> <vector>)
target_compile_options(hetero_runtime PRIVATE ${HETERO_PCH_OPTIONS})

hetero_shared_library(hetero-runtime runtime ${HETERO_EXPORTS})
target_link_libraries(hetero-runtime PRIVATE hetero_runtime)
target_include_directories(hetero-runtime INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_compile_features(hetero-runtime INTERFACE cxx_std_20)

add_subdirectory(cost)
