# The demo uses only OpenMP's pragmas, so any version of LLVM's runtime serves,
# with or without its headers.
if(CMAKE_CXX_COMPILER_ID MATCHES Clang)
  find_library(HETERO_OPENMP NAMES omp libomp.so.5 HINTS ${LLVM_LIBRARY_DIR})
else()
  set(HETERO_OPENMP gomp)
endif()

add_executable(hetero-demo Demo.cpp)
target_link_libraries(hetero-demo PRIVATE hetero_explore)
if(HETERO_OPENMP)
  target_compile_options(hetero-demo PRIVATE -fopenmp)
  target_link_libraries(hetero-demo PRIVATE ${HETERO_OPENMP})
endif()
