add_subdirectory(jit)
add_subdirectory(builder)
add_subdirectory(cache)
add_subdirectory(limits)
add_subdirectory(records)

target_sources(hetero-jit-test PRIVATE ParallelTest.cpp)
