# These share a program, and its fixtures, with the JIT's other tests.
target_sources(hetero-jit-test PRIVATE IsolationTest.cpp LargeProgramTest.cpp)

add_test(NAME limits COMMAND Python3::Interpreter -B
  ${CMAKE_CURRENT_SOURCE_DIR}/test_limits.py)
hetero_test_environment(limits)
set_property(TEST limits APPEND PROPERTY ENVIRONMENT
  MLIR_OPT=${LLVM_TOOLS_BINARY_DIR}/mlir-opt)
