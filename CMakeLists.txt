cmake_minimum_required(VERSION 3.25)
project(Hetero VERSION 0.1.0 LANGUAGES C CXX
  DESCRIPTION "An MLIR compiler for matrix products")

include(CMakeDependentOption)
option(HETERO_BUILD_COMPILER
  "Build more than the runtime library, which alone needs no MLIR" ON)
cmake_dependent_option(HETERO_BUILD_TOOLS
  "Build the programs hetero and hetero-opt" ON HETERO_BUILD_COMPILER OFF)
cmake_dependent_option(HETERO_BUILD_TESTS "Build the tests and examples"
  ${PROJECT_IS_TOP_LEVEL} HETERO_BUILD_TOOLS OFF)
option(HETERO_INSTALL "Add Hetero's files to the installation"
  ${PROJECT_IS_TOP_LEVEL})

# Another project builds only the parts that it uses.
if(NOT PROJECT_IS_TOP_LEVEL AND NOT HETERO_INSTALL AND NOT HETERO_BUILD_TESTS)
  set_property(DIRECTORY PROPERTY EXCLUDE_FROM_ALL ON)
endif()

include(cmake/Toolchain.cmake)
include(cmake/SharedLibrary.cmake)
include(cmake/HeteroKernel.cmake)

if(HETERO_BUILD_TESTS)
  enable_testing()
endif()

add_subdirectory(runtime)
if(HETERO_BUILD_COMPILER)
  include(cmake/Mlir.cmake)
  add_subdirectory(dialects)
  add_subdirectory(passes)
  add_subdirectory(codegen)
  add_subdirectory(compiler)
  add_subdirectory(check)
  add_subdirectory(explore)
  add_subdirectory(bindings/blas)
endif()
add_subdirectory(bindings/c)
if(HETERO_BUILD_TOOLS)
  add_subdirectory(tools/common)
  add_subdirectory(tools/hetero-opt)
  include(cmake/Clang.cmake)
  if(HETERO_BUILD_CC)
    add_subdirectory(bindings/loops)
    add_subdirectory(tools/hetero-cc)
  endif()
  add_subdirectory(tools/hetero)
  add_executable(Hetero::cli ALIAS hetero-cli)
endif()
if(HETERO_BUILD_TESTS)
  add_subdirectory(bench/fit)
  add_subdirectory(examples)
  add_subdirectory(test)
endif()

if(HETERO_INSTALL)
  include(cmake/Package.cmake)
endif()
