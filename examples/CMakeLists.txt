foreach(source IN ITEMS gemm.cpp dependent_kernels.cpp two_layers.cpp
    all_devices.cpp gemm_in_c.c)
  cmake_path(GET source STEM name)
  add_executable(example-${name} ${source})
  target_link_libraries(example-${name} PRIVATE hetero)
  set_target_properties(example-${name} PROPERTIES OUTPUT_NAME ${name}
    RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  add_test(NAME example-${name} COMMAND example-${name})
  set_property(TEST example-${name} PROPERTY ENVIRONMENT
    HETERO_CACHE_DIR=${PROJECT_BINARY_DIR}/test/user-cache HETERO_CACHE_SIZE=0)
endforeach()

# The others check their own results.
set_property(TEST example-gemm PROPERTY PASS_REGULAR_EXPRESSION "^800 on ")
set_property(TEST example-gemm_in_c PROPERTY PASS_REGULAR_EXPRESSION "^4 5 10 11")
