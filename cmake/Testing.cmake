# How a GoogleTest program is built and registered with ctest.
#
#   hetero_test(NAME [MLIR] [UNREGISTERED] [VALIDATED] SOURCES ... [LIBRARIES ...])
#
# MLIR          the sources include MLIR's headers
# UNREGISTERED  the caller adds the program to ctest itself
# VALIDATED     it runs under Vulkan's validation layer, and fails on any finding

find_package(GTest REQUIRED)
find_package(Python3 3.9 REQUIRED COMPONENTS Interpreter)

# Most test code runs once, so the time to compile it matters more.
function(hetero_test_settings target)
  target_compile_options(${target} PRIVATE -O0 ${HETERO_PCH_OPTIONS})
  # GCC takes the `else` inside GoogleTest's macros for the test's own.
  target_compile_options(${target} PRIVATE
    $<$<CXX_COMPILER_ID:GNU>:-Wno-dangling-else>)
  target_link_libraries(${target} PRIVATE GTest::gmock Threads::Threads)
endfunction()

# An executable, so that it has the code model of the programs that reuse it.
file(CONFIGURE OUTPUT ${HETERO_GENERATED_DIR}/PrecompiledTest.cpp CONTENT "")
add_executable(hetero_test_pch EXCLUDE_FROM_ALL
  ${HETERO_GENERATED_DIR}/PrecompiledTest.cpp)
hetero_test_settings(hetero_test_pch)
target_link_libraries(hetero_test_pch PRIVATE GTest::gmock_main)
target_precompile_headers(hetero_test_pch PRIVATE
  ${PROJECT_SOURCE_DIR}/cmake/PrecompiledTest.h)
set_target_properties(hetero_test_pch PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

function(hetero_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "MLIR;UNREGISTERED;VALIDATED" ""
    "SOURCES;LIBRARIES")
  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE ${arg_LIBRARIES} GTest::gmock_main)
  if(arg_MLIR)
    hetero_uses_mlir(${name})
  else()
    hetero_test_settings(${name})
    target_precompile_headers(${name} REUSE_FROM hetero_test_pch)
  endif()
  if(NOT arg_UNREGISTERED)
    if(arg_VALIDATED)
      set(launcher ${PROJECT_SOURCE_DIR}/test/validated.sh)
    endif()
    add_test(NAME ${name} COMMAND ${launcher} $<TARGET_FILE:${name}> --gtest_brief=1)
    hetero_test_environment(${name})
  endif()
endfunction()

find_program(HETERO_LIT NAMES lit llvm-lit REQUIRED
  HINTS ${LLVM_TOOLS_BINARY_DIR})

# Registers the lit tests under the current folder as one ctest test.
function(hetero_lit_suite name)
  configure_file(${PROJECT_SOURCE_DIR}/test/lit.site.cfg.py.in
    lit.site.cfg.py @ONLY)
  add_test(NAME ${name}
    COMMAND ${HETERO_LIT} -sv --no-progress-bar ${CMAKE_CURRENT_BINARY_DIR})
  set_tests_properties(${name} PROPERTIES PROCESSORS 2)
endfunction()

# Keeps tests away from the user's kernel cache and tuning records, and tells
# them where the sources and the programs are.
function(hetero_test_environment)
  set_property(TEST ${ARGN} APPEND PROPERTY ENVIRONMENT
    HETERO_CACHE_DIR=${PROJECT_BINARY_DIR}/test/user-cache HETERO_CACHE_SIZE=0
    HETERO_SOURCE_DIR=${PROJECT_SOURCE_DIR})
  set_property(TEST ${ARGN} APPEND PROPERTY ENVIRONMENT_MODIFICATION
    PATH=path_list_prepend:${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
endfunction()

# Adds a program to the `tests` component, for machines that have a GPU and
# nothing to build with.
function(hetero_install_device_test name)
  set_target_properties(${name} PROPERTIES INSTALL_RPATH $ORIGIN/../lib)
  install(TARGETS ${name} DESTINATION bin COMPONENT tests EXCLUDE_FROM_ALL)
endfunction()

# The runtime declares the driver's functions itself, and tests compare those
# declarations with NVIDIA's.
find_path(HETERO_CUDA_INCLUDE_DIR cuda.h
  HINTS ENV CUDA_HOME PATHS /usr/local/cuda PATH_SUFFIXES include)
if(NOT HETERO_CUDA_INCLUDE_DIR AND "$ENV{CI}" STREQUAL "true")
  message(FATAL_ERROR "CI needs cuda.h; set CUDA_HOME, or use ./dev build")
endif()
