hetero_test(hetero-blas-test SOURCES GemmTest.cpp LIBRARIES hetero-blas)
hetero_install_device_test(hetero-blas-test)

foreach(device IN ITEMS host opencl)
  add_test(NAME blas-on-${device} COMMAND hetero-blas-test --gtest_brief=1)
  hetero_test_environment(blas-on-${device})
  set_property(TEST blas-on-${device} APPEND PROPERTY ENVIRONMENT
    HETERO_BLAS_DEVICE=${device} HETERO_BLAS_VERBOSE=1)
  # The results would be right even if the device computed none of them.
  set_property(TEST blas-on-${device} PROPERTY
    FAIL_REGULAR_EXPRESSION "falling back")
endforeach()
if(NOT "$ENV{CI}" STREQUAL "true")
  set_property(TEST blas-on-opencl PROPERTY
    SKIP_REGULAR_EXPRESSION "there is no usable device")
endif()

if(HETERO_CUDA_INCLUDE_DIR)
  hetero_test(hetero-blas-gpu-test SOURCES GpuTest.cpp
    LIBRARIES hetero_blas hetero_fake_driver)
  # The choice of a GPU depends on how fast the host is.
  set_property(TEST hetero-blas-gpu-test APPEND PROPERTY ENVIRONMENT
    OMP_NUM_THREADS=4 HETERO_DEVICE=)
endif()

add_test(NAME blas-netlib COMMAND Python3::Interpreter
  ${CMAKE_CURRENT_SOURCE_DIR}/test_netlib.py $<TARGET_FILE:hetero-blas>)
hetero_test_environment(blas-netlib)

add_library(hetero_other_blas MODULE OtherBlas.cpp)
add_test(NAME blas-places COMMAND Python3::Interpreter
  ${CMAKE_CURRENT_SOURCE_DIR}/test_places.py $<TARGET_FILE:hetero-blas>
  $<TARGET_FILE:hetero_other_blas>)
hetero_test_environment(blas-places)
