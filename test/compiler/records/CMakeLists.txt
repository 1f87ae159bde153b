hetero_test(hetero-tune-test
  SOURCES RecordFormatTest.cpp RecordsTest.cpp
  LIBRARIES hetero)
target_compile_definitions(hetero-tune-test PRIVATE
  HETERO_EXAMPLES_DIR="${PROJECT_SOURCE_DIR}/examples"
  HETERO_RECORDS_DIR="${CMAKE_CURRENT_SOURCE_DIR}/records")
