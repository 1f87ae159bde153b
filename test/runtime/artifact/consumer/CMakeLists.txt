# A project of its own, which needs an installed Hetero.
cmake_minimum_required(VERSION 3.20)
project(AheadOfTime CXX)

find_package(Hetero REQUIRED)

set(KERNEL_TARGETS sm_90a sm_80 spirv-cpu host CACHE STRING "What to compile for")
add_executable(linear main.cpp)
hetero_add_kernel(linear linear SOURCE linear.mlir TARGETS ${KERNEL_TARGETS}
  OPTIONS --dim 0:0=512 --views n)
