hetero_lit_suite(lit-codegen)

hetero_test(hetero-backend-test MLIR
  SOURCES BackendTest.cpp
  LIBRARIES hetero_llvm hetero_mlir_static)
