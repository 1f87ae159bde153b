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

if(HETERO_BUILD_CC)
  set(source ${CMAKE_CURRENT_SOURCE_DIR}/OpenAcc.c)
  add_custom_command(OUTPUT OpenAcc.o
    COMMAND ${CMAKE_COMMAND} -E env HETERO_CC=${CMAKE_C_COMPILER}
      $<TARGET_FILE:hetero-cc> -O2 -fPIC -c ${source} -o OpenAcc.o
    DEPENDS ${source} hetero-cc)
  target_sources(hetero-demo PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/OpenAcc.o)
  target_compile_definitions(hetero-demo PRIVATE HETERO_HAS_CC)
endif()
