# Upstream's own writer makes the bytecode that the tests read.
set(examples ${PROJECT_SOURCE_DIR}/examples)
set(bytecode ${CMAKE_CURRENT_BINARY_DIR}/mlp.mlirbc)
add_custom_command(OUTPUT ${bytecode}
  COMMAND ${LLVM_TOOLS_BINARY_DIR}/mlir-opt --emit-bytecode
    ${examples}/mlp.mlir -o ${bytecode}
  DEPENDS ${examples}/mlp.mlir)

hetero_test(hetero-jit-test
  SOURCES
    AssertionTest.cpp
    CompileTest.cpp
    DescriptionTest.cpp
    DroppedSizeTest.cpp
    ImportTest.cpp
    MenuTest.cpp
    RandomProgramTest.cpp
    SignTest.cpp
    SourceTest.cpp
    ViewCostTest.cpp
    WideSumTest.cpp
    ${bytecode}
  LIBRARIES hetero hetero_cost)
target_compile_definitions(hetero-jit-test PRIVATE
  HETERO_EXAMPLES_DIR="${examples}" HETERO_MLP_BYTECODE="${bytecode}")
