# None of these programs links the compiler.
add_library(hetero_embedded_kernel STATIC)
hetero_add_kernel(hetero_embedded_kernel linear NAMESPACE embedded
  SOURCE consumer/linear.mlir TARGETS sm_75 sm_100 sm_80 spirv-cpu host
  OPTIONS --dim 0:0=8 --dim 0:1=8 --dim 1:1=8 --views n)

if(HETERO_CUDA_INCLUDE_DIR)
  set(cuda_tests CudaTest.cpp)
endif()
hetero_test(hetero-artifact-test
  SOURCES ChooseTest.cpp FormatTest.cpp LoadTest.cpp ${cuda_tests}
    ../Allocations.cpp
  LIBRARIES hetero_embedded_kernel hetero_fake_driver)
set_property(SOURCE LoadTest.cpp CudaTest.cpp PROPERTY COMPILE_DEFINITIONS
  HETERO_GOLDEN_DIR="${CMAKE_CURRENT_SOURCE_DIR}/golden")

add_executable(hetero-artifact-consumer consumer/main.cpp)
hetero_add_kernel(hetero-artifact-consumer linear SOURCE consumer/linear.mlir
  TARGETS sm_90a spirv-cpu host OPTIONS --dim 0:0=512 --views n)
add_test(NAME artifact-command COMMAND Python3::Interpreter
  ${CMAKE_CURRENT_SOURCE_DIR}/test_command.py
  $<TARGET_FILE:hetero-artifact-consumer>)
hetero_test_environment(artifact-command)
