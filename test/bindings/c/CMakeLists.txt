add_executable(hetero-c-api-test CApiTest.c)
target_compile_options(hetero-c-api-test PRIVATE -pedantic-errors)
target_link_libraries(hetero-c-api-test PRIVATE hetero Threads::Threads)

add_test(NAME c-api-artifact COMMAND hetero-cli compile
  ${CMAKE_CURRENT_SOURCE_DIR}/Product.mlir --target host --emit artifact
  -o product.hetero)
add_test(NAME c-api COMMAND hetero-c-api-test product.hetero)
set_tests_properties(c-api-artifact PROPERTIES FIXTURES_SETUP c-api)
set_tests_properties(c-api PROPERTIES FIXTURES_REQUIRED c-api)
hetero_test_environment(c-api-artifact c-api)
