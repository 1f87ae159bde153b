cmake_minimum_required(VERSION 3.25)
project(Hetero VERSION 0.1.0 LANGUAGES C CXX
  DESCRIPTION "An MLIR compiler for matrix products")

option(HETERO_BUILD_TESTS "Build the tests and examples" ${PROJECT_IS_TOP_LEVEL})

include(cmake/Toolchain.cmake)
include(cmake/Mlir.cmake)

if(HETERO_BUILD_TESTS)
  enable_testing()
endif()

add_subdirectory(runtime)
add_subdirectory(dialects)
add_subdirectory(passes)
add_subdirectory(codegen)
add_subdirectory(tools/hetero-opt)
add_subdirectory(tools/hetero)
if(HETERO_BUILD_TESTS)
  add_subdirectory(examples)
  add_subdirectory(test)
endif()

include(cmake/Package.cmake)
