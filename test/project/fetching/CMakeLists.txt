# Takes Hetero from a git URL, and has tests and an installation of its own.
cmake_minimum_required(VERSION 3.25)
project(Fetching CXX)
enable_testing()

include(FetchContent)
FetchContent_Declare(Hetero GIT_REPOSITORY ${URL} GIT_TAG main)
FetchContent_MakeAvailable(Hetero)

add_library(own STATIC own.cpp)
add_executable(devices ${hetero_SOURCE_DIR}/test/project/installed/devices.cpp)
target_link_libraries(devices PRIVATE Hetero::runtime)

if(TARGET Hetero::hetero)
  add_executable(gemm EXCLUDE_FROM_ALL ${hetero_SOURCE_DIR}/examples/gemm.cpp)
  target_link_libraries(gemm PRIVATE Hetero::hetero)
endif()
