hetero_test(hetero-tool-test
  SOURCES BoundTest.cpp FilesTest.cpp InterpreterTest.cpp NpyTest.cpp
    ParallelTest.cpp RaceTest.cpp SuiteTest.cpp
  LIBRARIES hetero_tool)
# The simulated devices add millions of numbers.
add_library(hetero_simulated OBJECT Simulated.cpp)
target_link_libraries(hetero-tool-test PRIVATE hetero_simulated)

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

  target_sources(hetero-tool-test PRIVATE CublasLtTest.cpp)
  add_dependencies(hetero-tool-test hetero_host_cublaslt)
  set_property(TEST hetero-tool-test APPEND PROPERTY ENVIRONMENT
    HETERO_CUBLASLT=$<TARGET_FILE:hetero_host_cublaslt>)
endif()
