# Without the compiler: hand-written kernels on the host and a fake CUDA driver.
add_library(hetero_fake_driver INTERFACE)
if(HETERO_CUDA_INCLUDE_DIR)
  # A program that links it finds it again when the runtime opens libcuda.so.1.
  add_library(hetero_fake_cuda SHARED FakeCuda.cpp)
  target_compile_options(hetero_fake_cuda PRIVATE -O0)
  target_include_directories(hetero_fake_cuda SYSTEM PUBLIC
    ${HETERO_CUDA_INCLUDE_DIR})
  set_target_properties(hetero_fake_cuda PROPERTIES OUTPUT_NAME cuda SOVERSION 1
    LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/fake)
  target_link_libraries(hetero_fake_driver INTERFACE hetero_fake_cuda)
  # As an RPATH, its folder comes before a real driver's in LD_LIBRARY_PATH.
  target_link_options(hetero_fake_driver INTERFACE LINKER:--disable-new-dtags)
  set_source_files_properties(HandWritten.cpp PROPERTIES
    COMPILE_DEFINITIONS HETERO_HAS_FAKE_CUDA)
  set(cuda_tests CudaDeclarationsTest.cpp CudaTest.cpp)
endif()

set(threaded_tests HandWritten.cpp ModelTest.cpp OrderingTest.cpp)
hetero_test(hetero-runtime-test
  SOURCES Allocations.cpp LaunchTest.cpp ViewsTest.cpp ${threaded_tests}
    ${cuda_tests}
  LIBRARIES hetero_runtime hetero_fake_driver)

# The same under ThreadSanitizer. One translation unit keeps its build short.
get_target_property(runtime_sources hetero_runtime SOURCES)
list(TRANSFORM runtime_sources PREPEND ${PROJECT_SOURCE_DIR}/runtime/)
add_executable(hetero-runtime-tsan ${runtime_sources} ${threaded_tests})
set_target_properties(hetero-runtime-tsan PROPERTIES UNITY_BUILD ON
  UNITY_BUILD_BATCH_SIZE 0 EXPORT_COMPILE_COMMANDS OFF)
target_compile_options(hetero-runtime-tsan PRIVATE -O0 -fsanitize=thread)
target_link_options(hetero-runtime-tsan PRIVATE -fsanitize=thread)
target_include_directories(hetero-runtime-tsan SYSTEM PRIVATE
  ${HETERO_OPENCL_INCLUDE_DIR})
target_link_libraries(hetero-runtime-tsan PRIVATE GTest::gmock_main
  hetero_fake_driver $<TARGET_PROPERTY:hetero_runtime,INTERFACE_LINK_LIBRARIES>)
add_test(NAME hetero-runtime-tsan COMMAND hetero-runtime-tsan --gtest_brief=1)

# With the compiler, on every device that the machine has.
hetero_test(hetero-model-test SOURCES Compiled.cpp ModelTest.cpp OpenCLTest.cpp
  LIBRARIES hetero ${CMAKE_DL_LIBS})
target_include_directories(hetero-model-test SYSTEM PRIVATE
  ${HETERO_OPENCL_INCLUDE_DIR})
hetero_install_device_test(hetero-model-test)

add_executable(hetero-launch-cost Allocations.cpp LaunchCost.cpp)
target_link_libraries(hetero-launch-cost PRIVATE hetero)
hetero_install_device_test(hetero-launch-cost)
