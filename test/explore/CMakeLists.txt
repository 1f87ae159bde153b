hetero_lit_suite(lit-explore)

hetero_test(hetero-explore-test
  SOURCES NpyTest.cpp RaceTest.cpp SearchTest.cpp SuiteTest.cpp
  LIBRARIES hetero_explore)
target_compile_definitions(hetero-explore-test PRIVATE
  HETERO_EXAMPLES_DIR="${PROJECT_SOURCE_DIR}/examples")

# With NVIDIA's header and library, but no GPU: the real library keeps the
# descriptions, and a stand-in multiplies on the host as they say.
find_path(HETERO_CUBLASLT_INCLUDE_DIR cublasLt.h HINTS ${HETERO_CUDA_INCLUDE_DIR})
find_library(HETERO_CUBLASLT_LIBRARY cublasLt
  HINTS ${HETERO_CUDA_INCLUDE_DIR}/.. PATH_SUFFIXES lib64 lib)
if(HETERO_CUBLASLT_INCLUDE_DIR AND HETERO_CUBLASLT_LIBRARY)
  add_library(hetero_host_cublaslt MODULE HostCublasLt.cpp)
  target_include_directories(hetero_host_cublaslt SYSTEM PRIVATE
    ${HETERO_CUBLASLT_INCLUDE_DIR})
  target_compile_options(hetero_host_cublaslt PRIVATE -O0)
  target_link_libraries(hetero_host_cublaslt PRIVATE ${HETERO_CUBLASLT_LIBRARY})

  target_sources(hetero-explore-test PRIVATE CublasLtTest.cpp)
  add_dependencies(hetero-explore-test hetero_host_cublaslt)
  set_property(TEST hetero-explore-test APPEND PROPERTY ENVIRONMENT
    HETERO_CUBLASLT=$<TARGET_FILE:hetero_host_cublaslt>)
endif()
