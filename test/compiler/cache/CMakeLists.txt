add_library(hetero_faulty_disk MODULE FaultyDisk.cpp)

hetero_test(hetero-cache-test
  SOURCES CommandTest.cpp ConstantsTest.cpp JitTest.cpp KeyTest.cpp StoreTest.cpp
  LIBRARIES hetero_tool)
add_dependencies(hetero-cache-test hetero-cli hetero_faulty_disk)
target_compile_definitions(hetero-cache-test PRIVATE
  HETERO_EXAMPLES_DIR="${PROJECT_SOURCE_DIR}/examples"
  HETERO_FAULTY_DISK="$<TARGET_FILE:hetero_faulty_disk>")

# A benchmark, which ctest does not run.
add_executable(hetero-warm-start WarmStart.cpp)
target_link_libraries(hetero-warm-start PRIVATE hetero-runtime)
add_dependencies(hetero-warm-start hetero-cli)
hetero_install_device_test(hetero-warm-start)
