foreach(name IN ITEMS gemm dependent_kernels two_layers all_devices)
  add_executable(example-${name} ${name}.cpp)
  target_link_libraries(example-${name} PRIVATE hetero)
  set_target_properties(example-${name} PROPERTIES OUTPUT_NAME ${name}
    RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  add_test(NAME example-${name} COMMAND example-${name})
  set_property(TEST example-${name} PROPERTY ENVIRONMENT
    HETERO_CACHE_DIR=${PROJECT_BINARY_DIR}/test/user-cache HETERO_CACHE_SIZE=0)
endforeach()

# The others check their own results.
set_property(TEST example-gemm PROPERTY PASS_REGULAR_EXPRESSION "^800 on ")
