# The runtime needs the OpenCL headers, but no driver, toolkit or LLVM.
find_package(Threads REQUIRED)
find_path(HETERO_OPENCL_INCLUDE_DIR CL/cl.h REQUIRED)

add_library(hetero_runtime OBJECT
  AccessLog.cpp
  Backend.cpp
  BorrowedStorage.cpp
  Buffer.cpp
  Call.cpp
  Classify.cpp
  ConstantPool.cpp
  Copies.cpp
  Device.cpp
  Elements.cpp
  Event.cpp
  Executable.cpp
  Fork.cpp
  Kernel.cpp
  Launch.cpp
  Layout.cpp
  OwnedStorage.cpp
  Parameters.cpp
  Process.cpp
  Queue.cpp
  QueueState.cpp
  Region.cpp
  SizeChecks.cpp
  Stack.cpp
  Storage.cpp
  Submission.cpp
  Tensor.cpp
  Timeline.cpp
  Transfer.cpp
  cuda/CudaDevice.cpp
  cuda/CudaModule.cpp
  cuda/CudaStream.cpp
  cuda/Driver.cpp
  host/HostDevice.cpp
  host/Parallel.cpp
  host/Team.cpp
  opencl/Driver.cpp
  opencl/OpenCLDevice.cpp
  opencl/OpenCLMemory.cpp
  opencl/OpenCLModule.cpp
  opencl/OpenCLStream.cpp
  opencl/Pocl.cpp)
set_target_properties(hetero_runtime PROPERTIES
  CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
target_include_directories(hetero_runtime SYSTEM PRIVATE
  ${HETERO_OPENCL_INCLUDE_DIR})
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

add_subdirectory(artifact)
add_subdirectory(cost)
