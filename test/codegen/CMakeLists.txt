hetero_lit_suite(lit-codegen)

hetero_test(hetero-backend-test MLIR
  SOURCES BackendTest.cpp
  LIBRARIES hetero_llvm hetero_mlir_static)

# For vulkan/amd.test.
add_executable(hetero-build-for-device vulkan/BuildForDevice.cpp)
target_link_libraries(hetero-build-for-device PRIVATE hetero)
