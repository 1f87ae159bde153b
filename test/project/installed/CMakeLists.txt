# Uses each library of an installed Hetero, from C or from C++.
cmake_minimum_required(VERSION 3.20)
project(Installed ${LANGUAGE})

find_package(Hetero 0.1 REQUIRED COMPONENTS hetero runtime blas)
set(examples ${Hetero_DIR}/../../../share/hetero/examples)

if(LANGUAGE STREQUAL C)
  add_executable(gemm ${examples}/gemm_in_c.c)
  add_executable(blas blas.c)
  target_link_libraries(blas PRIVATE Hetero::blas)
else()
  add_executable(gemm ${examples}/gemm.cpp)
  add_executable(devices devices.cpp)
  target_link_libraries(devices PRIVATE Hetero::runtime)
endif()
target_link_libraries(gemm PRIVATE Hetero::hetero)
