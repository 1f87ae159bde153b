# Without the compiler: hand-written kernels on the host and on fake drivers.
add_subdirectory(fake)
if(TARGET hetero_fake_cuda)
  set(cuda_tests CudaDeclarationsTest.cpp CudaStreamTest.cpp CudaTest.cpp)
endif()
set(fakes hetero_fake_driver hetero_fake_opencl hetero_fake_vulkan)

set(threaded_tests HandWritten.cpp ModelTest.cpp OrderingTest.cpp FaultTest.cpp)
hetero_test(hetero-runtime-test
  SOURCES Allocations.cpp LaunchTest.cpp ViewsTest.cpp FakeOpenCLTest.cpp FakeVulkanTest.cpp
    CallerStateTest.cpp EnduranceTest.cpp ProcessTest.cpp TeamTest.cpp
    ${threaded_tests} ${cuda_tests}
  LIBRARIES hetero_runtime ${fakes})

# The same under ThreadSanitizer. One translation unit keeps its build short.
get_target_property(runtime_sources hetero_runtime SOURCES)
list(TRANSFORM runtime_sources PREPEND ${PROJECT_SOURCE_DIR}/runtime/
  REGEX "^[^/]")
add_executable(hetero-runtime-tsan ${runtime_sources} ${threaded_tests})
set_target_properties(hetero-runtime-tsan PROPERTIES UNITY_BUILD ON
  UNITY_BUILD_BATCH_SIZE 0 EXPORT_COMPILE_COMMANDS OFF)
target_compile_options(hetero-runtime-tsan PRIVATE -O0 -fsanitize=thread)
target_compile_definitions(hetero-runtime-tsan PRIVATE
  $<TARGET_PROPERTY:hetero_runtime,COMPILE_DEFINITIONS>)
target_link_options(hetero-runtime-tsan PRIVATE -fsanitize=thread)
target_link_libraries(hetero-runtime-tsan PRIVATE GTest::gmock_main ${fakes}
  $<TARGET_PROPERTY:hetero_runtime,INTERFACE_LINK_LIBRARIES>)
add_test(NAME hetero-runtime-tsan COMMAND hetero-runtime-tsan --gtest_brief=1
  --gtest_filter=-*EachFailingCall*:*EachCallMayRunOut*) # One sweep is enough.

# ./dev installs headers that are newer than those that the runtime is built on.
if(EXISTS "$ENV{HETERO_VULKAN_TOOLS}/include/vulkan")
  hetero_test(hetero-vulkan-declarations-test SOURCES VulkanDeclarationsTest.cpp)
  target_include_directories(hetero-vulkan-declarations-test SYSTEM PRIVATE
    $ENV{HETERO_VULKAN_TOOLS}/include)
endif()

# With the compiler, on every device that the machine has.
hetero_test(hetero-model-test UNREGISTERED
  SOURCES Compiled.cpp ModelTest.cpp OpenCLTest.cpp EnduranceTest.cpp
    CallerStateTest.cpp ProcessTest.cpp
  LIBRARIES hetero ${CMAKE_DL_LIBS})
target_include_directories(hetero-model-test SYSTEM PRIVATE
  ${HETERO_OPENCL_INCLUDE_DIR})
hetero_install_device_test(hetero-model-test)
# Vulkan's validation layer has a heap and exit handlers of its own.
set(whole_process "*/Endurance.*Flat*:*/Exit.*")
add_test(NAME hetero-model-test COMMAND ${PROJECT_SOURCE_DIR}/test/validated.sh
  $<TARGET_FILE:hetero-model-test> --gtest_brief=1 --gtest_filter=-${whole_process})
add_test(NAME whole-process
  COMMAND hetero-model-test --gtest_brief=1 --gtest_filter=${whole_process})
hetero_test_environment(hetero-model-test whole-process)
set_property(TEST hetero-runtime-test hetero-model-test APPEND PROPERTY
  ENVIRONMENT GLIBC_TUNABLES=glibc.malloc.tcache_count=0) # See Footprint.h.

# A program that knows nothing of Hetero loads and unloads one that uses it.
add_library(hetero_unloaded_plugin MODULE UnloadedPlugin.cpp)
target_compile_options(hetero_unloaded_plugin PRIVATE -O0)
# If Hetero could bind to its copies of templates, it would never be unloaded.
file(CONFIGURE OUTPUT Plugin.map CONTENT "{ global: startSquaring; local: *; };")
target_link_options(hetero_unloaded_plugin PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_BINARY_DIR}/Plugin.map)
target_link_libraries(hetero_unloaded_plugin PRIVATE hetero)
add_test(NAME runtime-unload COMMAND Python3::Interpreter
  ${CMAKE_CURRENT_SOURCE_DIR}/test_unload.py
  $<TARGET_FILE:hetero_unloaded_plugin>)
hetero_test_environment(runtime-unload)

add_executable(hetero-launch-cost Allocations.cpp LaunchCost.cpp)
target_link_libraries(hetero-launch-cost PRIVATE hetero)
hetero_install_device_test(hetero-launch-cost)
